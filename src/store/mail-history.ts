import type { Name } from '../protocol/names.js';
import type { RoomRecord } from '../protocol/record.js';
import type { Database } from './database.js';
import type { Thread } from './places.js';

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
  /** The same for all parts of one long message. */
  bundle?: string;
  alert?: number;
  /** Not stored. */
  isOurs?: boolean;
}

export interface Item extends NewItem {
  id: number;
  thread: number;
}

/** Looks up stored mail by its number or content, read or not. It changes nothing. */
export class MailHistory {
  constructor(
    private readonly database: Database,
    private readonly account: string,
  ) {}

  /** The newest line of a conversation that either side wrote. */
  latestLine(thread: number): Item | undefined {
    const sql = `SELECT * FROM mail INDEXED BY mailInOrder WHERE thread = ? AND kind = 'record' AND detail IN ('own', 'peer') ORDER BY last DESC LIMIT 1`;
    return this.database.get(sql, thread);
  }

  lastId(): number {
    return this.database.get<Item>('SELECT max(id) AS id FROM mail')?.id ?? 0;
  }

  peersLinesAfter(id: number, limit: number): (Item & { peer: string })[] {
    const sql = `SELECT mail.*, name AS peer FROM mail CROSS JOIN threads ON thread = threads.id
      WHERE mail.id > ? AND account = ? AND mail.kind = 'record' AND detail = 'peer' ORDER BY mail.id LIMIT ?`;
    return this.database.all(sql, id, this.account, limit);
  }

  recordsIn(thread: number, from: number, to: number): RoomRecord[] {
    const sql = `SELECT seq, ts, "from", text, nonce, sig FROM mail INDEXED BY mailInOrder
      WHERE thread = ? AND last BETWEEN ? AND ? AND kind = 'record' AND NOT unread AND detail = 'rewound' ORDER BY last`;
    return this.database.all(sql, thread, from, to);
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

  after(thread: number, number: number, limit: number): Item[] {
    const sql = `SELECT * FROM mail INDEXED BY mailInOrder WHERE thread = ? AND last > ? AND kind != 'change' ORDER BY last LIMIT ?`;
    return this.database.all(sql, thread, number, limit);
  }

  /** Newest first. */
  newestAfter(thread: number, number: number, limit: number): Item[] {
    const sql = `SELECT * FROM mail INDEXED BY mailInOrder WHERE thread = ? AND last > ? AND kind != 'change' ORDER BY last DESC LIMIT ?`;
    return this.database.all(sql, thread, number, limit);
  }

  /** The parts before this number, newest first. */
  inBundle(thread: number, bundle: string, number: number, limit: number): (Item & RoomRecord)[] {
    const sql =
      'SELECT * FROM mail INDEXED BY mailByBundle WHERE thread = ? AND bundle = ? AND last < ? ORDER BY last DESC LIMIT ?';
    return this.database.all(sql, thread, bundle, number, limit);
  }

  continuesBundle(thread: number, bundle: string, number: number): boolean {
    const sql = 'SELECT id FROM mail INDEXED BY mailByBundle WHERE thread = ? AND bundle = ? AND last > ? LIMIT 1';
    return this.database.get(sql, thread, bundle, number) !== undefined;
  }

  /** A record with this text. Its number is never below its seq. */
  lineWith(thread: number, seq: number, text: string): Item | undefined {
    const sql =
      'SELECT * FROM mail INDEXED BY mailInOrder WHERE thread = ? AND last >= ? AND text = ? ORDER BY last DESC LIMIT 1';
    return this.database.get(sql, thread, seq, text);
  }

  /** The number of the last record before this time. */
  numberAt(thread: number, ts: string): number {
    const sql = 'SELECT last FROM mail INDEXED BY mailInOrder WHERE thread = ? AND ts < ? ORDER BY last DESC LIMIT 1';
    return this.database.get<Item>(sql, thread, ts)?.last ?? 0;
  }

  /** The number just before the newest `count` items, of those that are shown. */
  numberBefore(thread: number, count: number): number {
    const sql = `SELECT last FROM mail INDEXED BY mailInOrder WHERE thread = ? AND kind != 'change'
      AND ifnull(detail, '') NOT IN ('part', 'control', 'rejected') ORDER BY last DESC LIMIT 1 OFFSET ?`;
    return this.database.get<Item>(sql, thread, count)?.last ?? 0;
  }

  lastNumber(thread: number): number {
    return this.database.get<Thread>('SELECT lastNumber FROM threads WHERE id = ?', thread)?.lastNumber ?? 0;
  }
}
