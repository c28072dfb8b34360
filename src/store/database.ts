import { existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { TechnocoreError, toTechnocoreError, tryTo } from '../protocol/errors.js';
import { APPLICATION_ID, chooseJournal, connectReadOnly, connectToCopy, createFile } from './connection.js';
import { connect, damaged, explainSqlite, type Handle, type SqlStatement, type SqlValue } from './driver.js';
import type { RowReader } from './row.js';

type Value = SqlValue | boolean | undefined;

/** Transactions are short, so a longer wait means that their process is paused. */
const BUSY_MS = 5000;
const OPTIONAL_BUSY_MS = 250;
/** Another process may be migrating a large home. */
const FIRST_OPEN_BUSY_MS = 30_000;

/** The home folder, as a migration sees it. */
export interface Home {
  path: string;
  /** False where its files may only be read. */
  isWritable: boolean;
  /** The id of the service in use. */
  service?: string;
}

/** One step from a format version to the next. It runs in a transaction of its own. */
export type Migration = (database: Database, home: Home) => void;

/** What the database needs to know of earlier formats. */
export interface Formats {
  migrations: Record<number, Migration>;
  service(): string | undefined;
  /** Whether the home holds state from before there was a database. */
  hasOlderFiles(home: string): boolean;
  /** Runs before the file is created or opened. */
  beforeOpening(path: string): void;
}

const toSql = (value: Value) => (typeof value === 'boolean' ? Number(value) : (value ?? null));
const inodeOf = (path: string) => statSync(path, { bigint: true, throwIfNoEntry: false })?.ino;

/** One SQLite file, opened on first use and created on the first write. Until then, every query finds nothing. */
export class Database {
  #handle?: Handle;
  #inode?: bigint;
  #statements = new Map<string, SqlStatement>();
  #inTransaction = false;
  #usesWal = false;
  #commits = 0;
  /** Why it could be opened only for reading. */
  #unwritable?: TechnocoreError;

  readonly #latest: number;

  constructor(
    readonly path: string,
    private readonly formats: Formats,
  ) {
    this.#latest = Math.max(...Object.keys(formats.migrations).map(Number));
  }

  #guarded<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw explainSqlite(error, this.path);
    }
  }

  #statement(handle: Handle, sql: string): SqlStatement {
    const statement = this.#statements.get(sql) ?? handle.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  /** 0 for an empty file. Throws if it is a newer release's, or another program's. */
  #versionOf(handle: Handle): number {
    const sql = `SELECT user_version AS version, application_id AS owner, schema_version AS changes
      FROM pragma_user_version, pragma_application_id, pragma_schema_version`;
    const { version, owner, changes } = this.#statement(handle, sql).all()[0] ?? {};
    if (Number(version) > this.#latest)
      throw new TechnocoreError(
        'STATE_DAMAGED',
        `${this.path} was written by a newer release, and was left as it is. Upgrade technocore-mcp.`,
      );
    if (changes === 0) return 0;
    if (!(Number(version) in this.formats.migrations) || owner !== APPLICATION_ID) throw damaged(this.path);
    return Number(version);
  }

  /** A kill leaves the file at one version or the next, and the next process goes on from there. */
  #migrate(handle: Handle, isWritable: boolean): void {
    const home = { path: dirname(this.path), isWritable, service: this.formats.service() };
    for (const [version, migration] of Object.entries(this.formats.migrations))
      this.#atomically(handle, () => {
        // Another process may have made this step while we waited for the lock.
        if (this.#versionOf(handle) >= Number(version)) return;
        migration(this, home);
        handle.exec(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${version}`);
      });
  }

  #openForWriting(): void {
    this.formats.beforeOpening(this.path);
    createFile(this.path);
    this.#inode = inodeOf(this.path);
    const handle = connect(this.path);
    this.#handle = handle;
    handle.exec(`PRAGMA busy_timeout = ${FIRST_OPEN_BUSY_MS}`);
    const version = this.#versionOf(handle);
    handle.exec('PRAGMA busy_timeout = 0');
    this.#usesWal = chooseJournal(handle, version === 0);
    handle.exec(`PRAGMA busy_timeout = ${FIRST_OPEN_BUSY_MS}; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON`);
    if (version < this.#latest) this.#migrate(handle, true);
    handle.exec(`PRAGMA busy_timeout = ${BUSY_MS}`);
  }

  /** For a read-only home or a full disk. */
  #openForReading(): void {
    const isCurrent = tryTo(() => {
      this.#handle = connectReadOnly(this.path);
      return this.#versionOf(this.#handle) === this.#latest;
    });
    if (isCurrent) return;
    this.close();
    this.#handle = statSync(this.path, { throwIfNoEntry: false })?.size
      ? connectToCopy(this.path)
      : connect(':memory:');
    this.#migrate(this.#handle, false);
  }

  #open(): Handle {
    if (this.#handle) return this.#handle;
    try {
      this.#guarded(() => this.#openForWriting());
    } catch (error) {
      this.close();
      const cause = toTechnocoreError(error);
      if (cause.code !== 'FILE_ERROR') throw error;
      try {
        this.#guarded(() => this.#openForReading());
      } catch (second) {
        this.close();
        throw second;
      }
      this.#unwritable = cause;
    }
    return this.#open();
  }

  get exists(): boolean {
    return this.#handle !== undefined || existsSync(this.path) || this.formats.hasOlderFiles(dirname(this.path));
  }

  /** Before each call: lets go of a file that was replaced, upgraded or unwritable, so that it is judged afresh. */
  refresh(): void {
    const handle = this.#handle;
    if (!handle) return;
    try {
      if (this.#unwritable || inodeOf(this.path) !== this.#inode || this.#versionOf(handle) !== this.#latest)
        this.close();
    } catch {
      this.close();
    }
  }

  close(): void {
    try {
      // The drop-in package would leave recent changes in the -wal file, where a copy of the database misses them.
      if (this.#usesWal) this.#handle?.exec('PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(PASSIVE)');
    } catch {
      // They are safe there too.
    }
    this.#handle?.close();
    this.#handle = undefined;
    this.#usesWal = false;
    this.#commits++;
    this.#unwritable = undefined;
    this.#statements = new Map();
  }

  #atomically<T>(handle: Handle, work: () => T): T {
    handle.exec('BEGIN IMMEDIATE');
    this.#inTransaction = true;
    try {
      const result = work();
      handle.exec('COMMIT');
      return result;
    } catch (error) {
      try {
        handle.exec('ROLLBACK');
      } catch {
        // After some failures, such as a full disk, SQLite has already rolled back.
      }
      throw error;
    } finally {
      this.#inTransaction = false;
    }
  }

  #commit<T>(work: () => T): T {
    const handle = this.#open();
    if (this.#unwritable) throw this.#unwritable;
    return this.#guarded(() =>
      this.#atomically(handle, () => {
        // A newer release may have migrated the file since this call began.
        this.#versionOf(handle);
        return work();
      }),
    );
  }

  /** All of `work` reaches the disk, or none of it. It cannot await. Inside another transaction, it is part of that one. */
  transaction<T>(work: () => T): T {
    if (this.#inTransaction) return work();
    this.#commits++;
    return this.#commit(work);
  }

  /** A transaction for bookkeeping, which does not wait for the disk. It survives a kill, and a power cut may undo it. */
  quickly<T>(work: () => T, busyMs = BUSY_MS): T {
    if (this.#inTransaction) return work();
    const handle = this.#open();
    // Without the write-ahead log, not waiting could corrupt the file.
    handle.exec(`PRAGMA synchronous = ${this.#usesWal ? 'NORMAL' : 'FULL'}; PRAGMA busy_timeout = ${busyMs}`);
    try {
      return this.#commit(work);
    } finally {
      handle.exec(`PRAGMA synchronous = FULL; PRAGMA busy_timeout = ${BUSY_MS}`);
    }
  }

  /** Changes whenever anything but this process's own bookkeeping has been stored. */
  get revision(): string {
    return `${this.number('PRAGMA data_version')} ${this.#commits}`;
  }

  /** For what a read would like to remember. A failure only returns false, and so does a missing file unless `create`. */
  ifPossible(work: () => unknown, { create = false } = {}): boolean {
    try {
      if (create || this.exists) this.quickly(work, OPTIONAL_BUSY_MS);
      return this.exists;
    } catch (error) {
      if (error instanceof TechnocoreError) return false;
      throw error;
    }
  }

  /** Deleted rows are overwritten in the file, and this empties the log of recent changes, which still has them. */
  eraseDeleted(): void {
    if (this.#usesWal) this.#rows('PRAGMA wal_checkpoint(TRUNCATE)');
  }

  /** Throws unless the whole file is sound and can be written. */
  check(): void {
    if (this.#rows('PRAGMA quick_check(1)')[0]?.quick_check !== 'ok') throw damaged(this.path);
    this.transaction(() => {});
  }

  #rows(sql: string, values: Value[] = []): Record<string, SqlValue>[] {
    return this.exists ? this.#guarded(() => this.#statement(this.#open(), sql).all(...values.map(toSql))) : [];
  }

  all<T>(read: RowReader<T>, sql: string, ...values: Value[]): T[] {
    return this.#rows(sql, values).map((row) => {
      const fields = read(row);
      if (fields === undefined) throw damaged(this.path);
      return fields;
    });
  }

  get<T>(read: RowReader<T>, sql: string, ...values: Value[]): T | undefined {
    return this.all(read, sql, ...values)[0];
  }

  /** The first column of the first row, or 0 without one. */
  number(sql: string, ...values: Value[]): number {
    return Number(Object.values(this.#rows(sql, values)[0] ?? {})[0] ?? 0);
  }

  /** For a migration's statements. */
  exec(sql: string): void {
    this.#open().exec(sql);
  }

  run(sql: string, ...values: Value[]): ReturnType<SqlStatement['run']> {
    return this.transaction(() => this.#statement(this.#open(), sql).run(...values.map(toSql)));
  }

  /** Adds a row whose fields are named like the columns, in place of any that has its key. Returns its rowid. */
  put(table: string, row: object): number {
    const columns = Object.keys(row);
    const sql = `INSERT OR REPLACE INTO ${table} ("${columns.join('", "')}") VALUES (${columns.map(() => '?')})`;
    return this.run(sql, ...Object.values(row)).lastInsertRowid;
  }

  update(table: string, rowid: number, changes: object): void {
    const assignments = Object.keys(changes).map((column) => `"${column}" = ?`);
    this.run(`UPDATE ${table} SET ${assignments} WHERE rowid = ?`, ...Object.values(changes), rowid);
  }
}
