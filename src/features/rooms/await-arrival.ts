import { setTimeout as sleep } from 'node:timers/promises';
import type { Call } from '../../core/call.js';
import type { Name } from '../../protocol/names.js';
import { asFailure, ServiceFailure } from '../../service/failure.js';
import { fetchView } from '../../service/rooms.js';
import { pacerOf } from './read-pacer.js';
import type { Wait } from './wait.js';

export interface Spot {
  room: Name;
  seq: number;
}

/**
 * Resolves with the first spot that has moved from its seq or fails, or with nothing when the wait is over. The first
 * few get the service's long polls, and the rest are visited in turn. A long poll cannot include the record at the
 * cursor, which shows whether the room is still the same one, so the caller reads what arrived afresh.
 */
export async function awaitArrival<T extends Spot>(call: Call, spots: T[], wait: Wait): Promise<T | undefined> {
  const pacer = spots.length > 1 ? await pacerOf(call) : undefined;
  const race = new AbortController();
  const stop = () => race.abort();
  const link = call.within(Infinity, race.signal);

  const hasMoved = async ({ room, seq }: Spot, waitSeconds: number) => {
    const view = await fetchView(link, room, { since: seq, limit: 1, waitSeconds }).catch(asFailure);
    return view instanceof ServiceFailure || view.lastSeq !== seq;
  };
  const visit = async (group: T[], parked: boolean): Promise<T | undefined> => {
    while (!wait.isOver) {
      const startedAt = performance.now();
      for (const spot of group) {
        await pacer?.pace(link.deadline);
        if (await hasMoved(spot, parked ? wait.pollSeconds : 0)) return spot;
      }
      await wait.rest(link.deadline, startedAt, !parked);
    }
    return undefined;
  };

  // When not all can have a long poll, one is left for other calls.
  const polls = pacer?.limits.parkedPolls ?? 1;
  const parked = spots.slice(0, spots.length <= polls ? polls : Math.max(0, polls - 1));
  const timeUp = sleep(wait.remainingMs, undefined, { signal: race.signal });
  call.caller.signal?.addEventListener('abort', stop);
  if (call.caller.signal?.aborted) stop();
  try {
    return await Promise.race([
      timeUp,
      ...parked.map((spot) => visit([spot], true)),
      visit(spots.slice(parked.length), false),
    ]);
  } finally {
    call.caller.signal?.removeEventListener('abort', stop);
    stop();
  }
}
