// Posts whose results went out, and whose calls the host then cancelled. Most were seen, so a session's later steps
// are taken as proof of that, and then the same text is a new message again.

import type { Session } from '../core/session.js';
import type { Name } from '../protocol/names.js';
import { MAX_PARTS } from '../protocol/parts.js';
import type { Account } from '../store/account.js';
import type { Attempt } from '../store/attempts.js';

const posts = new WeakMap<Session, Attempt[]>();

export function keepForRetry(session: Session, { attempts }: Account, attempt: Attempt): void {
  attempts.save({ ...attempt, inDoubt: false, triedAt: Date.now() });
  posts.set(session, [...(posts.get(session) ?? []).slice(-2 * MAX_PARTS), attempt]);
}

/** For a session that sends another message to the room, or is given a peer's line with this seq. */
export function takeAsSeen(session: Session, { attempts, log }: Account, room: Name, seq = Infinity): void {
  const all = posts.get(session) ?? [];
  const seen = all.filter((attempt) => attempt.room === room && (log.find(attempt.id)?.seq ?? 0) < seq);
  for (const attempt of seen) attempts.remove(attempt);
  posts.set(
    session,
    all.filter((attempt) => !seen.includes(attempt)),
  );
}
