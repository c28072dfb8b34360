import { hasCode, toTechnocoreError } from '../../protocol/errors.js';
import type { Line } from '../../protocol/line.js';
import { ours } from '../../protocol/line.js';
import { ServiceFailure } from '../../service/failure.js';

/** For work that a service which is full or down must not turn into a failure of the whole command. */
export async function whatFailed(work: () => Promise<unknown>, outcome: Line): Promise<Line[]> {
  try {
    await work();
    return [];
  } catch (error) {
    if (
      !(
        error instanceof ServiceFailure ||
        hasCode(error, 'SERVICE_FULL', 'ROOM_BUDGET_SPENT', 'RATE_LIMITED', 'WRITE_BUDGET_SPENT', 'OUTCOME_UNKNOWN')
      )
    )
      throw error;
    return [ours`${outcome} (${toTechnocoreError(error).code}).`];
  }
}
