import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readdirSync, statSync, utimesSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** A lock folder may vanish during the walk. */
function entriesIn(folder) {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    if (folder.endsWith('.lock')) return [];
    throw error;
  }
}

export function filesUnder(folder) {
  return entriesIn(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? filesUnder(path) : entry.isFile() ? [path] : [];
  });
}

/** Copies a file or a folder. On Windows, Node 22's `cpSync` crashes on a path that is not ASCII. */
export function copy(from, to, keep = () => true) {
  if (statSync(from).isDirectory()) {
    for (const name of readdirSync(from).filter(keep)) copy(join(from, name), join(to, name), keep);
  } else {
    mkdirSync(dirname(to), { recursive: true });
    copyFileSync(from, to);
    // Windows keeps the checkout's time, which would date a version 1 home's pending post.
    utimesSync(to, new Date(), new Date());
  }
}

/** Read by another process: closing the database's file here would drop the locks of a library in this one. */
export function everythingStoredBy(user) {
  const script = "for (const path of process.argv.slice(1)) process.stdout.write(require('fs').readFileSync(path))";
  return execFileSync(process.execPath, ['-e', script, ...filesUnder(user.home)], { maxBuffer: 2 ** 28 }).toString(
    'latin1',
  );
}

/** The user's database, to plant or inspect rows. */
export function openStore(user) {
  const { DatabaseSync } =
    process.getBuiltinModule('node:sqlite') ?? createRequire(import.meta.url)('@photostructure/sqlite');
  const database = new DatabaseSync(join(user.home, 'state.db'));
  database.exec('PRAGMA busy_timeout = 5000');
  return database;
}

/** The drop-in SQLite holds a closed file until its statements are collected, and Windows cannot delete it before. */
export async function removeFolder(folder) {
  if (process.platform === 'win32') {
    setFlagsFromString('--expose-gc');
    runInNewContext('gc')();
    await sleep(10);
  }
  await rm(folder, { recursive: true, force: true, maxRetries: 5 });
}
