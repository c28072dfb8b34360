// What the page is sent. Others' text never reaches it as a string, so it cannot end up in a link or an attribute.

import { exposeHidden } from '../../protocol/hidden.js';
import { Untrusted } from '../../protocol/untrusted.js';

/** Text to show as it is, or the spelling of characters that would be invisible or turn the text around. */
export type Piece = string | { hidden: string };
export interface Shown {
  lines: Piece[][];
}

export type Wire<T> = T extends Untrusted
  ? Shown
  : T extends string | number | boolean | undefined
    ? T
    : { [Key in keyof T]: Wire<T[Key]> };

function piecesOf(line: string): Piece[] {
  const runs: { text: string; isHidden: boolean }[] = [];
  let before = '';
  for (const char of /[^\t -~]/.test(line) ? line : [line]) {
    // Whether a selector hides anything depends on what it follows.
    const isHidden = /[^\t -~]/.test(char) && !exposeHidden(before + char).endsWith(char);
    const last = runs.at(-1);
    if (last?.isHidden === isHidden) last.text += char;
    else runs.push({ text: char, isHidden });
    before = char;
  }
  return runs.map(({ text, isHidden }) => (isHidden ? { hidden: exposeHidden(text) } : text));
}

export const shown = (text: string): Shown => ({ lines: text.split('\n').map(piecesOf) });

export const toWire = (result: unknown) =>
  JSON.stringify(result ?? {}, function (this: Record<string, unknown>, key, value: unknown) {
    const original = this[key];
    return original instanceof Untrusted ? shown(original.reveal()) : value;
  });
