import { existsSync, statSync, writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { makeParentFolder, PRIVATE_FILE } from '../home/files.js';
import { hasCode, TechnocoreError, toTechnocoreError } from '../protocol/errors.js';
import { connect, damaged, explainSqlite, type Handle, loadDriver, type SqlValue, type Statement } from './driver.js';
import { APPLICATION_ID, FORMAT_VERSION, SCHEMA } from './schema.js';

type Value = SqlValue | boolean | undefined;

/** Transactions are short, so a longer wait means that their process is paused. */
const BUSY_MS = 5000;
const OPTIONAL_BUSY_MS = 250;
/** Another process may be migrating a large home. */
const FIRST_OPEN_BUSY_MS = 30_000;

/** What an earlier format left in the home folder. */
export interface Migration {
  isDue(): boolean;
  /** Runs in the transaction that creates the tables. `inPlace` is false where the files may only be read. */
  run(database: Database, inPlace: boolean): void;
}

const toSql = (value: Value) => (typeof value === 'boolean' ? Number(value) : (value ?? null));
const inodeOf = (path: string) => statSync(path, { bigint: true, throwIfNoEntry: false })?.ino;

/** Blocks the thread. Only for the rare waits that SQLite does not make for us. */
export function sleepSync(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

/** One SQLite file, opened on first use and created on the first write. Until then, every query finds nothing. */
export class Database {
  #handle?: Handle;
  #inode?: bigint;
  #statements = new Map<string, Statement>();
  #inTransaction = false;
  /** Why it could be opened only for reading. */
  #unwritable?: TechnocoreError;

  constructor(
    readonly path: string,
    private readonly migration: Migration,
  ) {}

  #guarded<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw explainSqlite(error, this.path);
    }
  }

  #statement(handle: Handle, sql: string): Statement {
    const statement = this.#statements.get(sql) ?? handle.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  /** Whether the file has our tables. Throws if it is a newer release's, or another program's. */
  #hasTables(handle: Handle): boolean {
    const sql = `SELECT user_version AS version, application_id AS owner, schema_version AS changes
      FROM pragma_user_version, pragma_application_id, pragma_schema_version`;
    const { version, owner, changes } = this.#statement(handle, sql).all()[0] ?? {};
    if (Number(version) > FORMAT_VERSION)
      throw new TechnocoreError(
        'STATE_DAMAGED',
        `${this.path} was written by a newer release, and was left as it is. Upgrade technocore-mcp.`,
      );
    if (changes === 0) return false;
    if (version !== FORMAT_VERSION || owner !== APPLICATION_ID) throw damaged(this.path);
    return true;
  }

  #createTables(handle: Handle, inPlace: boolean): void {
    this.#atomically(handle, () => {
      if (this.#hasTables(handle)) return;
      handle.exec(SCHEMA);
      if (this.migration.isDue()) this.migration.run(this, inPlace);
    });
  }

  #openForWriting(): void {
    // Without a driver, no empty file must be left behind.
    loadDriver();
    makeParentFolder(this.path);
    try {
      // SQLite would let everyone read it.
      writeFileSync(this.path, '', { flag: 'wx', mode: PRIVATE_FILE });
    } catch (error) {
      if (!hasCode(error, 'EEXIST')) throw error;
    }
    this.#inode = inodeOf(this.path);
    const handle = connect(this.path);
    this.#handle = handle;
    handle.exec(`PRAGMA busy_timeout = ${BUSY_MS}`);
    if (!this.#hasTables(handle)) {
      handle.exec(`PRAGMA busy_timeout = ${FIRST_OPEN_BUSY_MS}`);
      // SQLite does not wait when two processes make this switch at the same moment.
      for (let tries = 1; !this.#switchToWal(handle, tries === 100); tries++) sleepSync(20);
      this.#createTables(handle, true);
    }
    handle.exec(`PRAGMA busy_timeout = ${BUSY_MS}; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON`);
  }

  #switchToWal(handle: Handle, lastTry: boolean): boolean {
    try {
      handle.exec('PRAGMA journal_mode = WAL');
      return true;
    } catch (error) {
      if (lastTry || !hasCode(explainSqlite(error, this.path), 'BUSY')) throw error;
      return false;
    }
  }

  /** For a read-only home or a full disk, where SQLite cannot make the files that it keeps beside the database. */
  #openForReading(): void {
    const hasUnmergedChanges = Boolean(statSync(`${this.path}-wal`, { throwIfNoEntry: false })?.size);
    if (existsSync(this.path)) {
      this.#handle = connect(hasUnmergedChanges ? this.path : `${pathToFileURL(this.path)}?immutable=1`, true);
      if (this.#hasTables(this.#handle)) return;
      this.close();
    }
    this.#handle = connect(':memory:');
    this.#createTables(this.#handle, false);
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
    return this.#handle !== undefined || existsSync(this.path) || this.migration.isDue();
  }

  /** Before each call: lets go of a file that was replaced, upgraded or unwritable, so that it is judged afresh. */
  refresh(): void {
    const handle = this.#handle;
    if (!handle) return;
    try {
      if (this.#unwritable || inodeOf(this.path) !== this.#inode || !this.#hasTables(handle)) this.close();
    } catch {
      this.close();
    }
  }

  close(): void {
    try {
      // The drop-in package would leave recent changes in the -wal file, where a copy of the database misses them.
      this.#handle?.exec('PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(PASSIVE)');
    } catch {
      // They are safe there too.
    }
    this.#handle?.close();
    this.#handle = undefined;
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

  /** All of `work` reaches the disk, or none of it. It cannot await. Inside another transaction, it is part of that one. */
  transaction<T>(work: () => T): T {
    if (this.#inTransaction) return work();
    const handle = this.#open();
    if (this.#unwritable) throw this.#unwritable;
    return this.#guarded(() =>
      this.#atomically(handle, () => {
        // A newer release may have migrated the file since this call began.
        this.#hasTables(handle);
        return work();
      }),
    );
  }

  /** A transaction that does not wait for the disk. It survives a kill, and a power cut may undo it. */
  quickly<T>(work: () => T, busyMs = BUSY_MS): T {
    if (this.#inTransaction) return work();
    const handle = this.#open();
    handle.exec(`PRAGMA synchronous = NORMAL; PRAGMA busy_timeout = ${busyMs}`);
    try {
      return this.transaction(work);
    } finally {
      handle.exec(`PRAGMA synchronous = FULL; PRAGMA busy_timeout = ${BUSY_MS}`);
    }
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
    this.all('PRAGMA wal_checkpoint(TRUNCATE)');
  }

  /** Throws unless the whole file is sound and can be written. */
  check(): void {
    if (this.get<{ quick_check: string }>('PRAGMA quick_check(1)')?.quick_check !== 'ok') throw damaged(this.path);
    this.transaction(() => {});
  }

  /** NULL columns are left out of the rows. */
  all<Row>(sql: string, ...values: Value[]): Row[] {
    if (!this.exists) return [];
    const rows = this.#guarded(() => this.#statement(this.#open(), sql).all(...values.map(toSql)));
    return rows.map((row) => Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null)) as Row);
  }

  get<Row>(sql: string, ...values: Value[]): Row | undefined {
    return this.all<Row>(sql, ...values)[0];
  }

  run(sql: string, ...values: Value[]): ReturnType<Statement['run']> {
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
