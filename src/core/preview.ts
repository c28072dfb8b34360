import { exposeHidden } from '../protocol/hidden.js';
import type { WritePreview } from './call.js';

/** What a person approves. Nothing in the text can hide from them. */
export function renderPreview({ summary, text }: WritePreview): string {
  return text === undefined ? `${summary}.` : `${summary}:\n\n${exposeHidden(text)}`;
}
