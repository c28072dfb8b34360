import type { Name } from '../protocol/names.js';
import type { RoomRecord } from '../protocol/record.js';
import type { Database } from './database.js';
import type { Thread } from './places.js';

/** Delivered mail that is not a contact's or our own is kept in a pool, which forgets its oldest lines. */
export const SHARED_POOL = 0;
const SHARED_POOL_SIZE = 5000;
/** A conversation that we joined with someone who is not a contact has a pool of its own, named by its thread. */
const CONVERSATION_POOL_SIZE = 10_000;

/** A record, or a run of seqs that stands in for records: lost, or counted and not kept. `detail` says which kind. */
export interface NewItem extends Partial<RoomRecord> {
  room: Name;
  /** Its numbers in the thread. A `change` of the room takes none, so its `last` is `first - 1`. */
  first: number;
  last: number;
  kind: 'record' | 'omitted' | 'lost' | 'change';
  detail?: string;
  /** Absent for mail that is kept for good. */
  pool?: number;
  /** Of a direct message's ciphertext, by which a copy is known. */
  digest?: string;
}

export interface Item extends NewItem {
  id: number;
  thread: number;
}

/** What the inbox has fetched, delivered or not. */
export class Mail {
  constructor(
    private readonly database: Database,
    private readonly account: string,
  ) {}

  add(thread: number, item: NewItem, unread: boolean): void {
    this.database.put('mail', { thread, ...item, unread });
    this.database.run('UPDATE threads SET lastNumber = max(lastNumber, ?) WHERE id = ?', item.last, thread);
  }

  lastNumber(thread: number): number {
    return this.database.get<Thread>('SELECT lastNumber FROM threads WHERE id = ?', thread)?.lastNumber ?? 0;
  }

  /** The earliest line with this ciphertext. */
  withDigest(digest: string): Item | undefined {
    return this.database.get('SELECT * FROM mail WHERE digest = ? ORDER BY id LIMIT 1', digest);
  }

  /** The number of a room's record, if that is among the newest of its thread. */
  numberOf(thread: number, room: Name, seq: number): number | undefined {
    const sql =
      'SELECT last FROM mail INDEXED BY mailInOrder WHERE thread = ? AND last > ? AND room = ? AND seq = ? ORDER BY last DESC';
    return this.database.get<Item>(sql, thread, this.lastNumber(thread) - 50, room, seq)?.last;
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

  after(thread: number, number: number, limit: number): Item[] {
    const sql = `SELECT * FROM mail INDEXED BY mailInOrder WHERE thread = ? AND last > ? AND kind != 'change' ORDER BY last LIMIT ?`;
    return this.database.all(sql, thread, number, limit);
  }

  /** The number just before the newest `count` items. */
  numberBefore(thread: number, count: number): number {
    const sql = `SELECT last FROM mail INDEXED BY mailInOrder WHERE thread = ? AND kind != 'change' ORDER BY last DESC LIMIT 1 OFFSET ?`;
    return this.database.get<Item>(sql, thread, count)?.last ?? 0;
  }

  markDelivered(items: Item[]): void {
    this.database.transaction(() => {
      for (const { id } of items) this.database.update('mail', id, { unread: false });
      for (const thread of new Set(items.map(({ thread }) => thread)))
        this.database.update('threads', thread, { deliveredAt: Date.now() });
      for (const pool of new Set(items.flatMap(({ pool }) => pool ?? []))) this.#trim(pool);
    });
  }

  markUnread(items: Item[]): void {
    this.database.transaction(() => {
      for (const { id } of items) this.database.update('mail', id, { unread: true });
    });
  }

  #trim(pool: number): void {
    const inPool = 'FROM mail INDEXED BY mailByPool WHERE pool = ? AND pool IS NOT NULL AND NOT unread';
    this.database.run(
      `DELETE ${inPool} AND id <= (SELECT id ${inPool} ORDER BY id DESC LIMIT 1 OFFSET ?)`,
      ...[pool, pool, pool === SHARED_POOL ? SHARED_POOL_SIZE : CONVERSATION_POOL_SIZE],
    );
  }

  /** Gives a conversation that we have just joined a pool of its own. */
  leaveSharedPool(thread: number): void {
    this.database.run(`UPDATE mail SET pool = thread WHERE thread = ? AND pool = ${SHARED_POOL}`, thread);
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

  /** Forgets what is unread in a thread, and everything after `number`. */
  rewind(thread: number, number: number): void {
    this.database.run('DELETE FROM mail WHERE thread = ? AND (unread OR last > ?)', thread, number);
  }

  /** Forgets a room's mail, and the thread too if no other room is left in it. */
  removeRoom(thread: number, room: Name): void {
    this.database.run('DELETE FROM mail WHERE thread = ? AND room = ?', thread, room);
    this.database.run(
      'DELETE FROM threads WHERE id = ? AND NOT EXISTS (SELECT 1 FROM places WHERE thread = ?)',
      thread,
      thread,
    );
  }
}
