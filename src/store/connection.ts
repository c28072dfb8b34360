// Opening the database file, in a home that can be written or in one that cannot.

import {
  chmodSync,
  copyFileSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  rmdirSync,
  statSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { makeParentFolder, PRIVATE_FILE } from '../home/files.js';
import { hasCode, tryTo } from '../protocol/errors.js';
import type { Handle } from './driver.js';
import { connect, explainSqlite, hasSoundWal, loadDriver } from './driver.js';

/** "TCMC", so that another program's database is not taken for ours. */
export const APPLICATION_ID = 0x54434d43;

/** Blocks the thread. Only for the rare waits that SQLite does not make for us. */
export function sleepSync(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

export const firstValue = (handle: Handle, sql: string) => Object.values(handle.prepare(sql).all()[0] ?? {})[0];

export function createFile(path: string): void {
  // Without a driver, no empty file must be left behind.
  loadDriver();
  makeParentFolder(path);
  try {
    // SQLite would let everyone read it.
    writeFileSync(path, '', { flag: 'wx', mode: PRIVATE_FILE });
  } catch (error) {
    if (!hasCode(error, 'EEXIST')) throw error;
  }
}

/** False if another process is in the way. SQLite does not wait for that. */
function switchJournal(handle: Handle, mode: 'WAL' | 'DELETE'): boolean {
  try {
    handle.exec(`PRAGMA journal_mode = ${mode}`);
    return true;
  } catch (error) {
    if (!hasCode(explainSqlite(error, ''), 'BUSY')) throw error;
    return false;
  }
}

/**
 * Uses the write-ahead log only with an SQLite that handles it soundly. Another SQLite goes back to the older journal
 * or, while other processes keep the log in use, leaves copying it to them. Returns whether we may copy it.
 */
export function chooseJournal(handle: Handle, isNew: boolean): boolean {
  if (!hasSoundWal(String(firstValue(handle, 'SELECT sqlite_version()')))) {
    handle.exec('PRAGMA wal_autocheckpoint = 0');
    switchJournal(handle, 'DELETE');
    return false;
  }
  for (let tries = isNew ? 100 : 1; !switchJournal(handle, 'WAL') && --tries > 0; ) sleepSync(20);
  return firstValue(handle, 'PRAGMA journal_mode') === 'wal';
}

/** Reads the file without making those that SQLite keeps beside it. */
export function connectReadOnly(path: string): Handle {
  const hasJournal = ['-wal', '-journal'].some((end) => statSync(path + end, { throwIfNoEntry: false })?.size);
  return connect(hasJournal ? path : `${pathToFileURL(path)}?immutable=1`, true);
}

/** A private copy, for a file that can only be read and must be migrated, or whose SQLite takes no URL. */
export function connectToCopy(path: string): Handle {
  const folder = mkdtempSync(join(tmpdir(), 'technocore-'));
  const copy = join(folder, 'state.db');
  const remove = () =>
    tryTo(() => {
      for (const name of readdirSync(folder)) unlinkSync(join(folder, name));
      rmdirSync(folder);
    });
  try {
    for (const end of ['', '-wal', '-journal'].filter((each) => existsSync(path + each))) {
      copyFileSync(path + end, copy + end);
      chmodSync(copy + end, PRIVATE_FILE);
    }
    const handle = connect(copy);

    process.once('exit', remove);
    return {
      exec: (sql) => handle.exec(sql),
      prepare: (sql) => handle.prepare(sql),
      close() {
        handle.close();
        remove();
        process.off('exit', remove);
      },
    };
  } catch (error) {
    remove();
    throw error;
  }
}
