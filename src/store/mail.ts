import type { Name } from '../protocol/names.js';
import type { Database } from './database.js';
import { type Item, MailHistory, type NewItem } from './mail-history.js';
import type { Thread } from './places.js';

// Delivered mail that is not a contact's or our own is kept in a pool, which forgets its oldest lines. A conversation
// that we joined with someone who is not a contact has a pool of its own, named by its thread.
export const WATCHED_POOL = 0;
/** Mailboxes, and conversations that we have not answered. */
export const STRANGERS_POOL = -1;
const SHARED_POOL_SIZE = 5000;
const CONVERSATION_POOL_SIZE = 10_000;

/** What unread mail deserves: a mention in other results, also a ring of the bell, or no further ring. */
export const ALERT = { counts: 1, rings: 2, rung: 3 } as const;

/** Unread messages of one sender in one thread. */
export interface Waiting extends Pick<Thread, 'kind' | 'name'> {
  thread: number;
  from: string;
  alert: number;
  count: number;
}

/** What the inbox has fetched, delivered or not. */
export class Mail {
  readonly history: MailHistory;

  constructor(
    private readonly database: Database,
    private readonly account: string,
  ) {
    this.history = new MailHistory(database, account);
  }

  add(thread: number, { isOurs: _, ...item }: NewItem, unread: boolean): void {
    this.database.put('mail', { thread, ...item, unread });
    this.database.run('UPDATE threads SET lastNumber = max(lastNumber, ?) WHERE id = ?', item.last, thread);
  }

  /** Makes an unread item that stands for a run of records stand for a longer one. */
  lengthen({ id, thread, last }: Item): void {
    this.database.update('mail', id, { last });
    this.database.run('UPDATE threads SET lastNumber = max(lastNumber, ?) WHERE id = ?', last, thread);
  }

  latestUnread(thread: number): Item | undefined {
    return this.database.get(
      'SELECT * FROM mail INDEXED BY mailUnread WHERE thread = ? AND unread ORDER BY id DESC LIMIT 1',
      thread,
    );
  }

  waiting(): Waiting[] {
    return this.database.all(
      `SELECT thread, threads.kind, name, "from", alert, count(*) AS count
       FROM mail INDEXED BY mailAlerts CROSS JOIN threads ON thread = threads.id
       WHERE unread AND alert AND account = ? GROUP BY alert, thread, "from"`,
      this.account,
    );
  }

  /** Returns the ids of the items. */
  markRung(groups: Waiting[]): number[] {
    const sql = `UPDATE mail INDEXED BY mailAlerts SET alert = ${ALERT.rung}
      WHERE unread AND alert AND alert = ${ALERT.rings} AND thread = ? AND "from" = ? RETURNING id`;
    return groups.flatMap(({ thread, from }) => this.database.all<Item>(sql, thread, from).map(({ id }) => id));
  }

  ringAgain(ids: number[]): void {
    this.database.transaction(() => {
      for (const id of ids) this.database.update('mail', id, { alert: ALERT.rings });
    });
  }

  countUnreadRecords(thread: number): number {
    const sql = `SELECT count(*) AS count FROM mail INDEXED BY mailUnread WHERE thread = ? AND unread AND kind = 'record'`;
    return this.database.get<{ count: number }>(sql, thread)?.count ?? 0;
  }

  /** The unread messages of contacts. */
  unreadOfContacts(thread: number, limit: number): Item[] {
    const sql = `SELECT * FROM mail INDEXED BY mailUnread WHERE thread = ? AND unread AND pool IS NULL AND alert ORDER BY id LIMIT ?`;
    return this.database.all(sql, thread, limit);
  }

  hasPassed(thread: number): boolean {
    return (
      this.database.get(
        `SELECT id FROM mail INDEXED BY mailUnread WHERE thread = ? AND unread AND detail = 'passed' LIMIT 1`,
        thread,
      ) !== undefined
    );
  }

