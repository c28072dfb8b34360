import type { Cursor, Thread } from './cursors.js';
import { THREAD, threadRow } from './cursors.js';
import type { Item, NewItem, StoredRecord } from './items.js';
import { itemRow, storedRecordRow } from './items.js';
import { OwnedRows } from './owned-rows.js';
import type { Row } from './row.js';
import { column, rowOf } from './row.js';

// Mail that is not a contact's or our own counts against a quota once it is read, and the oldest of it is deleted.
// A conversation that we joined with someone who is not a contact has a quota of its own, named by its thread.
export const WATCHED_QUOTA = 0;
/** For mailboxes, and conversations that we have not answered. */
export const STRANGERS_QUOTA = -1;
const SHARED_QUOTA_SIZE = 5000;
const CONVERSATION_QUOTA_SIZE = 10_000;

/** What unread mail deserves: a mention in other results, also a ring of the bell, or no further ring. */
export const ALERT = { counts: 1, rings: 2, rung: 3 } as const;

const waitingRow = rowOf({ ...THREAD, from: column.text, alert: column.number, count: column.number });
/** Unread messages of one sender in one thread. */
export type Waiting = Row<typeof waitingRow>;

const idRow = rowOf({ id: column.number });
const messageIdRow = rowOf({ messageId: column.text });
const passedRow = rowOf({ id: column.number, room: column.name, first: column.number, last: column.number });

const UNREAD = 'FROM mail INDEXED BY mailUnread WHERE thread = ? AND unread';

