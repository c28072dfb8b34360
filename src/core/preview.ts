import { exposeHidden, toQuoted } from '../protocol/hidden.js';
import type { WritePreview } from './call.js';

/** What a person approves. Nothing in the text can hide from them, and no two texts look alike. */
export function renderPreview({ summary, text }: WritePreview): string {
  if (text === undefined) return `${summary}.`;
  return `${summary}:\n\n${exposeHidden(text) === text && !text.startsWith('"') ? text : toQuoted(text)}`;
}
