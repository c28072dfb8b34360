import { createHmac, randomUUID } from 'node:crypto';
import { findReceipt } from '../home/journal.js';
import { TechnocoreError } from '../protocol/errors.js';
import { markOf, timeOf } from '../protocol/record.js';
import { Delivery, signAttempt } from './delivery.js';
import type { Permit } from './gate.js';

export interface Post {
  room: string;
  text: string;
  /** What makes two requests the same one. Default: the room and the text. */
  sameAs?: string;
  /** Give up on an earlier, unsettled attempt, and accept a possible second copy. */
  again?: boolean;
  /** A line of our own making, such as an invitation. Nobody waits to be told of it, and a second copy is harmless. */
  housekeeping?: boolean;
}

export interface Landed {
  seq: number;
  nonce: string;
  resumed: boolean;
  /** It is the room's only message. */
  alone: boolean;
  notices: string[];
}

/** Signs and posts, or settles the attempt that an earlier call left for the same request. */
export async function postOnce(permit: Permit, post: Post): Promise<Landed> {
  const { call, state, identity } = permit;
  // Nonces must rise within a room, so one call at a time writes to it.
  await call.hold(state.lockPath(post.room));
  // Keyed, so that a file's name cannot confirm a guess at a direct message.
  const key = createHmac('sha256', identity.derive('storage')).update(post.sameAs ?? `${post.room}|${post.text}`);
  const file = state.attempt(key.digest('hex').slice(0, 32));

  let earlier = post.again ? undefined : file.read();
  if (earlier && post.housekeeping && Date.now() - earlier.signedAt > 60_000) earlier = undefined;
  const forget = () => (post.housekeeping ? file.remove() : call.onDelivered(() => file.remove()));
  // It is known to have landed, and only the report of that went missing.
  const saved = earlier && (await findReceipt(state.journalPath, earlier.id));
  if (saved?.seq && saved.nonce) {
    forget();
    return { seq: saved.seq, nonce: saved.nonce, alone: saved.seq === 1, resumed: true, notices: [] };
  }

  const attempt = earlier ?? signAttempt(permit, { ...post, id: randomUUID() });
  const { id, room, text } = attempt;
  const destination = post.housekeeping ? room : permit.destination;
  if (!earlier) {
    await permit.begin({ id, room, text }, destination);
    await file.write(attempt);
  }

  const delivery = new Delivery(permit, file, attempt, earlier !== undefined);
  const { record, alone } = await delivery.settle().catch((error: unknown) => {
    const code = error instanceof TechnocoreError ? error.code : undefined;
    const outcome = code && code !== 'OUTCOME_UNKNOWN' && code !== 'CANCELLED' ? 'refused' : 'unknown';
    permit.logOutcome({ id, outcome, code, room, text }, destination);
    throw error;
  });

  const { seq } = record;
  const { nonce, sig } = delivery.attempt;
  const receipt = { room, seq, ts: timeOf(record) ?? '', from: identity.did, text, nonce, sig };
  const notices = permit.logOutcome({ id, outcome: 'done', ...receipt }, destination);
  const known = call.session.positions.get(room);
  if (seq > (known?.seq ?? 0)) call.session.positions.set(room, { ...known, seq, mark: markOf(record) });
  forget();
  return { seq, nonce, alone, resumed: earlier !== undefined, notices };
}