  /** Puts one item that only names their range in the place of strangers' unread messages up to `last`, but for a filter's matches. */
  passOver(thread: number, last: number): void {
    const passed = `FROM mail INDEXED BY mailUnread WHERE thread = ? AND unread AND last <= ? AND pool IS NOT NULL
      AND alert IS NOT ${ALERT.counts}
      AND (kind IN ('record', 'omitted') OR detail = 'passed')`;
    const range = this.database.get<Partial<Item>>(
      `SELECT min(id) AS id, min(first) AS first, max(last) AS last, min(room) AS room ${passed}`,
      thread,
      last,
    );
    if (!range?.id) return;
    this.database.run(`DELETE ${passed}`, thread, last);
    this.database.put('mail', { ...range, thread, kind: 'lost', detail: 'passed', unread: true, pool: WATCHED_POOL });
  }

  /** Those that have waited longest for a delivery come first. */
  threadsWithUnread(): Thread[] {
    return this.database.all(
      `SELECT * FROM threads WHERE id IN (SELECT thread FROM mail INDEXED BY mailUnread WHERE unread) AND +account = ?
       ORDER BY deliveredAt, id`,
      this.account,
    );
  }

  unread(thread: number, limit: number): Item[] {
    return this.database.all(
      'SELECT * FROM mail INDEXED BY mailUnread WHERE thread = ? AND unread ORDER BY id LIMIT ?',
      thread,
      limit,
    );
  }

  /** How many items are unread, and how many seqs they stand for. */
  backlog(thread: number): { items: number; seqs: number } {
    const sql = `SELECT count(*) AS items, total(last - first + 1) AS seqs
      FROM mail INDEXED BY mailUnread WHERE thread = ? AND unread`;
    return this.database.get(sql, thread) ?? { items: 0, seqs: 0 };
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
      for (const pool of new Set(items.flatMap(({ pool }) => pool ?? []))) this.#trim(pool);
    });
  }

  markUnread(items: Item[]): void {
    this.database.transaction(() => {
      for (const { id, first } of items) this.database.update('mail', id, { unread: true, first });
    });
  }

  #trim(pool: number): void {
    const inPool = 'FROM mail INDEXED BY mailByPool WHERE pool = ? AND pool IS NOT NULL AND NOT unread';
    this.database.run(
      `DELETE ${inPool} AND id <= (SELECT id ${inPool} ORDER BY id DESC LIMIT 1 OFFSET ?)`,
      ...[pool, pool, pool <= WATCHED_POOL ? SHARED_POOL_SIZE : CONVERSATION_POOL_SIZE],
    );
  }

  /** Gives a conversation that we have just joined a pool of its own. */
  leaveSharedPool(thread: number): void {
    this.database.run(`UPDATE mail SET pool = thread WHERE thread = ? AND pool = ${STRANGERS_POOL}`, thread);
  }

  /** Keeps for good what a new contact has sent so far, and returns it. */
  keepFrom(did: string): Item[] {
    return this.database.all(
      `UPDATE mail SET pool = NULL WHERE "from" = ? AND pool IS NOT NULL AND id IN (
         SELECT id FROM mail INDEXED BY mailByPool WHERE pool IS NOT NULL AND NOT unread
         UNION ALL SELECT id FROM mail INDEXED BY mailUnread WHERE unread) RETURNING *`,
      did,
    );
  }

  /** Nothing in the thread is unread any more. Records after `number` are kept for when the service has lost them. */
  rewind(thread: number, number: number): void {
    this.database.run('UPDATE mail INDEXED BY mailUnread SET unread = 0 WHERE thread = ? AND unread', thread);
    this.database.run(
      `UPDATE mail SET detail = 'rewound' WHERE thread = ? AND last > ? AND kind = 'record'`,
      thread,
      number,
    );
    this.#trim(WATCHED_POOL);
  }

  /** Forgets a room's mail, and the thread too if no other room is left in it. Returns how many messages that was. */
  removeRoom(thread: number, room: Name): number {
    const removed = this.database.all<Item>(
      'DELETE FROM mail WHERE thread = ? AND room = ? RETURNING kind, detail',
      thread,
      room,
    );
    this.database.run(
      'DELETE FROM threads WHERE id = ? AND NOT EXISTS (SELECT 1 FROM places WHERE thread = ?)',
      thread,
      thread,
    );
    return removed.filter(
      ({ kind, detail }) => kind === 'record' && !/^(?:placeholder|part|control|rejected)$/.test(detail ?? ''),
    ).length;
  }
}
