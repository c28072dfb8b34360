import { setTimeout as sleep } from 'node:timers/promises';
import type { TechnocoreError } from '../protocol/errors.js';
import { backoffMs } from '../service/deadline.js';
import { asFailure, ServiceFailure } from '../service/failure.js';
import { MAX_WAIT_SECONDS } from './arguments.js';
import { type Call, type Caller, perform } from './call.js';
import { read } from './read.js';
import type { Session } from './session.js';
import type { Page, ReadOptions } from './types.js';

const ROUND_INTERVAL_MS = 1000;
const MAX_OUTAGE_PAUSE_MS = 15_000;

export interface Follower extends Caller {
  /** Told of each failure that will be retried. */
  onOutage?: (error: TechnocoreError) => void;
}

/** Repeats `round` until cancelled, through any outage, at a pace that the read budget allows. */
export async function* inRounds<T extends Pick<Page, 'more' | 'notFetched'>>(
  session: Session,
  follower: Follower,
  round: (call: Call) => Promise<T>,
): AsyncGenerator<T> {
  const { signal, onOutage } = follower;
  try {
    for (let failures = 0; ; ) {
      const startedAt = performance.now();
      const outcome = await perform(session, follower, round).catch(asFailure);
      let pauseMs = 0;
      if (outcome instanceof ServiceFailure) {
        onOutage?.(outcome);
        pauseMs = outcome.facts.retryAfterMs ?? 0;
      } else {
        yield outcome;
        if (outcome.more === 0) pauseMs = startedAt + ROUND_INTERVAL_MS - performance.now();
      }
      failures = outcome instanceof ServiceFailure || outcome.notFetched ? failures + 1 : 0;
      if (failures > 0) pauseMs = Math.max(pauseMs, backoffMs(failures + 2, MAX_OUTAGE_PAUSE_MS));
      await sleep(Math.max(0, pauseMs), undefined, { signal });
    }
  } catch (error) {
    if (!signal?.aborted) throw error;
  }
}

export function hasNews(page: Page): boolean {
  return Boolean(page.messages.length || page.lost.length || page.change || page.notFetched);
}

/** Every page after the cursor, until cancelled. */
export async function* follow(
  session: Session,
  follower: Follower,
  room: string,
  options: ReadOptions = {},
): AsyncGenerator<Page> {
  let { since } = options;
  // No waiting until there is a cursor: a failure during that wait would lose our place.
  const next = (call: Call) =>
    read(call, room, { ...options, since, wait: since === undefined ? 0 : options.wait || MAX_WAIT_SECONDS });
  for await (const page of inRounds(session, follower, next)) {
    since = page.lastSeq;
    if (hasNews(page) || Object.keys(page.omitted).length > 0) yield page;
  }
}
