import type { Address } from '../protocol/address.js';
import type { Name } from '../protocol/names.js';
import { OwnedRows } from './owned-rows.js';
import type { Position } from './rooms.js';
import { POSITION } from './rooms.js';
import type { Row } from './row.js';
import { column, nullable, rowOf } from './row.js';

export const THREAD = {
  id: column.number,
  kind: column.oneOf('mailbox', 'conversation', 'watch', 'team'),
  /** The room, the peer's DID, or the team's name. */
  name: column.text,
};
export const threadRow = rowOf(THREAD);

/** One section of the inbox. A watched room or a mailbox is one room, and a conversation is all rooms shared with a peer. */
export type Thread = Row<typeof threadRow>;

const ADDRESS_KINDS = { mailbox: 'room', watch: 'room', conversation: 'dm', team: 'team' } as const;

/** The same for a thread and for the address that it follows. */
export const keyOfThread = ({ kind, name }: Pick<Thread, 'kind' | 'name'>) => `${ADDRESS_KINDS[kind]} ${name}`;
export const keyOfAddress = ({ kind, name }: Address) => `${kind} ${name}`;

export const CURSOR = {
  id: column.number,
  thread: column.number,
  room: column.name,
  ...POSITION,
  /** The room's last seq when it was last read. */
  head: nullable(column.number),
  checkedAt: nullable(column.number),
  movedAt: nullable(column.number),
};
const cursorRow = rowOf(CURSOR);

/** Our position in a room that the inbox follows. Everything up to `seq` has been stored. */
export type Cursor = Row<typeof cursorRow>;

export class Cursors extends OwnedRows {
  findThread(kind: Thread['kind'], name: string): Thread | undefined {
    return this.database.get(
      threadRow,
      'SELECT * FROM threads WHERE account = ? AND kind = ? AND name = ?',
      this.owner,
      kind,
      name,
    );
  }

  thread(id: number): Thread | undefined {
    return this.database.get(threadRow, 'SELECT * FROM threads WHERE id = ?', id);
  }

  threads(): Thread[] {
    return this.database.all(threadRow, 'SELECT * FROM threads WHERE account = ?', this.owner);
  }

  threadAt(address: Address): Thread | undefined {
    // Naming the kinds lets SQLite use its index. A mailbox that is also watched comes first.
    const sql = `SELECT * FROM threads WHERE account = ? AND kind IN ('mailbox', 'watch', 'conversation', 'team') AND name = ? ORDER BY kind`;
    return this.database
      .all(threadRow, sql, this.owner, address.name)
      .find((thread) => keyOfThread(thread) === keyOfAddress(address));
  }

  /** The id of the thread, which is added if it is new. */
  threadFor(kind: Thread['kind'], name: string): number {
    return this.database.transaction(
      () => this.findThread(kind, name)?.id ?? this.database.put('threads', { account: this.owner, kind, name }),
    );
  }

  inThread(thread: number): Cursor[] {
    return this.database.all(cursorRow, 'SELECT * FROM cursors WHERE thread = ? ORDER BY id', thread);
  }

  /** How many seqs are known to wait on the service. */
  behind(thread: number): number {
    return this.inThread(thread).reduce((sum, { seq, head = seq }) => sum + Math.max(0, head - seq), 0);
  }

  /** When the room that has gone unread the longest was last read. 0 if none is followed. */
  oldestCheck(): number {
    return this.database.number(
      'SELECT min(coalesce(checkedAt, movedAt, 1)) FROM threads JOIN cursors ON thread = threads.id WHERE account = ?',
      this.owner,
    );
  }

  /** The cursor of a watched room or a mailbox. */
  find(kind: Thread['kind'], room: Name): Cursor | undefined {
    const thread = this.findThread(kind, room);
    return thread && this.inThread(thread.id)[0];
  }

  findOrAdd(kind: Thread['kind'], room: Name, start: Position): Cursor {
    return (
      this.find(kind, room) ??
      this.database.transaction(() => this.find(kind, room) ?? this.add(this.threadFor(kind, room), room, start))
    );
  }

  get(id: number): Cursor | undefined {
    return this.database.get(cursorRow, 'SELECT * FROM cursors WHERE id = ?', id);
  }

  add(thread: number, room: Name, { seq, generation, mark, ts }: Position): Cursor {
    const cursor = { thread, room, seq, generation, mark, ts, movedAt: Date.now() };
    return { id: this.database.put('cursors', cursor), ...cursor };
  }

  update({ id }: Pick<Cursor, 'id'>, changes: Partial<Cursor>): void {
    this.database.update('cursors', id, changes);
  }

  remove({ id }: Cursor): void {
    this.database.run('DELETE FROM cursors WHERE id = ?', id);
  }

  /** Takes over another account's thread, with its cursor and its mail. */
  adopt({ id }: Thread): void {
    this.database.update('threads', id, { account: this.owner });
  }
}
