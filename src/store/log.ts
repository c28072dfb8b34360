import type { RoomRecord } from '../protocol/record.js';
import type { Database } from './database.js';

/** One write. With a `seq` it is a receipt. */
export interface LogEntry {
  /** Of this shape, which `log --json` prints and `verify` reads. */
  version: 1;
  id: string;
  at: string;
  /** `tried` stays only while nothing more is known. */
  outcome: 'tried' | 'done' | 'refused' | 'unknown';
  destination: string;
  code?: string;
  room?: string;
  seq?: number;
  ts?: string;
  from?: string;
  text?: string;
  nonce?: string;
  sig?: string;
  /** What a profile's note held before, and holds no longer. */
  replaced?: string;
}

export type NewEntry = Omit<LogEntry, 'version' | 'at'> & { at?: string };

const FIELDS = '1 AS version, id, at, outcome, destination, code, room, seq, ts, "from", text, nonce, sig, replaced';

/** What one identity wrote, tried and was refused, in the order in which each outcome was learned. */
export class Log {
  constructor(
    private readonly database: Database,
    private readonly account: string,
  ) {}

  /** Replaces the entry with the same id, unless that one is known to have landed. */
  record(entry: NewEntry): void {
    this.database.transaction(() => {
      if (entry.outcome !== 'done' && this.find(entry.id)?.outcome === 'done') return;
      this.database.put('log', { account: this.account, at: new Date().toISOString(), ...entry });
    });
  }

  find(id: string): LogEntry | undefined {
    return this.database.get(`SELECT ${FIELDS} FROM log WHERE id = ?`, id);
  }

  /** The position just before the newest `count` entries. */
  positionBefore(count: number): number {
    const sql = 'SELECT position FROM log WHERE account = ? ORDER BY position DESC LIMIT 1 OFFSET ?';
    return this.database.get<{ position: number }>(sql, this.account, count)?.position ?? 0;
  }

  /** Oldest first, with the position to go on from. */
  after(position: number, limit: number): { entries: LogEntry[]; position: number } {
    const rows = this.database.all<LogEntry & { position: number }>(
      `SELECT ${FIELDS}, position FROM log WHERE account = ? AND position > ? ORDER BY position LIMIT ?`,
      ...[this.account, position, limit],
    );
    return { entries: rows.map(({ position: _, ...entry }) => entry), position: rows.at(-1)?.position ?? position };
  }

  /** Of our latest posts in a room, highest first. */
  seqsIn(room: string): number[] {
    const sql = 'SELECT seq FROM log WHERE account = ? AND room = ? AND seq IS NOT NULL ORDER BY seq DESC LIMIT 2000';
    return this.database.all<{ seq: number }>(sql, this.account, room).map(({ seq }) => seq);
  }

  removeRoom(room: string): void {
    this.database.run('DELETE FROM log WHERE account = ? AND room = ?', this.account, room);
  }

  /** Our signed posts in a range of a room, as the room held them. */
  recordsIn(room: string, from: number, to: number): RoomRecord[] {
    return this.database.all(
      `SELECT seq, ts, "from", text, nonce, sig FROM log
       WHERE account = ? AND room = ? AND seq BETWEEN ? AND ? AND sig IS NOT NULL ORDER BY seq, position DESC`,
      ...[this.account, room, from, to],
    );
  }
}
