import {
  closeSync,
  copyFileSync,
  existsSync,
  fsyncSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  renameSync,
  statSync,
  unlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { makeParentFolder, PRIVATE_FILE, syncParentFolder } from '../../../home/files.js';
import { whenFreeSync } from '../../../home/in-use.js';
import { TechnocoreError } from '../../../protocol/errors.js';
import { elapsedSince } from '../../../protocol/time.js';
import { sleepSync } from '../../connection.js';

/** Version 1 takes a missing file for empty state, and stops at one from a newer release. */
export const STOP_SIGN = '{"version":2}\n';
const LOCK_LIFE_MS = 5000;
const PATIENCE_MS = 20_000;

function isStopSign(path: string): boolean {
  const start = Buffer.alloc(STOP_SIGN.length);
  const file = openSync(path, 'r');
  try {
    readSync(file, start);
    return start.toString() === STOP_SIGN;
  } finally {
    closeSync(file);
  }
}

/** Leaves either the old file or the whole new one, whenever it is interrupted. */
function replaceWith(path: string, fill: (temporary: string) => void): void {
  const temporary = `${path}.new`;
  makeParentFolder(path);
  fill(temporary);
  const file = openSync(temporary, 'r+');
  try {
    fsyncSync(file);
  } finally {
    closeSync(file);
  }
  whenFreeSync(() => renameSync(temporary, path));
  syncParentFolder(path);
}

const remove = (path: string) => existsSync(path) && whenFreeSync(() => unlinkSync(path));

const namesIn = (folder: string) =>
  statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(folder) : [];

const BACKUP = 'backup-v1';
/** In the backup, it says that the backup must not be imported again. */
const IMPORTED = join(BACKUP, 'imported');

export const hasVersion1Files = (home: string) =>
  ['state', 'known-keys'].some((folder) => existsSync(join(home, folder)));

/**
 * An upgrade that was interrupted goes on from the backup, and has always left a database behind. Without one, the
 * upgrade was finished and its database lost, and the backup would bring back what the user has removed since.
 */
export function retireBackup(databasePath: string): void {
  const home = dirname(databasePath);
  // In this order, since another process that is upgrading right now makes the database first.
  if (existsSync(join(home, BACKUP)) && !existsSync(databasePath))
    writeFileSync(join(home, IMPORTED), '', { mode: PRIVATE_FILE });
}

/** The files of a version 1 home, each of which is still in its place or already in the backup. Paths are relative. */
export class V1Files {
  constructor(private readonly home: string) {}

  livePath = (file: string) => join(this.home, file);
  backupPath = (file: string) => join(this.home, BACKUP, file);

  list(folder: string, pattern: RegExp): string[] {
    const names = new Set([...namesIn(this.livePath(folder)), ...namesIn(this.backupPath(folder))]);
    return [...names].filter((name) => pattern.test(name));
  }

  /** Where the file's content is now, if it ever had any. */
  locate(file: string): string | undefined {
    const backup = existsSync(join(this.home, IMPORTED)) ? [] : [this.backupPath(file)];
    return [this.livePath(file), ...backup].find((path) => existsSync(path) && !isStopSign(path));
  }

  /** Deletes from an account's backup all that it holds of a room. Its list of conversations cannot be edited, and goes whole. */
  eraseRoom(account: string, room: string): void {
    const folder = join('state', account);
    remove(this.backupPath(join(folder, 'conversations.json')));
    for (const file of [
      ...this.list(join(folder, 'pending'), /\.json$/).map((name) => join('pending', name)),
      'journal.jsonl',
    ]) {
      const path = this.backupPath(join(folder, file));
      const lines = existsSync(path) ? readFileSync(path, 'utf8').split('\n') : [];
      const kept = lines.filter((line) => !line.includes(`"${room}"`));
      if (kept.length < lines.length)
        replaceWith(path, (temporary) => writeFileSync(temporary, kept.join('\n'), { mode: PRIVATE_FILE }));
    }
  }

  /** Copies the file to the backup and leaves a stop sign in its place. False if that was done before. */
  retire(file: string): boolean {
    const live = this.livePath(file);
    if (existsSync(live)) {
      if (isStopSign(live)) return false;
      // The user has put the old files back, so this is a new upgrade.
      remove(join(this.home, IMPORTED));
      replaceWith(this.backupPath(file), (temporary) => copyFileSync(live, temporary));
      // A pending post's time says whether a repeat can still be a retry.
      const { atime, mtime } = statSync(live);
      utimesSync(this.backupPath(file), atime, mtime);
    }
    replaceWith(live, (temporary) => writeFileSync(temporary, STOP_SIGN, { mode: PRIVATE_FILE }));
    return true;
  }

  /** Lets the calls that an old process has under way in these folders finish. It holds a lock folder for each. */
  awaitOldCalls(folders: string[]): void {
    const isHeld = (folder: string) =>
      namesIn(this.livePath(folder)).some((name) => {
        const lock =
          name.endsWith('.lock') &&
          whenFreeSync(() => statSync(this.livePath(join(folder, name)), { throwIfNoEntry: false }));
        return lock && elapsedSince(lock.mtimeMs) < LOCK_LIFE_MS;
      });
    for (const endsAt = performance.now() + PATIENCE_MS; folders.some(isHeld); sleepSync(20)) {
      if (performance.now() > endsAt)
        throw new TechnocoreError(
          'BUSY',
          `An older technocore-mcp is still at work in ${this.home}. The user restarts its host.`,
        );
    }
  }
}
