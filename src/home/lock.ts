import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode, TechnocoreError } from '../protocol/errors.js';
import { makeParentFolder } from './files.js';

/** How long the lock of a killed process stays in the way. */
const STALE_MS = 5000;

export interface Patience {
  remainingMs: number;
  signal?: AbortSignal;
}

async function acquire(path: string, endsAt: number, signal?: AbortSignal): Promise<() => void> {
  const { lockSync } = (await import('proper-lockfile')).default;
  for (;;) {
    let lost = false;
    try {
      const release = lockSync(path, {
        realpath: false,
        stale: STALE_MS,
        update: 1000,
        onCompromised: () => (lost = true),
      });
      return () => lost || release();
    } catch (error) {
      if (!hasCode(error, 'ELOCKED')) throw error;
    }
    if (performance.now() > endsAt) {
      throw new TechnocoreError('BUSY', `Another call is still using ${path}, so this one did nothing. Try again.`);
    }
    await sleep(2 + Math.random() * 10, undefined, { signal });
  }
}

/** Excludes other calls and other processes. Returns the release. */
export async function lock(path: string, patience: Patience = { remainingMs: 3 * STALE_MS }): Promise<() => void> {
  makeParentFolder(path);
  const endsAt = performance.now() + patience.remainingMs;
  // Whoever holds the turnstile is next. So a busy holder cannot starve the rest, and only one breaks a stale lock.
  const leaveTurnstile = await acquire(`${path}.next`, endsAt, patience.signal);
  try {
    return await acquire(path, endsAt, patience.signal);
  } finally {
    leaveTurnstile();
  }
}

export async function withLock<T>(path: string, work: () => T | Promise<T>, patience?: Patience): Promise<T> {
  const release = await lock(path, patience);
  try {
    return await work();
  } finally {
    release();
  }
}
