import { setTimeout as sleep } from 'node:timers/promises';
import { fetchLimits } from '../service/documents.js';
import { asFailure, ServiceFailure } from '../service/failure.js';
import { fetchView } from '../service/rooms.js';
import type { Call } from './call.js';
import { ReadPacer } from './read-pacer.js';
import type { Wait } from './wait.js';

interface Place {
  room: string;
  seq: number;
}

/**
 * Resolves with the first place that has moved past its seq or fails, or with nothing when the wait is over. The
 * first few places get the service's parked polls, and the rest are visited in turn.
 */
export async function awaitArrival<T extends Place>(
  call: Call,
  places: T[],
  wait: Wait,
  readsMade: number,
): Promise<T | undefined> {
  const { session } = call;
  session.pacer ??= new ReadPacer(await fetchLimits(session.transport, call.deadline.atMost(2000)));
  const { pacer } = session;
  pacer.spend(readsMade);

  const race = new AbortController();
  const stop = () => race.abort();
  const deadline = call.deadline.atMost(Infinity, race.signal);

  const hasMoved = async ({ room, seq }: Place, waitSeconds: number) => {
    const view = await fetchView(session.transport, room, { since: seq, limit: 1, waitSeconds }, deadline).catch(
      asFailure,
    );
    return view instanceof ServiceFailure || view.records.length > 0;
  };
  const visit = async (group: T[], parked: boolean): Promise<T | undefined> => {
    while (!wait.isOver) {
      const startedAt = performance.now();
      for (const place of group) {
        await pacer.pace(deadline);
        if (await hasMoved(place, parked ? wait.pollSeconds : 0)) return place;
      }
      await wait.rest(deadline, startedAt, !parked);
    }
    return undefined;
  };

  // When not all can be parked, one slot is left for other calls.
  const { parkedPolls } = pacer.limits;
  const parked = places.slice(0, places.length <= parkedPolls ? parkedPolls : Math.max(0, parkedPolls - 1));
  const rest = places.slice(parked.length);
  const timeUp = sleep(wait.remainingMs, undefined, { signal: race.signal });
  call.caller.signal?.addEventListener('abort', stop);
  if (call.caller.signal?.aborted) stop();
  try {
    return await Promise.race([timeUp, ...parked.map((place) => visit([place], true)), visit(rest, false)]);
  } finally {
    call.caller.signal?.removeEventListener('abort', stop);
    stop();
  }
}
