import { MAX_PLAINTEXT_BYTES } from '../protocol/e2e.js';
import { explain, failure, toTechnocoreError } from '../protocol/errors.js';
import { ours } from '../protocol/line.js';
import { looksLikePart, splitContent } from '../protocol/parts.js';
import type { Direct, Sealed } from './plan.js';

/** What each line of a private message holds. `sameAs` says what makes two requests for that line the same one. */
export function plaintextsOf(write: Direct | Sealed): { bytes: Buffer; sameAs?: string }[] {
  const whole = Buffer.from(write.text);
  if (write.kind === 'direct' && !write.file && whole.length <= MAX_PLAINTEXT_BYTES && !looksLikePart(whole))
    return [{ bytes: whole, sameAs: `dm|${write.peer}|${write.text}` }];
  const to = write.kind === 'direct' ? write.peer : write.landsOnce && write.room;
  // A part starts with its number and the digest of the whole.
  return splitContent(write).map((bytes) => ({
    bytes,
    sameAs: to ? `parts|${to}|${bytes.toString('hex', 0, 64)}` : undefined,
  }));
}

export function stoppedMidway(error: unknown, sent: number, count: number): Error {
  const { code, detail } = toTechnocoreError(error);
  const advice = ours`${sent} of its ${count} parts were sent. Ask again within an hour with exactly the same text, and only the rest go.`;
  return failure(code, ours`${explain(error)} ${advice}`, detail);
}
