import type { Message } from '../../core/message.js';
import { headOf } from '../../core/message-lines.js';
import { type FencedLine, inside, neutralise } from '../../protocol/fence.js';
import type { Untrusted } from '../../protocol/untrusted.js';
import { gistOf, parseFrame } from './frames.js';
import { estimateTokens, startWithin } from './token-estimate.js';
import { isId } from './values.js';

/** What needs no quotes, since it cannot pass for a separator or a count. */
const PLAIN = /^[\p{L}\p{N}_.#@:/$…+-]+$/u;

/** The start of the text that takes about `width` tokens once it is neutralised. */
function shortened(untrusted: Untrusted, width: number): Untrusted {
  const text = untrusted.reveal();
  const cutTo = (tokens: number) => {
    const start = startWithin(text, tokens);
    return untrusted.derive(start === text ? text : `${start.replace(/ ?…? ?$/, '')}…`);
  };
  const cut = cutTo(width);
  // Escapes can make a text several times as long.
  const excess = estimateTokens(neutralise(cut)) / (width + 6);
  return excess > 1 ? cutTo(width / excess) : cut;
}

/** Under a heading that gives a frame's type, the line need not. */
export function messageLine(message: Message, width: number, { withType = true } = {}): FencedLine {
  const text = message.text.reveal();
  // The start of a frame is its envelope.
  const frame = startWithin(text, width) === text ? undefined : parseFrame(text);
  const head = headOf(message, false);
  if (!frame) return inside`${head} ${shortened(message.text, width)}`;
  const gist = shortened(message.text.derive(gistOf(frame)), width);
  // The type takes no room from what was written.
  return withType && frame.type
    ? inside`${head} ${shortened(message.text.derive(frame.type), width)} ${gist}`
    : inside`${head} ${gist}`;
}

function quoted(cut: Untrusted): FencedLine {
  const [text, shown] = [cut.reveal(), neutralise(cut)];
  if (shown !== text || PLAIN.test(text)) return shown;
  return inside`"${cut.derive(text.replace(/["\\]/g, '\\$&'))}"`;
}

/** A name or a value, to stand in a list. Ids tend to share their start, so they keep their end. */
export function listItem(untrusted: Untrusted, width: number): FencedLine {
  const text = untrusted.reveal();
  const isLongId = text.length > 24 && isId(text);
  return quoted(isLongId ? untrusted.derive(`${text.slice(0, 8)}…${text.slice(-6)}`) : shortened(untrusted, width));
}

/** How many characters to keep, at least, on either side of the place where two values part. */
const CONTEXT = 6;

function sharedLength(a: string[], b: string[]): number {
  const index = a.findIndex((char, at) => char !== b[at]);
  return index < 0 ? a.length : index;
}

/** Values to count side by side. Those that would be cut to the same words are shown from where they differ. */
export function distinctItems(values: Untrusted[], width: number): FencedLine[] {
  const items = values.map((value) => listItem(value, width));
  return values.map((value, index) => {
    const twins = values.filter((_, other) => other !== index && items[other] === items[index]);
    if (twins.length === 0) return listItem(value, width);
    const chars = [...value.reveal()];
    const shared = Math.max(...twins.map((twin) => sharedLength(chars, [...twin.reveal()])));
    const [start, end] = [Math.max(0, shared - CONTEXT), shared + CONTEXT];
    const part = (to: number) =>
      value.derive(`${start > 0 ? '…' : ''}${chars.slice(start, to).join('')}${to < chars.length ? '…' : ''}`);
    const [fitting, least] = [shortened(part(chars.length), width), part(end)];
    return quoted(fitting.reveal().length > least.reveal().length ? fitting : least);
  });
}
