import { type ErrorCode, hasCode, toTechnocoreError } from '../../protocol/errors.js';
import type { Line } from '../../protocol/line.js';
import { ours } from '../../protocol/line.js';
import { ServiceFailure } from '../../service/failure.js';

const OBSTACLES: ErrorCode[] = [
  'SERVICE_FULL',
  'ROOM_BUDGET_SPENT',
  'RATE_LIMITED',
  'WRITE_BUDGET_SPENT',
  'OUTCOME_UNKNOWN',
  'WRITE_DISABLED',
  'DESTINATION_DENIED',
];

/** For telling others of what is already done here: that it cannot be posted now must not fail the whole command. */
export async function whatFailed(work: () => Promise<unknown>, outcome: Line): Promise<Line[]> {
  try {
    await work();
    return [];
  } catch (error) {
    if (!(error instanceof ServiceFailure || hasCode(error, ...OBSTACLES))) throw error;
    return [ours`${outcome} (${toTechnocoreError(error).code}).`];
  }
}
