import { statSync } from 'node:fs';
import { hasCode, TechnocoreError } from '../protocol/errors.js';
import { makeParentFolder } from './files.js';
import { whenFree, whenFreeSync } from './in-use.js';

/** How long the lock of a killed process stays in the way. */
const STALE_MS = 5000;

/** A lock is a folder. One that was taken over has been removed and made again, so it is another folder. */
function folderIdentity(path: string): string | undefined {
  const stats = whenFreeSync(() => statSync(`${path}.lock`, { bigint: true, throwIfNoEntry: false }));
  return stats && `${stats.ino}/${stats.birthtimeNs}`;
}

async function acquire(path: string, signal?: AbortSignal): Promise<() => void> {
  const { lockSync } = (await import('proper-lockfile')).default;
  const lock = () => lockSync(path, { realpath: false, stale: STALE_MS, update: 1000, onCompromised: () => {} });
  return whenFree(lock, { alsoCode: 'ELOCKED', signal }).catch((error: unknown) => {
    if (!hasCode(error, 'ELOCKED')) throw error;
    throw new TechnocoreError('BUSY', `Another process is still using ${path}, so this one did nothing. Try again.`);
  });
}

/**
 * Keeps other processes away from one of the user's files. A process that was paused looks like a killed one and loses
 * its lock, so `work` calls `checkLock` before each change.
 */
export async function withLock<T>(
  path: string,
  work: (checkLock: () => void) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  makeParentFolder(path);
  const release = await acquire(path, signal);
  const ours = folderIdentity(path);
  try {
    return await work(() => {
      if (folderIdentity(path) === ours) return;
      throw new TechnocoreError(
        'BUSY',
        `Another process took over ${path} while this one was paused, so this one stopped.`,
      );
    });
  } finally {
    try {
      if (folderIdentity(path) === ours) release();
    } catch {
      // The work's own outcome stands. A lock that could not be removed goes stale.
    }
  }
}
