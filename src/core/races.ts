import { failure, hasCode } from '../protocol/errors.js';
import type { Line } from '../protocol/line.js';
import { backoffMs } from '../service/deadline.js';
import type { Call } from './call.js';

const MAX_RACES = 5;

/** For work that reads, and then writes on the condition that nothing has changed. */
export async function retryRaces<T>(call: Call, ifAllLost: Line, work: () => Promise<T>): Promise<T> {
  for (let races = 1; races <= MAX_RACES; races++) {
    try {
      return await work();
    } catch (error) {
      if (!hasCode(error, 'STALE_NONCE', 'CONFLICT')) throw error;
    }
    await call.deadline.pause(backoffMs(races));
  }
  throw failure('CONFLICT', ifAllLost);
}
