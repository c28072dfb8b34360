import type { Call } from '../core/call.js';
import type { Name } from '../protocol/names.js';
import { asFailure, ServiceFailure } from '../service/failure.js';
import type { Link } from '../service/link.js';
import { fetchView } from '../service/rooms.js';
import type { Cursor } from '../store/cursors.js';
import type { Wait } from './wait.js';

/**
 * Whether the room has moved from this seq, or fails. A long poll cannot include the record at the cursor, which shows
 * whether the room is still the same one, so the caller reads what arrived afresh.
 */
export async function hasMoved(
  link: Link,
  { room, seq }: Pick<Cursor, 'room' | 'seq'>,
  waitSeconds: number,
): Promise<boolean> {
  const view = await fetchView(link, room, { since: seq, limit: 1, waitSeconds }).catch(asFailure);
  return view instanceof ServiceFailure || view.lastSeq !== seq;
}

/** For a caller's own wait on a room that is not stored. False if the wait ends with no movement. */
export async function awaitArrival(call: Call, room: Name, seq: number, wait: Wait): Promise<boolean> {
  const { store, meter } = call.session;
  while (!wait.isOver) {
    const startedAt = performance.now();
    const slot = store.takePollSlot(meter.polls);
    const moving = hasMoved(call, { room, seq }, typeof slot === 'object' ? wait.pollSeconds : 0);
    if (await moving.finally(() => typeof slot === 'object' && slot.release())) return true;
    await wait.rest(call.deadline, startedAt, false);
  }
  return false;
}
