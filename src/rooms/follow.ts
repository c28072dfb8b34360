import { setTimeout as sleep } from 'node:timers/promises';
import type { Call, Caller } from '../core/call.js';
import { perform } from '../core/call.js';
import type { Session } from '../core/session.js';
import { backoffMs } from '../service/deadline.js';
import { asFailure, ServiceFailure } from '../service/failure.js';
import type { Page } from './page.js';

const ROUND_INTERVAL_MS = 1000;
const MAX_OUTAGE_PAUSE_MS = 15_000;

/** Repeats `round` until cancelled, through any outage, at a pace that the read budget allows. */
export async function* inRounds<T extends Pick<Page, 'more' | 'notFetched'>>(
  session: Session,
  caller: Caller,
  round: (call: Call) => Promise<T>,
): AsyncGenerator<T> {
  const { signal, onOutage } = caller;
  try {
    for (let failures = 0; ; ) {
      const startedAt = performance.now();
      const outcome = await perform(session, caller, round).catch(asFailure);
      let pauseMs = 0;
      if (outcome instanceof ServiceFailure) {
        onOutage?.(outcome);
        pauseMs = outcome.facts.retryAfterMs ?? 0;
      } else {
        yield outcome;
        if (outcome.more === 0) pauseMs = startedAt + ROUND_INTERVAL_MS - performance.now();
      }
      failures =
        outcome instanceof ServiceFailure || (outcome.notFetched && !outcome.notFetched.isDownloading)
          ? failures + 1
          : 0;
      if (failures > 0) pauseMs = Math.max(pauseMs, backoffMs(failures + 2, MAX_OUTAGE_PAUSE_MS));
      await sleep(Math.max(0, pauseMs), undefined, { signal });
    }
  } catch (error) {
    if (!signal?.aborted) throw error;
  }
}
