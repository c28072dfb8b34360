// When background work is tried, and what its failure changes.

import type { Call } from '../core/call.js';
import type { Destination } from '../protocol/address.js';
import type { ErrorCode } from '../protocol/errors.js';
import type { Line } from '../protocol/line.js';
import { ours } from '../protocol/line.js';
import { HOUR_MS } from '../protocol/time.js';
import type { JobRun } from '../store/jobs.js';

/** Work that nobody asked for, and that the stored state says is due. */
export interface Job {
  /** The same each time that this work is due. */
  name: string;
  /** The start of the notice. */
  ifFailed: Line;
  /** It waits for as long as the settings do not let it write there unasked. */
  writesTo?: Destination[];
  needsKey?: boolean;
  /** It goes on during a pause. */
  isRenewal?: boolean;
  /** A call of the inbox or a listener does this anyway. */
  isForIdleServer?: boolean;
  /** The least time between two runs, for work that may still be due after it went well. */
  restMs?: number;
  /** Returns what to tell the user. */
  run(call: Call): Promise<Line[]> | Promise<void>;
}

/** The wait after this many failures in a row: 5 s, then four times as long each time, up to an hour. */
export const retryDelayMs = (failures: number) => Math.min(HOUR_MS, 5000 * 4 ** (failures - 1));

/** A service that is full charges each try to the day's twenty new rooms, so one job tries for all, eight times a day. */
const FULL_SERVICE_DELAY_MS = 3 * HOUR_MS;
export const metFullService = ({ code }: JobRun) => code === 'SERVICE_FULL' || code === 'ROOM_BUDGET_SPENT';

/** The jobs that may run now. Those that keep failing come last, so that they cannot take every turn. */
export function readyJobs<T extends Pick<Job, 'name' | 'restMs'>>(jobs: T[], runs: JobRun[], now: number): T[] {
  const lastRuns = new Map(runs.map((run) => [run.name, run]));
  const age = ({ ranAt }: JobRun) => Math.abs(now - ranAt);
  const failuresOf = ({ name }: T) => lastRuns.get(name)?.failures ?? 0;
  let mayTryFullService = runs.filter(metFullService).every((run) => age(run) >= FULL_SERVICE_DELAY_MS);
  return jobs
    .toSorted((a, b) => failuresOf(a) - failuresOf(b))
    .filter(({ name, restMs = 0 }) => {
      const last = lastRuns.get(name);
      if (!last) return true;
      if (!metFullService(last)) return age(last) >= (last.failures === 0 ? restMs : retryDelayMs(last.failures));
      const isFirst = mayTryFullService;
      mayTryFullService = false;
      return isFirst;
    });
}

/** The job's row after a run, which failed if there is a `code`. The notice stays the same for as long as it fails. */
export function afterRun(
  job: Pick<Job, 'name' | 'ifFailed'>,
  last: JobRun | undefined,
  now: number,
  code?: ErrorCode,
): JobRun {
  if (!code) return { name: job.name, ranAt: now, failures: 0 };
  const notice = last?.notice ?? ours`${job.ifFailed} (${code}). It is tried again by itself.`;
  return { name: job.name, ranAt: now, failures: (last?.failures ?? 0) + 1, code, notice };
}
