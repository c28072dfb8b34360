import type { SeqRange } from '../protocol/gaps.js';
import type { Name } from '../protocol/names.js';
import { MAX_PARTS } from '../protocol/parts.js';
import type { RoomRecord } from '../protocol/record.js';
import type { Item, StoredRecord } from './items.js';
import { itemRow, recordRow, storedRecordRow } from './items.js';
import { OwnedRows } from './owned-rows.js';
import { column, type Row, rowOf } from './row.js';

const heldLineRow = rowOf({ last: column.number, text: column.text, unread: column.flag });
const IN_ORDER = 'FROM mail INDEXED BY mailInOrder WHERE thread = ?';
const IS_SHOWN = `kind != 'change' AND ifnull(role, '') NOT IN ('part', 'control', 'rejected', 'placeholder', 'outsider')`;
const OF_MESSAGE = 'FROM mail INDEXED BY mailByMessage WHERE thread = ? AND messageId = ?';

/** Looks up stored mail by its number or content, read or not. It changes nothing. */
export class MailHistory extends OwnedRows {
  /** The newest line of a conversation that either side wrote. */
  latestLine(thread: number): StoredRecord | undefined {
    return this.database.get(
      storedRecordRow,
      `SELECT * ${IN_ORDER} AND role IN ('own', 'peer') ORDER BY last DESC LIMIT 1`,
      thread,
    );
  }

  /** Only the lines of a peer who was inside when they came are kept without a quota. */
  wasInside(thread: number): boolean {
    return this.database.number(`SELECT 1 ${IN_ORDER} AND role = 'peer' AND quota IS NULL LIMIT 1`, thread) > 0;
  }

  /** The same for one line in a mailbox of ours. */
  cameFromInside(mailbox: string, seq: number, from: string): boolean {
    const sql = `SELECT 1 FROM threads CROSS JOIN mail INDEXED BY mailInOrder ON thread = threads.id
      WHERE account = ? AND threads.kind = 'mailbox' AND last = ? AND room = ? AND "from" = ? AND quota IS NULL LIMIT 1`;
    return this.database.number(sql, this.owner, seq, mailbox, from) > 0;
  }

  lastId(): number {
    return this.database.number('SELECT max(id) FROM mail');
  }

  /** The private messages of others, in all threads. */
  receivedAfter(id: number, limit: number): StoredRecord[] {
    const sql = `SELECT mail.* FROM mail CROSS JOIN threads ON thread = threads.id
      WHERE mail.id > ? AND account = ? AND role = 'peer' ORDER BY mail.id LIMIT ?`;
    return this.database.all(storedRecordRow, sql, id, this.owner, limit);
  }

  rewoundIn(thread: number, { from, to }: SeqRange): RoomRecord[] {
    const sql = `SELECT * ${IN_ORDER} AND last BETWEEN ? AND ? AND NOT unread AND role = 'rewound' ORDER BY last`;
    return this.database.all(recordRow, sql, thread, from, to);
  }

  /** The lines of a peer's messages in one room, with their second copies: the newest, or the first after a number. */
  linesFrom(
    { thread, room, peer }: { thread: number; room: Name; peer: string },
    { since, limit, after }: { since: string; limit: number; after?: number },
  ): Row<typeof heldLineRow>[] {
    const sql = `SELECT last, text, unread AND role != 'rejected' AS unread ${IN_ORDER} AND last > ? AND room = ? AND "from" = ?
      AND ts > ? AND role IN ('peer', 'part', 'rejected') ORDER BY last ${after === undefined ? 'DESC' : 'ASC'} LIMIT ?`;
    return this.database.all(heldLineRow, sql, thread, after ?? 0, room, peer, since, limit);
  }

  /** The earliest line with this ciphertext. */
  withDigest(digest: string): StoredRecord | undefined {
    return this.database.get(storedRecordRow, 'SELECT * FROM mail WHERE digest = ? ORDER BY id LIMIT 1', digest);
  }

  /** The number of a room's record, if that is among the newest of its thread. Otherwise 0. */
  numberOf(thread: number, room: Name, seq: number): number {
    const sql = `SELECT last ${IN_ORDER} AND last > ? AND room = ? AND seq = ? ORDER BY last DESC`;
    return this.database.number(sql, thread, this.lastNumber(thread) - 50, room, seq);
  }

  /** The newest record with this number. */
  recordAt(thread: number, number: number): StoredRecord | undefined {
    return this.database.get(
      storedRecordRow,
      `SELECT * ${IN_ORDER} AND last = ? AND kind = 'record' ORDER BY id DESC`,
      thread,
      number,
    );
  }

  after(thread: number, number: number, limit: number, order: 'ASC' | 'DESC' = 'ASC'): Item[] {
    const sql = `SELECT * ${IN_ORDER} AND last > ? AND kind != 'change' ORDER BY last ${order} LIMIT ?`;
    return this.database.all(itemRow, sql, thread, number, limit);
  }

  /** The items that are shown, newest first. */
  before(thread: number, number: number, limit: number): Item[] {
    const sql = `SELECT * ${IN_ORDER} AND last < ? AND ${IS_SHOWN} ORDER BY last DESC LIMIT ?`;
    return this.database.all(itemRow, sql, thread, number, limit);
  }

  /** A long message's parts before this number, newest first. */
  partsBefore(
    thread: number,
    messageId: string,
    number = Number.MAX_SAFE_INTEGER,
    limit = 2 * MAX_PARTS,
  ): StoredRecord[] {
    return this.database.all(
      storedRecordRow,
      `SELECT * ${OF_MESSAGE} AND last < ? ORDER BY last DESC LIMIT ?`,
      thread,
      messageId,
      number,
      limit,
    );
  }

  hasLaterPart(thread: number, messageId: string, number: number): boolean {
    return this.database.number(`SELECT 1 ${OF_MESSAGE} AND last > ? LIMIT 1`, thread, messageId, number) > 0;
  }

  /** The number of the last record before this time. */
  numberAt(thread: number, ts: string): number {
    return this.database.number(`SELECT last ${IN_ORDER} AND ts < ? ORDER BY last DESC LIMIT 1`, thread, ts);
  }

  /** The number just before the newest `count` items, of those that are shown. */
  numberBefore(thread: number, count: number): number {
    const sql = `SELECT last ${IN_ORDER} AND ${IS_SHOWN} ORDER BY last DESC LIMIT 1 OFFSET ?`;
    return this.database.number(sql, thread, count);
  }

  /** The highest number given to a thread's mail. With one room, numbers are that room's seqs. */
  lastNumber(thread: number): number {
    return this.database.number('SELECT lastNumber FROM threads WHERE id = ?', thread);
  }
}
