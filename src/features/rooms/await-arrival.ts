import type { Call } from '../../core/call.js';
import type { Name } from '../../protocol/names.js';
import { asFailure, ServiceFailure } from '../../service/failure.js';
import type { Link } from '../../service/link.js';
import { fetchView } from '../../service/rooms.js';
import type { Wait } from './wait.js';

export interface Spot {
  room: Name;
  seq: number;
}

/**
 * Whether the room has moved from this seq, or fails. A long poll cannot include the record at the cursor, which shows
 * whether the room is still the same one, so the caller reads what arrived afresh.
 */
export async function hasMoved(link: Link, { room, seq }: Spot, waitSeconds: number): Promise<boolean> {
  const view = await fetchView(link, room, { since: seq, limit: 1, waitSeconds }).catch(asFailure);
  return view instanceof ServiceFailure || view.lastSeq !== seq;
}

/** For a caller's own wait. The first spot gets a long poll if one is free. False if the wait ends with no movement. */
export async function awaitArrival(call: Call, spots: Spot[], wait: Wait): Promise<boolean> {
  const { store, meter } = call.session;
  while (!wait.isOver) {
    const startedAt = performance.now();
    const [first, ...others] = spots;
    const claim = store.polls.claim(undefined, meter.polls);
    const seconds = typeof claim === 'string' ? 0 : Math.min(wait.pollSeconds, others.length > 0 ? 4 : Infinity);
    try {
      if (first && (await hasMoved(call, first, seconds))) return true;
    } finally {
      if (typeof claim === 'object') claim.release();
    }
    for (const spot of others) if (await hasMoved(call, spot, 0)) return true;
    await wait.rest(call.deadline, startedAt, false);
  }
  return false;
}
