import { OwnedRows } from './owned-rows.js';
import type { Row } from './row.js';
import { column, nullable, rowOf } from './row.js';

const ENTRY = {
  id: column.text,
  by: column.did,
  stream: column.oneOf('roster', 'board', 'claim', 'talk', 'document', 'file'),
  n: column.number,
  at: column.number,
  owedUntil: column.number,
  subject: column.text,
  to: column.words,
  copy: column.number,
  copyTo: column.words,
  heldBy: column.words,
  /** How far a message of ours has come: to no peer's client, to one, or to one's agent. */
  reach: nullable(column.oneOf('undelivered', 'delivered', 'read')),
  isGivenUp: nullable(column.flag),
};
const entryRow = rowOf(ENTRY);
const bodyRow = rowOf({ body: column.text });
const COLUMNS = `"${Object.keys(ENTRY).join('", "')}"`;

export type EntryRow = Row<typeof entryRow>;
export type Reach = NonNullable<EntryRow['reach']>;

/** What may have to be posted again: all of a team's entries, and our own lines in a conversation. Each body is encrypted. */
export class Entries extends OwnedRows {
  has(thread: number, id: string): boolean {
    return this.database.number('SELECT 1 FROM entries WHERE thread = ? AND id = ?', thread, id) > 0;
  }

  add(thread: number, entry: EntryRow, body: string): void {
    const { to, copyTo, heldBy } = entry;
    this.database.put('entries', {
      thread,
      ...entry,
      body,
      to: to.join(' '),
      copyTo: copyTo.join(' '),
      heldBy: heldBy.join(' '),
    });
  }

  update(thread: number, { id, copy, copyTo, heldBy, reach, isGivenUp }: Omit<EntryRow, 'owedUntil'>): void {
    const sql =
      'UPDATE entries SET copy = ?, copyTo = ?, heldBy = ?, reach = ?, isGivenUp = ? WHERE thread = ? AND id = ?';
    this.database.run(sql, copy, copyTo.join(' '), heldBy.join(' '), reach, isGivenUp, thread, id);
  }

  /** It is owed no longer, and its `owedUntil` says since when. */
  endEarly(thread: number, id: string): void {
    const sql = 'UPDATE entries SET owedUntil = min(owedUntil, ?) WHERE thread = ? AND id = ?';
    this.database.run(sql, Date.now(), thread, id);
  }

  /** In the order in which they came. */
  owedAfter(thread: number, time: number): EntryRow[] {
    const sql = `SELECT ${COLUMNS} FROM entries INDEXED BY entriesOwed WHERE thread = ? AND owedUntil > ? ORDER BY rowid`;
    return this.database.all(entryRow, sql, thread, time);
  }

  bodyOf(thread: number, id: string): string {
    return this.database.get(bodyRow, 'SELECT body FROM entries WHERE thread = ? AND id = ?', thread, id)?.body ?? '';
  }

  bodiesAbout(thread: number, subject: string): string[] {
    const sql = 'SELECT body FROM entries INDEXED BY entriesBySubject WHERE thread = ? AND subject = ?';
    return this.database.all(bodyRow, sql, thread, subject).map(({ body }) => body);
  }

  highest(thread: number, by: string, stream: string): number {
    return this.database.number(
      'SELECT max(n) FROM entries WHERE thread = ? AND "by" = ? AND stream = ?',
      thread,
      by,
      stream,
    );
  }

  about(thread: number, subject: string): EntryRow[] {
    const sql = `SELECT ${COLUMNS} FROM entries INDEXED BY entriesBySubject WHERE thread = ? AND subject = ?`;
    return this.database.all(entryRow, sql, thread, subject);
  }

  /** A message is delivered once all its parts are, and read once any is. */
  reachOf(thread: number, subject: string): Reach | 'given-up' | undefined {
    const parts = this.about(thread, subject);
    if (parts.some(({ reach, owedUntil }) => reach === 'undelivered' && owedUntil <= Date.now())) return 'given-up';
    return (['undelivered', 'read', 'delivered'] as const).find((reach) => parts.some((part) => part.reach === reach));
  }

  /** Messages, in one thread or in all that we still write to. */
  countUndelivered(thread?: number): number {
    const sql = `SELECT count(DISTINCT thread || ' ' || subject) FROM entries INDEXED BY entriesUndelivered CROSS JOIN threads
      ON thread = threads.id WHERE reach = 'undelivered' AND account = ? AND thread = ifnull(?, thread)
      AND owedUntil > ? AND thread NOT IN (SELECT thread FROM cursors JOIN teams ON cursor = id WHERE standing IN ('left', 'removed'))`;
    return this.database.number(sql, this.owner, thread, Date.now());
  }

  /** Messages that were never confirmed, and have been given up since that time. */
  countGivenUp(thread: number, since: number): number {
    const sql = `SELECT count(DISTINCT subject) FROM entries INDEXED BY entriesUndelivered
      WHERE reach = 'undelivered' AND thread = ? AND owedUntil > ? AND owedUntil <= ?`;
    return this.database.number(sql, thread, since, Date.now());
  }

  removeThread(thread: number): void {
    this.database.run('DELETE FROM entries WHERE thread = ?', thread);
  }
}
