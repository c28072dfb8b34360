import { setTimeout as sleep } from 'node:timers/promises';
import type { Call, Caller } from '../core/call.js';
import { perform } from '../core/call.js';
import type { Session } from '../core/session.js';
import type { TechnocoreError } from '../protocol/errors.js';
import { explain, hasCode, toTechnocoreError } from '../protocol/errors.js';
import type { Line } from '../protocol/line.js';
import { ours } from '../protocol/line.js';
import { MINUTE_MS } from '../protocol/time.js';
import { Wait } from '../rooms/wait.js';
import type { MailContext } from './channel.js';
import { Scheduler } from './scheduler.js';
import type { Visits } from './visits.js';

const LOOK_INTERVAL_MS = 250;
/** One call's share of the waiting: a whole number of long polls, within the time that a call has. */
const WAIT_SECONDS = 40;
/** A long poll on an old server cannot notice a room that has started over, and a plain read can. */
const FULL_CHECK_MS = 10 * MINUTE_MS;
const RETRY_MS = 5000;
const BUDGET_LOOK_MS = 500;

export interface Fetching {
  open(call: Call, mayUnlock: boolean): Promise<{ mail: MailContext; notices: Line[] }>;
  /** Runs after each full check, and returns what to tell the user. */
  afterCheck?(visits: Visits): Promise<Line[]>;
  afterNews?(): Promise<void>;
  /** Told of every failure, where the user is told only once in a while. */
  onOutage?: Caller['onOutage'];
}

/** Says each thing once in a while, so that a long outage does not fill a log. */
function sparingly(tell: Caller['tell']): (line: Line) => void {
  const toldAt = new Map<Line, number>();
  return (line) => {
    if (performance.now() - (toldAt.get(line) ?? -Infinity) < FULL_CHECK_MS) return;
    if (toldAt.size > 100) toldAt.clear();
    toldAt.set(line, performance.now());
    tell?.(line);
  };
}

async function keepFetching(
  session: Session,
  { signal, askPassphrase, ...caller }: Caller,
  fetching: Fetching,
): Promise<void> {
  const tell = sparingly(caller.tell);
  let [nextFullCheckAt, nextUnlockAt] = [0, 0];
  const fetchForAWhile = async (call: Call) => {
    if (!(await session.meter.allows(call, 'poll'))) return sleep(BUDGET_LOOK_MS, undefined, { signal });
    const { mail, notices } = await fetching.open(call, performance.now() >= nextUnlockAt);
    // Each try may make a locked password manager prompt the person.
    if (
      !mail.vault &&
      notices.length > 0 &&
      session.settings.passphraseSource?.name === 'TECHNOCORE_PASSPHRASE_COMMAND'
    )
      nextUnlockAt = performance.now() + FULL_CHECK_MS;
    notices.forEach(tell);
    const [scheduler, wait] = [new Scheduler(mail, fetching.afterNews), new Wait(WAIT_SECONDS)];
    if (performance.now() >= nextFullCheckAt) {
      await scheduler.check();
      scheduler.visits.finish();
      nextFullCheckAt = performance.now() + FULL_CHECK_MS;
      if (notices.length === 0) (await fetching.afterCheck?.(scheduler.visits))?.forEach(tell);
      await fetching.afterNews?.();
    }
    await scheduler.wait(wait);
  };
  const onOutage = (error: TechnocoreError) => {
    fetching.onOutage?.(error);
    tell(ours`${error.code}: ${explain(error)} Still listening.`);
  };
  while (!signal?.aborted) {
    await perform(session, { signal, askPassphrase, onOutage }, fetchForAWhile).catch(async (error: unknown) => {
      // Waiting cannot mend these.
      if (hasCode(error, 'STATE_DAMAGED', 'INVALID_SETTING', 'INTERNAL')) throw error;
      if (signal?.aborted) return;
      onOutage(toTechnocoreError(error));
      await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
    });
  }
}

/**
 * Fetches into the store until the caller's signal aborts, through any outage, and also while the consumer is busy.
 * Yields a few times a second, for the consumer to look at the store.
 */
export async function* whileFetching(session: Session, caller: Caller, fetching: Fetching): AsyncGenerator<void> {
  const stop = new AbortController();
  const signal = caller.signal ? AbortSignal.any([caller.signal, stop.signal]) : stop.signal;
  const running = keepFetching(session, { ...caller, signal }, fetching);
  running.catch(() => stop.abort());
  try {
    for (; !signal.aborted; await sleep(LOOK_INTERVAL_MS)) yield;
  } finally {
    stop.abort();
    await running;
  }
}
