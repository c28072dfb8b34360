import { createRequire } from 'node:module';
import { TechnocoreError } from '../protocol/errors.js';

export type SqlValue = string | number | null;

export interface SqlStatement {
  all(...values: SqlValue[]): Record<string, SqlValue>[];
  run(...values: SqlValue[]): { changes: number; lastInsertRowid: number };
}

/** The part of `node:sqlite` that we use. Node 20's types do not have it. */
export interface Handle {
  exec(sql: string): void;
  prepare(sql: string): SqlStatement;
  close(): void;
}

interface Driver {
  DatabaseSync: new (location: string, options: { readOnly: boolean }) => Handle;
}

function loadBuiltIn(): Driver | undefined {
  const { emitWarning } = process;
  // Node 22 warns on stderr that the module is experimental, which hosts show as an error.
  process.emitWarning = () => {};
  try {
    return process.getBuiltinModule('node:sqlite') as Driver | undefined;
  } finally {
    process.emitWarning = emitWarning;
  }
}

/**
 * Most releases from 3.7.0 to 3.51.2 can lose a commit or corrupt the file, when one process copies the write-ahead log
 * into it while another writes: https://sqlite.org/wal.html#walresetbug
 */
export function hasSoundWal(version: string): boolean {
  const [major = 0, minor = 0, patch = 0] = version.split('.').map(Number);
  const firstSoundPatch: Record<number, number> = { 44: 6, 50: 7, 51: 3 };
  return major > 3 || minor > 51 || patch >= (firstSoundPatch[minor] ?? Infinity);
}

function chooseDriver(): Driver {
  const builtIn = loadBuiltIn();
  if (builtIn && hasSoundWal(process.versions.sqlite ?? '')) return builtIn;
  try {
    return createRequire(import.meta.url)('@photostructure/sqlite');
  } catch {
    if (builtIn) return builtIn;
    throw new TechnocoreError(
      'FILE_ERROR',
      `Node ${process.versions.node} has no SQLite, and the optional package @photostructure/sqlite did not load. The user installs Node 24.`,
    );
  }
}

let driver: Driver | undefined;

export function loadDriver(): Driver {
  driver ??= chooseDriver();
  return driver;
}

export function connect(location: string, readOnly = false): Handle {
  return new (loadDriver().DatabaseSync)(location, { readOnly });
}

// SQLite's primary result codes, and its words for each: some errors of the drop-in package carry only the words.
const FAILURES = [
  { code: 3, words: 'access permission denied', cause: 'unwritable' },
  { code: 5, words: 'database is locked', cause: 'busy' },
  { code: 6, words: 'database table is locked', cause: 'busy' },
  { code: 8, words: 'attempt to write a readonly database', cause: 'unwritable' },
  { code: 10, words: 'disk I/O error', cause: 'unwritable' },
  { code: 11, words: 'database disk image is malformed', cause: 'damaged' },
  { code: 13, words: 'database or disk is full', cause: 'unwritable' },
  { code: 14, words: 'unable to open database file', cause: 'unwritable' },
  { code: 15, words: 'locking protocol', cause: 'busy' },
  { code: 26, words: 'file is not a database', cause: 'damaged' },
];

export function damaged(path: string): TechnocoreError {
  return new TechnocoreError(
    'STATE_DAMAGED',
    `${path} is damaged and was left as it is. The user moves it away, with its -wal and -shm files, and then restores a backup or starts afresh.`,
  );
}

/** Gives a failure of SQLite a code and a next step. Anything else passes through. */
export function explainSqlite(error: unknown, path: string): unknown {
  if (!(error instanceof Error) || error instanceof TechnocoreError) return error;
  const cause = FAILURES.find(({ code, words }) =>
    'errcode' in error ? code === (Number(error.errcode) & 0xff) : error.message.endsWith(words),
  )?.cause;
  if (cause === 'damaged') return damaged(path);
  if (cause === 'busy')
    return new TechnocoreError('BUSY', `Another process is holding ${path}, and may be paused. Try again.`);
  if (cause === undefined) return error;
  return new TechnocoreError(
    'FILE_ERROR',
    `${path} could not be written (${error.message}), and nothing in it was lost. The user checks free disk space and its permissions.`,
  );
}
