import type { RoomRecord } from '../protocol/record.js';
import { recordRow } from './items.js';
import { OwnedRows } from './owned-rows.js';
import type { Row } from './row.js';
import { column, nullable, rowOf } from './row.js';

/** Ends the destination of a receipt, a renewal or a second copy. */
export const DELIVERY_MARK = ' (delivery)';

const LOG_ENTRY = {
  /** Of this shape, which `log --json` prints and `verify` reads. Always 1. */
  version: column.number,
  id: column.text,
  at: column.text,
  /** `tried` stays only while nothing more is known. */
  outcome: column.oneOf('tried', 'done', 'refused', 'unknown'),
  destination: column.text,
  code: nullable(column.text),
  room: nullable(column.text),
  seq: nullable(column.number),
  ts: nullable(column.text),
  from: nullable(column.text),
  text: nullable(column.text),
  nonce: nullable(column.text),
  sig: nullable(column.text),
  /** What a profile's note held before, and holds no longer. */
  replaced: nullable(column.text),
};
const entryRow = rowOf(LOG_ENTRY);
const placedRow = rowOf({ ...LOG_ENTRY, position: column.number });
const seqRow = rowOf({ seq: column.number });

/** One write. With a `seq` it is a receipt. */
export type LogEntry = Row<typeof entryRow>;
export type NewEntry = Omit<LogEntry, 'version' | 'at'>;

/** What one identity wrote, tried and was refused, in the order in which each outcome was learned. */
export class WriteLog extends OwnedRows {
  /** Replaces the entry with the same id, unless that one is known to have landed. */
  record(entry: NewEntry): void {
    this.database.transaction(() => {
      if (entry.outcome !== 'done' && this.find(entry.id)?.outcome === 'done') return;
      this.database.put('log', { account: this.owner, at: new Date().toISOString(), ...entry });
    });
  }

  find(id: string): LogEntry | undefined {
    return this.database.get(entryRow, `SELECT 1 AS version, * FROM log WHERE id = ?`, id);
  }

  /** The position just before the newest `count` entries. */
  positionBefore(count: number): number {
    const sql = 'SELECT position FROM log WHERE account = ? ORDER BY position DESC LIMIT 1 OFFSET ?';
    return this.database.number(sql, this.owner, count);
  }

  /** Oldest first, with the position to go on from. */
  after(position: number, limit: number): { entries: LogEntry[]; position: number } {
    const rows = this.database.all(
      placedRow,
      `SELECT 1 AS version, * FROM log WHERE account = ? AND position > ? ORDER BY position LIMIT ?`,
      ...[this.owner, position, limit],
    );
    return { entries: rows.map(({ position: _, ...entry }) => entry), position: rows.at(-1)?.position ?? position };
  }

  /** Newest first: the writes that did not land, or those that landed and name no peer or team. */
  latest(kind: 'failed' | 'public', position: number, since: string, limit: number): LogEntry[] {
    const isOfKind =
      kind === 'failed'
        ? `outcome IN ('refused', 'unknown')`
        : `outcome = 'done' AND destination NOT LIKE 'dm:%' AND destination NOT LIKE 'team:%'`;
    const sql = `SELECT 1 AS version, * FROM log WHERE account = ? AND position > ? AND at >= ? AND ${isOfKind}
      ORDER BY position DESC LIMIT ?`;
    return this.database.all(entryRow, sql, this.owner, position, since, limit);
  }

  /** Of our latest posts in a room, highest first. */
  seqsIn(room: string): number[] {
    const sql = 'SELECT seq FROM log WHERE account = ? AND room = ? AND seq IS NOT NULL ORDER BY seq DESC LIMIT 2000';
    return this.database.all(seqRow, sql, this.owner, room).map(({ seq }) => seq);
  }

  removeRoom(room: string): void {
    this.database.run('DELETE FROM log WHERE account = ? AND room = ?', this.owner, room);
  }

  /** Our signed posts in a range of a room, as the room held them. */
  recordsIn(room: string, from: number, to: number): RoomRecord[] {
    return this.database.all(
      recordRow,
      `SELECT * FROM log
       WHERE account = ? AND room = ? AND seq BETWEEN ? AND ? AND sig IS NOT NULL ORDER BY seq, position DESC`,
      ...[this.owner, room, from, to],
    );
  }
}
