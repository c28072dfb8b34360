import { type FencedLine, neutralise } from '../protocol/fence.js';
import { type Line, ours } from '../protocol/line.js';
import { Untrusted } from '../protocol/untrusted.js';

/** Which characters of a longer text are shown: `from` up to but not including `to`. They count code points. */
export interface TextRange {
  from: number;
  to: number;
  total: number;
}

export interface Excerpt {
  text: Untrusted;
  /** Absent if the text is whole. */
  part?: TextRange;
}

/** Even the smallest cap gets this many characters, so that paging ends. */
const MIN_CHARACTERS = 16;

export function fromOffset(text: Untrusted, offset = 0): Excerpt {
  if (offset === 0) return { text };
  const characters = [...text.reveal()];
  const total = characters.length;
  return {
    text: new Untrusted(characters.slice(offset).join(''), text.origin),
    part: { from: Math.min(offset, total), to: total, total },
  };
}

/** The longest start of the text whose line takes at most `maxBytes`. */
export function fitInto({ text, part }: Excerpt, maxBytes: number): Excerpt & { line: FencedLine } {
  const whole = neutralise(text);
  const characters = Buffer.byteLength(whole) > maxBytes ? [...text.reveal()] : [];
  if (characters.length <= MIN_CHARACTERS) return { text, part, line: whole };

  const start = (length: number) => new Untrusted(characters.slice(0, length).join(''), text.origin);
  let [fits, tooLong] = [MIN_CHARACTERS, characters.length];
  while (tooLong - fits > 1) {
    const middle = (fits + tooLong) >>> 1;
    if (Buffer.byteLength(neutralise(start(middle))) <= maxBytes) fits = middle;
    else tooLong = middle;
  }
  const from = part?.from ?? 0;
  return {
    text: start(fits),
    part: { from, to: from + fits, total: from + characters.length },
    line: neutralise(start(fits)),
  };
}

/** Says which part of a text was shown. `wayOn` names the call that shows it from an offset. */
export function partLine(what: Line, { from, to, total }: TextRange, wayOn: (offset: number) => Line): Line {
  const shown = ours`part: ${what} shows characters ${from}-${to} of ${total}`;
  return to < total ? ours`${shown} (for the rest, ${wayOn(to)})` : ours`${shown} (the end)`;
}
