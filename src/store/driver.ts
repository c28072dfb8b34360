import { createRequire } from 'node:module';
import { TechnocoreError } from '../protocol/errors.js';

export type SqlValue = string | number | null;

export interface Statement {
  all(...values: SqlValue[]): Record<string, SqlValue>[];
  run(...values: SqlValue[]): { changes: number; lastInsertRowid: number };
}

/** The part of `node:sqlite` that we use. Node 20's types do not have it. */
export interface Handle {
  exec(sql: string): void;
  prepare(sql: string): Statement;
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

function loadDropIn(): Driver {
  try {
    return createRequire(import.meta.url)('@photostructure/sqlite');
  } catch {
    throw new TechnocoreError(
      'FILE_ERROR',
      `Node ${process.versions.node} has no SQLite, and the optional package @photostructure/sqlite did not load. The user installs Node 22.13 or later.`,
    );
  }
}

export const loadDriver = (): Driver => loadBuiltIn() ?? loadDropIn();

export function connect(location: string, readOnly = false): Handle {
  return new (loadDriver().DatabaseSync)(location, { readOnly });
}

// SQLite's primary result codes.
const CAUSES: Record<number, 'busy' | 'unwritable' | 'damaged'> = {
  3: 'unwritable', // PERM
  5: 'busy',
  6: 'busy', // LOCKED
  8: 'unwritable', // READONLY
  10: 'unwritable', // IOERR
  11: 'damaged', // CORRUPT
  13: 'unwritable', // FULL
  14: 'unwritable', // CANTOPEN
  15: 'busy', // PROTOCOL
  26: 'damaged', // NOTADB
};

export function damaged(path: string): TechnocoreError {
  return new TechnocoreError(
    'STATE_DAMAGED',
    `${path} is damaged and was left as it is. The user restores it from a backup, or moves it away to start afresh.`,
  );
}

/** Gives a failure of SQLite a code and a next step. Anything else passes through. */
export function explainSqlite(error: unknown, path: string): unknown {
  if (!(error instanceof Error && 'errcode' in error)) return error;
  const cause = CAUSES[Number(error.errcode) & 0xff];
  if (cause === 'damaged') return damaged(path);
  if (cause === 'busy')
    return new TechnocoreError('BUSY', `Another process is holding ${path}, and may be paused. Try again.`);
  if (cause === undefined) return error;
  return new TechnocoreError(
    'FILE_ERROR',
    `${path} could not be written (${error.message}), and nothing in it was lost. The user checks free disk space and its permissions.`,
  );
}
