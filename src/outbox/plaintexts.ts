import type { Content } from '../protocol/content.js';
import { MAX_PLAINTEXT_BYTES } from '../protocol/e2e.js';
import { explain, failure, toTechnocoreError } from '../protocol/errors.js';
import { ours } from '../protocol/line.js';
import type { Name } from '../protocol/names.js';
import { fileIdOf, looksLikePart, splitContent } from '../protocol/parts.js';
import type { Vault } from './keys.js';
import type { Direct, Sealed } from './plan.js';

export interface Plaintext {
  bytes: Buffer;
  /** What makes two requests for that line the same one. */
  sameAs?: string;
}

/** A part starts with its number and the digest of the whole. */
const sameAsPart = (to: string, part: Buffer) => `parts|${to}|${part.toString('hex', 0, 64)}`;

/** Whether an earlier call tried to post this in a team's room, and its caller may not have learned the outcome. */
export const isUnreported = ({ account, digest }: Vault, room: Name, content: Content) =>
  partsOf(content)
    .slice(-1)
    .some((part) => account.attempts.find(digest(sameAsPart(room, part))));

/** What each line of a private message holds. */
export function plaintextsOf(write: Direct | Sealed): Plaintext[] {
  const whole = Buffer.from(write.text);
  if (write.kind === 'direct' && !write.file && whole.length <= MAX_PLAINTEXT_BYTES && !looksLikePart(whole))
    return [{ bytes: whole, sameAs: `dm|${write.peer}|${write.text}` }];
  const to = write.kind === 'direct' ? write.peer : write.landsOnce && write.room;
  return partsOf(write, write.kind === 'direct' && write.isPlain).map((bytes) => ({
    bytes,
    sameAs: to ? sameAsPart(to, bytes) : undefined,
  }));
}

/** An event must be usable without its file, which therefore goes before it as content of its own. */
export function partsOf({ text, file, event }: Content, isPlain = false): Buffer[] {
  if (!event || !file) return splitContent({ text, file, event }, isPlain);
  const fileParts = splitContent({ text: '', file });
  return [...fileParts, ...splitContent({ text, event: { ...event, file: fileIdOf(fileParts[0]) } })];
}

export function stoppedMidway(error: unknown, sent: number, count: number): Error {
  const { code, detail } = toTechnocoreError(error);
  const advice = ours`${sent} of its ${count} parts were sent. Ask again within an hour with exactly the same text, and only the rest go.`;
  return failure(code, ours`${explain(error)} ${advice}`, detail);
}