/** What the inbox has fetched, delivered or not. */
export class StoredMail extends OwnedRows {
  #reach(thread: number, number: number): void {
    this.database.run('UPDATE threads SET lastNumber = max(lastNumber, ?) WHERE id = ?', number, thread);
  }

  add(thread: number, item: NewItem, unread: boolean): void {
    this.database.put('mail', { thread, ...item, unread });
    this.#reach(thread, item.last);
  }

  /** Makes an unread item that stands for a run of records stand for a longer one. */
  lengthen({ id, thread, last }: Item): void {
    this.database.update('mail', id, { last });
    this.#reach(thread, last);
  }

  latestUnread(thread: number): Item | undefined {
    return this.database.get(itemRow, `SELECT * ${UNREAD} ORDER BY id DESC LIMIT 1`, thread);
  }

  waiting(): Waiting[] {
    const sql = `SELECT threads.*, "from", alert, count(*) AS count
      FROM mail INDEXED BY mailAlerts CROSS JOIN threads ON thread = threads.id
      WHERE unread AND alert AND account = ? GROUP BY alert, thread, "from"`;
    return this.database.all(waitingRow, sql, this.owner);
  }

  /** Returns the ids of the items. */
  markRung(groups: Waiting[]): number[] {
    const sql = `UPDATE mail INDEXED BY mailAlerts SET alert = ${ALERT.rung}
      WHERE unread AND alert AND alert = ${ALERT.rings} AND thread = ? AND "from" = ? RETURNING id`;
    return groups.flatMap((group) => this.database.all(idRow, sql, group.id, group.from).map(({ id }) => id));
  }

  ringAgain(ids: number[]): void {
    this.database.run(
      `UPDATE mail SET alert = ${ALERT.rings} WHERE id IN (SELECT value FROM json_each(?))`,
      JSON.stringify(ids),
    );
  }

  countUnreadRecords(thread: number): number {
    return this.database.number(`SELECT count(*) ${UNREAD} AND kind = 'record'`, thread);
  }

  unreadMessageIds(thread: number): string[] {
    const sql = `SELECT DISTINCT messageId ${UNREAD} AND messageId IS NOT NULL`;
    return this.database.all(messageIdRow, sql, thread).map(({ messageId }) => messageId);
  }

  countUnreadOfStrangers(): number {
    return this.database.number(
      `SELECT count(*) FROM mail INDEXED BY mailUnread WHERE unread AND quota = ${STRANGERS_QUOTA}`,
    );
  }

  /** Messages, of this account only. */
  countUnreadOfOutsiders(): number {
    const sql = `SELECT count(*) FROM mail INDEXED BY mailUnread CROSS JOIN threads ON thread = threads.id
      WHERE unread AND account = ? AND quota IS NOT NULL AND mail.kind = 'record' AND ifnull(role, 'peer') = 'peer'`;
    return this.database.number(sql, this.owner);
  }

  unreadOfContacts(thread: number, limit: number): Item[] {
    return this.database.all(
      itemRow,
      `SELECT * ${UNREAD} AND quota IS NULL AND alert ORDER BY id LIMIT ?`,
      thread,
      limit,
    );
  }

  hasPassed(thread: number): boolean {
    return this.database.number(`SELECT 1 ${UNREAD} AND reason = 'passed' LIMIT 1`, thread) > 0;
  }

  /** Puts one item that only names their range in the place of strangers' unread messages up to `last`, but for a filter's matches. */
  passOver(thread: number, last: number): void {
    const passed = `${UNREAD} AND last <= ? AND quota IS NOT NULL AND alert IS NOT ${ALERT.counts}
      AND (kind IN ('record', 'omitted') OR reason = 'passed')`;
    const sql = `SELECT min(id) AS id, room, min(first) AS first, max(last) AS last ${passed} GROUP BY thread`;
    const range = this.database.get(passedRow, sql, thread, last);
    if (!range) return;
    this.database.run(`DELETE ${passed}`, thread, last);
    this.database.put('mail', { ...range, thread, kind: 'lost', reason: 'passed', unread: true, quota: WATCHED_QUOTA });
  }

  /** Those that have waited longest for a delivery come first. */
  threadsWithUnread(): Thread[] {
    const sql = `SELECT * FROM threads WHERE id IN (SELECT thread FROM mail INDEXED BY mailUnread WHERE unread) AND +account = ?
      ORDER BY deliveredAt, id`;
    return this.database.all(threadRow, sql, this.owner);
  }

  unread(thread: number, limit: number): Item[] {
    return this.database.all(itemRow, `SELECT * ${UNREAD} ORDER BY id LIMIT ?`, thread, limit);
  }

  countUnread(thread: number): number {
    return this.database.number(`SELECT count(*) ${UNREAD}`, thread);
  }

  /** How many seqs the unread items stand for. */
  countUnreadSeqs(thread: number): number {
    return this.database.number(`SELECT total(last - first + 1) ${UNREAD}`, thread);
  }

  markDelivered(items: Item[]): void {
    this.database.transaction(() => {
      for (const { id, last } of items) {
        // An item that stands for a run may have grown since it was shown, and then its rest stays unread.
        const { changes } = this.database.run(
          'UPDATE mail SET first = ? WHERE id = ? AND last > ?',
          last + 1,
          id,
          last,
        );
        if (changes === 0) this.database.update('mail', id, { unread: false });
      }
      for (const thread of new Set(items.map(({ thread }) => thread)))
        this.database.update('threads', thread, { deliveredAt: Date.now() });
      for (const quota of new Set(items.flatMap(({ quota }) => quota ?? []))) this.#trim(quota);
    });
  }

  #trim(quota: number): void {
    const read = 'FROM mail INDEXED BY mailByQuota WHERE quota = ? AND quota IS NOT NULL AND NOT unread';
    const size = quota <= WATCHED_QUOTA ? SHARED_QUOTA_SIZE : CONVERSATION_QUOTA_SIZE;
    this.database.run(
      `DELETE ${read} AND id <= (SELECT id ${read} ORDER BY id DESC LIMIT 1 OFFSET ?)`,
      quota,
      quota,
      size,
    );
  }

  /** Gives a conversation that we have just joined a quota of its own. */
  leaveSharedQuota(thread: number): void {
    this.database.run(`UPDATE mail SET quota = thread WHERE thread = ? AND quota = ${STRANGERS_QUOTA}`, thread);
  }

  /** Keeps for good what a new contact has sent so far, and returns it. */
  keepFrom(did: string): StoredRecord[] {
    const sql = `UPDATE mail SET quota = NULL WHERE "from" = ? AND quota IS NOT NULL AND id IN (
      SELECT id FROM mail INDEXED BY mailByQuota WHERE quota IS NOT NULL AND NOT unread
      UNION ALL SELECT id FROM mail INDEXED BY mailUnread WHERE unread) RETURNING *`;
    return this.database.all(storedRecordRow, sql, did).sort((a, b) => a.id - b.id);
  }

  /** Nothing in the thread is unread any more. Records after `number` are kept for when the service has lost them. */
  rewind(thread: number, number: number): void {
    this.database.run('UPDATE mail INDEXED BY mailUnread SET unread = 0 WHERE thread = ? AND unread', thread);
    this.database.run(
      `UPDATE mail SET role = 'rewound' WHERE thread = ? AND last > ? AND kind = 'record'`,
      thread,
      number,
    );
    this.#trim(WATCHED_QUOTA);
  }

  /** Forgets a room's mail, and the thread too if no other room is left in it. Returns how many messages that was. */
  removeRoom({ thread, room }: Cursor): number {
    const inRoom = 'FROM mail WHERE thread = ? AND room = ?';
    const isMessage = `kind = 'record' AND ifnull(role, '') NOT IN ('placeholder', 'part', 'control', 'rejected')`;
    const count = this.database.number(`SELECT count(*) ${inRoom} AND ${isMessage}`, thread, room);
    this.database.run(`DELETE ${inRoom}`, thread, room);
    this.database.run(
      'DELETE FROM threads WHERE id = ? AND NOT EXISTS (SELECT 1 FROM cursors WHERE thread = ?)',
      thread,
      thread,
    );
    return count;
  }
}
