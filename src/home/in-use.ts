// Windows refuses to replace a file that a reader, a virus scanner or a backup has open, and to touch one that is being
// deleted. Both pass by themselves.
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode } from '../protocol/errors.js';

const PATIENCE_MS = 8000;
const PAUSE_MS = 20;

const isInUse = (error: unknown) => hasCode(error, 'EPERM', 'EBUSY');

/** Repeats `attempt` while its file is in use, or it fails with `alsoCode`. In the end its own error is thrown. */
export async function whenFree<T>(
  attempt: () => T,
  { alsoCode, signal }: { alsoCode?: string; signal?: AbortSignal } = {},
): Promise<T> {
  for (const endsAt = performance.now() + PATIENCE_MS; ; await sleep(PAUSE_MS, 0, { signal })) {
    try {
      return attempt();
    } catch (error) {
      if (!(isInUse(error) || (alsoCode && hasCode(error, alsoCode))) || performance.now() > endsAt) throw error;
    }
  }
}

export function whenFreeSync<T>(attempt: () => T): T {
  for (const endsAt = performance.now() + PATIENCE_MS; ; ) {
    try {
      return attempt();
    } catch (error) {
      if (!isInUse(error) || performance.now() > endsAt) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PAUSE_MS);
    }
  }
}
