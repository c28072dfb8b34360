import fs from 'node:fs';
import { hasCode, TechnocoreError } from '../protocol/errors.js';
import { makeParentFolder } from './files.js';
import { whenFree, whenFreeSync } from './in-use.js';

/** How long the lock of a killed process stays in the way. */
const STALE_MS = 5000;

/** A lock is a folder, which its holder touches every second. Not every file system keeps a time of creation. */
function stampOf(path: string): string | undefined {
  const stats = whenFreeSync(() => fs.statSync(`${path}.lock`, { bigint: true, throwIfNoEntry: false }));
  return stats && `${stats.ino}/${stats.mtimeNs}`;
}

async function acquire(path: string, signal?: AbortSignal): Promise<{ isOurs(): boolean; release(): void }> {
  const { lockSync } = (await import('proper-lockfile')).default;
  let ours: string | undefined;
  const utimesSync: typeof fs.utimesSync = (...args) => {
    fs.utimesSync(...args);
    ours = stampOf(path);
  };
  const options = {
    realpath: false,
    stale: STALE_MS,
    update: 1000,
    onCompromised: () => {},
    fs: { ...fs, utimesSync },
  };
  const release = await whenFree(() => lockSync(path, options), { alsoCode: 'ELOCKED', signal }).catch(
    (error: unknown) => {
      if (!hasCode(error, 'ELOCKED')) throw error;
      throw new TechnocoreError('BUSY', `Another process is still using ${path}, so this one did nothing. Try again.`);
    },
  );
  ours = stampOf(path);
  return { isOurs: () => stampOf(path) === ours, release };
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
  const { isOurs, release } = await acquire(path, signal);
  try {
    return await work(() => {
      if (isOurs()) return;
      throw new TechnocoreError(
        'BUSY',
        `Another process took over ${path} while this one was paused, so this one stopped.`,
      );
    });
  } finally {
    try {
      if (isOurs()) release();
    } catch {
      // The work's own outcome stands. A lock that could not be removed goes stale.
    }
  }
}
