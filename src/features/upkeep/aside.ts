import { type Call, perform } from '../../core/call.js';
import { toTechnocoreError } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';

/** What the caller asked for comes first, within the same call. */
const ASIDE_MS = 15_000;

/**
 * Runs work that nobody asked for as a call of its own, which never asks a person and counts for itself against the
 * hourly budget. Returns its notices, and a failure only becomes one.
 */
export function aside(
  main: Call,
  work: (call: Call) => Promise<Line[]> | Promise<void>,
  ifFailed: Line,
): Promise<Line[]> {
  return perform(main.session, { signal: main.caller.signal }, async (call) => {
    call.deadline = main.deadline.atMost(ASIDE_MS);
    return (await work(call)) ?? [];
  }).catch((error: unknown) => [ours`${ifFailed} (${toTechnocoreError(error).code}).`]);
}
