import type { RoomRecord } from '../protocol/record.js';
import { recordRow } from './items.js';
import { OwnedRows } from './owned-rows.js';
import type { Row } from './row.js';
import { column, nullable, rowOf } from './row.js';

/**
 * What our own code knew of a write as it made it, which no text or name could show, since a model chooses those.
 * It is stored as the end of the destination, in which a space cannot otherwise occur.
 */
const MARKS = {
  /** Nobody chose a word of it: a receipt, a second copy, an invitation, a backup, or what opens or renews something. */
  upkeep: ' (delivery)',
  /** It was asked for, and says nothing: a profile, or the claim of a room. */
  setup: ' (setup)',
  /** It was not refused for good, but saved as a draft. */
  held: ' (held)',
};
export type LogMark = keyof typeof MARKS;
const MARK_NAMES: LogMark[] = ['upkeep', 'setup', 'held'];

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
const textRow = rowOf({ text: column.text });
const placedRow = rowOf({ ...LOG_ENTRY, position: column.number });
const seqRow = rowOf({ seq: column.number });

/** One write. With a `seq` it is a receipt. */
export type LogEntry = Row<typeof entryRow>;
export type MarkedEntry = LogEntry & { mark?: LogMark };
export type NewEntry = Omit<MarkedEntry, 'version' | 'at'>;

function withMark(stored: LogEntry): MarkedEntry {
  const mark = MARK_NAMES.find((name) => stored.destination.endsWith(MARKS[name]));
  return mark ? { ...stored, destination: stored.destination.slice(0, -MARKS[mark].length), mark } : stored;
}

/** As programs are given it. */
export const withoutMark = ({ mark: _, ...entry }: MarkedEntry): LogEntry => entry;

/** Upkeep that went as expected. It writes on a condition, and deals with a conflict itself. */
export const isQuietUpkeep = ({ mark, outcome, code }: MarkedEntry) =>
  mark === 'upkeep' && (outcome === 'done' || code === 'CONFLICT');

/** Its outcome is `refused`, which is no word for a person who has yet to decide. */
export const becameDraft = ({ code, mark }: MarkedEntry) => mark === 'held' || code === 'AWAITS_APPROVAL';

/** What one identity wrote, tried and was refused, in the order in which each outcome was learned. */
export class WriteLog extends OwnedRows {
  /** Replaces the entry with the same id, unless that one is known to have landed. */
  record({ mark, ...entry }: NewEntry): void {
    const destination = entry.destination + (mark ? MARKS[mark] : '');
    this.database.transaction(() => {
      if (entry.outcome !== 'done' && this.find(entry.id)?.outcome === 'done') return;
      this.database.put('log', { account: this.owner, at: new Date().toISOString(), ...entry, destination });
    });
  }

  find(id: string): MarkedEntry | undefined {
    const stored = this.database.get(entryRow, `SELECT 1 AS version, * FROM log WHERE id = ?`, id);
    return stored && withMark(stored);
  }

  /** The position just before the newest `count` entries. */
  positionBefore(count: number): number {
    const sql = 'SELECT position FROM log WHERE account = ? ORDER BY position DESC LIMIT 1 OFFSET ?';
    return this.database.number(sql, this.owner, count);
  }

  /** Oldest first, with the position to go on from. */
  after(position: number, limit: number): { entries: MarkedEntry[]; position: number } {
    const rows = this.database.all(
      placedRow,
      `SELECT 1 AS version, * FROM log WHERE account = ? AND position > ? ORDER BY position LIMIT ?`,
      ...[this.owner, position, limit],
    );
    return {
      entries: rows.map(({ position: _, ...entry }) => withMark(entry)),
      position: rows.at(-1)?.position ?? position,
    };
  }

  /** Newest first: the writes that did not land, or those that landed, have no mark and name no peer or team. */
  latest(kind: 'failed' | 'public', position: number, since: string, limit: number): MarkedEntry[] {
    const isOfKind =
      kind === 'failed'
        ? `outcome IN ('refused', 'unknown')`
        : `outcome = 'done' AND destination NOT LIKE 'dm:%' AND destination NOT LIKE 'team:%' AND destination NOT LIKE '% (%)'`;
    const sql = `SELECT 1 AS version, * FROM log WHERE account = ? AND position > ? AND at >= ? AND ${isOfKind}
      ORDER BY position DESC LIMIT ?`;
    return this.database.all(entryRow, sql, this.owner, position, since, limit).map(withMark);
  }

  /** The texts that we tried to write since then, without learning what became of them. */
  perhapsWritten(destination: string, since: number): string[] {
    const sql = `SELECT text FROM log WHERE account = ? AND outcome IN ('tried', 'unknown') AND destination = ? AND text NOTNULL AND at >= ?`;
    const rows = this.database.all(textRow, sql, this.owner, destination, new Date(since).toISOString());
    return rows.map(({ text }) => text);
  }

  /** Of our latest posts in a room, highest first. */
  seqsIn(room: string): number[] {
    const sql = 'SELECT seq FROM log WHERE account = ? AND room = ? AND seq IS NOT NULL ORDER BY seq DESC LIMIT 2000';
    return this.database.all(seqRow, sql, this.owner, room).map(({ seq }) => seq);
  }

  hasNoteIn(namespace: string): boolean {
    const sql = `SELECT position FROM log WHERE account = ? AND outcome = 'done' AND destination GLOB ? ORDER BY position DESC LIMIT 1`;
    return this.database.number(sql, this.owner, `note:${namespace}/*`) > 0;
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
