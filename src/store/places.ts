import type { Name } from '../protocol/names.js';
import type { Database } from './database.js';
import type { Position } from './rooms.js';

/** One section of the inbox. A watched room or a mailbox is one room, and a conversation is all rooms shared with a peer. */
export interface Thread {
  id: number;
  kind: 'mailbox' | 'conversation' | 'watch' | 'team';
  /** The room, the peer's DID, or the team's name. */
  name: string;
  /** The highest number given to its mail. With one room, numbers are that room's seqs. */
  lastNumber: number;
  deliveredAt: number;
}

/** A room that the inbox follows. Everything up to `seq` has been stored. */
export interface Place extends Position {
  id: number;
  thread: number;
  room: Name;
  /** The room's last seq when it was last read. */
  head?: number;
  checkedAt?: number;
  movedAt?: number;
}

export class Places {
  constructor(
    private readonly database: Database,
    private readonly account: string,
  ) {}

  findThread(kind: Thread['kind'], name: string): Thread | undefined {
    return this.database.get(
      'SELECT * FROM threads WHERE account = ? AND kind = ? AND name = ?',
      this.account,
      kind,
      name,
    );
  }

  /** The id of the thread, which is added if it is new. */
  threadFor(kind: Thread['kind'], name: string): number {
    return this.database.transaction(
      () => this.findThread(kind, name)?.id ?? this.database.put('threads', { account: this.account, kind, name }),
    );
  }

  inThread(thread: number): Place[] {
    return this.database.all('SELECT * FROM places WHERE thread = ? ORDER BY id', thread);
  }

  /** How many seqs are known to wait on the service. */
  behind(thread: number): number {
    return this.inThread(thread).reduce((sum, { seq, head = seq }) => sum + Math.max(0, head - seq), 0);
  }

  /** The place of a watched room or a mailbox. */
  find(kind: Thread['kind'], room: Name): Place | undefined {
    const thread = this.findThread(kind, room);
    return thread && this.inThread(thread.id)[0];
  }

  get(id: number): Place | undefined {
    return this.database.get('SELECT * FROM places WHERE id = ?', id);
  }

  add(thread: number, room: Name, { seq, generation, mark, ts }: Position): Place {
    const place = { thread, room, seq, generation, mark, ts, movedAt: Date.now() };
    return { id: this.database.put('places', place), ...place };
  }

  update({ id }: Place, changes: Partial<Place>): void {
    this.database.update('places', id, changes);
  }

  remove({ id }: Place): void {
    this.database.run('DELETE FROM places WHERE id = ?', id);
  }

  /** Takes over another account's thread, with its cursor and its mail. */
  adopt({ id }: Thread): void {
    this.database.update('threads', id, { account: this.account });
  }
}
