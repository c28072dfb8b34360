import type { Call } from '../core/call.js';
import { hasCode } from '../protocol/errors.js';

const VISIT_MS = 15_000;

/** Posts line after line, until `postNext` has none or the call has spent enough of its time. The rest stays due. */
export async function postWhileDue(call: Call, postNext: () => Promise<boolean>): Promise<void> {
  const startedAt = performance.now();
  const hasTime = () => performance.now() - startedAt < VISIT_MS && call.deadline.allows(3000);
  if (!(await postNext())) return;
  try {
    while (hasTime() && (await postNext()));
  } catch (error) {
    if (!hasCode(error, 'RATE_LIMITED')) throw error;
  }
}
