import type { Call, Caller } from '../core/call.js';
import { perform } from '../core/call.js';
import { toTechnocoreError } from '../protocol/errors.js';
import type { Line } from '../protocol/line.js';
import { ours } from '../protocol/line.js';
import type { Job } from './jobs.js';

/** What a caller asked for comes first, within the same call. */
const ASIDE_MS = 15_000;

/** Runs work as a call of its own, which never asks a person and counts for itself against the hourly budget. */
export function asOwnCall<T>(main: Call, work: (call: Call) => T, caller: Caller = {}): Promise<Awaited<T>> {
  return perform(main.session, { ...caller, signal: main.caller.signal }, async (call): Promise<Awaited<T>> => {
    call.deadline = main.deadline.atMost(main.caller.isBackground ? Infinity : ASIDE_MS);
    return await work(call);
  });
}

/** For work that goes with a caller's action. Returns its notices, and a failure only becomes one. */
export function aside(main: Call, work: Job['run'], ifFailed: Line, caller?: Caller): Promise<Line[]> {
  return asOwnCall(main, work, caller).then(
    (notices) => notices ?? [],
    (error: unknown) => [ours`${ifFailed} (${toTechnocoreError(error).code}).`],
  );
}
