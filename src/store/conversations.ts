import type { Did } from '../protocol/did.js';
import type { Name } from '../protocol/names.js';
import type { Cursor } from './cursors.js';
import { CURSOR, Cursors } from './cursors.js';
import { OwnedRows } from './owned-rows.js';
import type { Position } from './rooms.js';
import type { Row } from './row.js';
import { column, nullable, rowOf } from './row.js';

const time = nullable(column.number);

const STATE = {
  /** The room's key, encrypted under the identity's storage key. */
  sealedKey: column.text,
  /** While it is not proven whose room this is: every DID that sent us its invitation, separated by spaces. */
  claimants: nullable(column.text),
  /** When it began, or either side last wrote. */
  activeAt: column.number,
  /** When the peer last wrote in it or invited us to it. */
  heardAt: time,
  /** When the peer first wrote a line in it. */
  spokeAt: time,
  /** When we opened it or first answered in it. */
  joinedAt: time,
  /** When our invitation last went out. */
  invitedAt: time,
  /** Only for a room that we opened: when its backup on the service was last written, or 0. */
  backedUpAt: time,
  /** The peer's encryption key when we joined. */
  peerKey: nullable(column.text),
  /** Where the peer is known to have got our invitation, or had its mailbox when it invited us. */
  peerMailbox: nullable(column.text),
  /** When the peer was seen with another key, or the room to be someone else's. The room is still read, and no longer written to. */
  retiredAt: time,
  /** The peer's highest nonce among lines that were delivered and not stored. A new line that is not above it is a replay. */
  deliveredNonce: nullable(column.text),
  /** JSON: the peer's receipt, and what else decides what is posted again. */
  delivery: nullable(column.text),
  /** When it next has something to post by itself, and how many records were unread by our last receipt. */
  dueAt: time,
  toldUnread: nullable(column.number),
};
const conversationRow = rowOf({ ...CURSOR, ...STATE, peer: column.did });

/** One encrypted room. A peer can have several. */
export type Conversation = Row<typeof conversationRow>;
export type ConversationState = Pick<Conversation, keyof typeof STATE>;

const COLUMNS = 'cursors.*, conversations.*, name AS peer';
const FROM = `FROM threads JOIN cursors ON thread = threads.id JOIN conversations ON cursor = cursors.id
  WHERE account = ? AND kind = 'conversation'`;

export class Conversations extends OwnedRows {
  readonly #cursors = new Cursors(this.database, this.owner);

  /** Oldest first. */
  #where(condition: string, ...values: (string | number)[]): Conversation[] {
    return this.database.all(
      conversationRow,
      `SELECT ${COLUMNS} ${FROM} AND ${condition} ORDER BY cursor`,
      this.owner,
      ...values,
    );
  }

  all(): Conversation[] {
    return this.#where('TRUE');
  }

  any(): boolean {
    return this.database.number(`SELECT 1 ${FROM} LIMIT 1`, this.owner) > 0;
  }

  /** Those that this DID has invited us to, and that are not yet proven to be anyone's. */
  claimedBy(did: Did): Conversation[] {
    return this.#where('instr(claimants, ?)', did);
  }

  withPeer(peer: Did): Conversation[] {
    return this.#where('name = ?', peer);
  }

  /** Those that we opened, that the peer has answered, and that were active since this time. */
  worthBackingUp(activeSince: number): Conversation[] {
    return this.#where('backedUpAt IS NOT NULL AND heardAt AND activeAt > ?', activeSince);
  }

  /** Those that may have something to post, of the ones that we have written in or whose peer is `inside`. */
  withDeliveryDue(now: number, inside: Did[]): Conversation[] {
    const mayPost = 'claimants IS NULL AND (joinedAt OR name IN (SELECT value FROM json_each(?)))';
    return this.#where(`(dueAt <= ? OR toldUnread > 0) AND ${mayPost}`, now, JSON.stringify(inside));
  }

  inRoom(room: Name): Conversation | undefined {
    const sql = `SELECT ${COLUMNS} FROM cursors CROSS JOIN threads ON thread = threads.id JOIN conversations ON cursor = cursors.id
      WHERE account = ? AND room = ?`;
    return this.database.get(conversationRow, sql, this.owner, room);
  }

  /** How many we have not answered, from peers other than these. */
  countUnanswered(exceptFrom: Did[]): number {
    const sql = `SELECT count(*) ${FROM} AND joinedAt IS NULL AND name NOT IN (SELECT value FROM json_each(?))`;
    return this.database.number(sql, this.owner, JSON.stringify(exceptFrom));
  }

  add(peer: Did, room: Name, state: ConversationState, position: Position = { seq: 0 }): Conversation {
    return this.database.transaction(() => {
      const cursor = this.#cursors.add(this.#cursors.threadFor('conversation', peer), room, position);
      this.database.put('conversations', { cursor: cursor.id, ...state });
      return { ...cursor, ...state, peer };
    });
  }

  update({ id }: Cursor, changes: Partial<ConversationState>): void {
    this.database.update('conversations', id, changes);
  }

  /** Settles whose room it is. */
  assign(conversation: Conversation, peer: Did): Conversation {
    const thread = this.#cursors.threadFor('conversation', peer);
    this.#cursors.update(conversation, { thread });
    this.update(conversation, { claimants: undefined, retiredAt: undefined });
    return { ...conversation, peer, thread, claimants: undefined, retiredAt: undefined };
  }
}
