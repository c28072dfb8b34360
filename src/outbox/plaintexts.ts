import { MAX_PLAINTEXT_BYTES } from '../protocol/e2e.js';
import { explain, failure, toTechnocoreError } from '../protocol/errors.js';
import { ours } from '../protocol/line.js';
import { looksLikePart, splitContent } from '../protocol/parts.js';
import type { Direct, TeamLine } from './plan.js';

/** What a team writes by itself is chosen afresh from the room after any failure, so nothing is kept for a repeat. */
const CALLERS_OWN: TeamLine['action'][] = ['say', 'add', 'claim', 'done', 'release', 'leave'];

/** What each line of a private message holds. `sameAs` says what makes two requests for that line the same one. */
export function plaintextsOf(part: Direct | TeamLine): { bytes: Buffer; sameAs?: string }[] {
  const whole = Buffer.from(part.text);
  if (part.kind === 'direct' && !part.file && whole.length <= MAX_PLAINTEXT_BYTES && !looksLikePart(whole))
    return [{ bytes: whole, sameAs: `dm|${part.peer}|${part.text}` }];
  const to = part.kind === 'direct' ? part.peer : CALLERS_OWN.includes(part.action) && part.room;
  // A part starts with its number and the digest of the whole.
  return splitContent(part).map((bytes) => ({
    bytes,
    sameAs: to ? `parts|${to}|${bytes.toString('hex', 0, 64)}` : undefined,
  }));
}

export function stoppedMidway(error: unknown, sent: number, count: number): Error {
  const { code, detail } = toTechnocoreError(error);
  const advice = ours`${sent} of its ${count} parts were sent. Ask again within an hour with exactly the same text, and only the rest go.`;
  return failure(code, ours`${explain(error)} ${advice}`, detail);
}
