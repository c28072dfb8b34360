import type { Did } from '../protocol/did.js';
import type { Name } from '../protocol/names.js';
import type { Database } from './database.js';
import type { Place, Places } from './places.js';
import type { Position } from './rooms.js';

export interface ConversationState {
  /** The room's key, encrypted under the identity's storage key. */
  sealedKey: string;
  /** While it is not proven whose room this is: every DID that sent us its invitation, separated by spaces. */
  claimants?: string;
  /** When it began, or either side last wrote. */
  activeAt: number;
  /** When the peer last wrote in it or invited us to it. */
  heardAt?: number;
  /** When the peer first wrote a line in it. */
  spokeAt?: number;
  /** When we opened it or first answered in it. */
  joinedAt?: number;
  /** When our invitation last went out. */
  invitedAt?: number;
  /** Only for a room that we opened: when its backup on the service was last written, or 0. */
  backedUpAt?: number;
  /** The peer's encryption key when we joined. */
  peerKey?: string;
  /** Where the peer is known to have got our invitation, or had its mailbox when it invited us. */
  peerMailbox?: string;
  /** When the peer was seen with another key, or the room to be someone else's. The room is still read, and no longer written to. */
  retiredAt?: number;
  /** Version 1 kept no messages. It had delivered up to this seq, and those lines have yet to be fetched again. */
  earlierSeq?: number;
  /** What to add to their seqs to get their numbers in the thread. */
  earlierBase?: number;
  /** The peer's highest nonce among them. */
  earlierNonce?: string;
}

/** One encrypted room. A peer can have several. */
export interface Conversation extends Place, ConversationState {
  peer: Did;
}

const FROM = `FROM threads JOIN places ON thread = threads.id JOIN conversations ON place = places.id
  WHERE account = ? AND kind = 'conversation'`;
const SELECT = `SELECT places.*, conversations.*, name AS peer ${FROM}`;

export class Conversations {
  constructor(
    private readonly database: Database,
    private readonly account: string,
    private readonly places: Places,
  ) {}

  /** Oldest first. */
  all(): Conversation[] {
    return this.database.all(`${SELECT} ORDER BY place`, this.account);
  }

  any(): boolean {
    return this.database.get(`SELECT place ${FROM} LIMIT 1`, this.account) !== undefined;
  }

  /** Those that this DID has invited us to, and that are not yet proven to be anyone's. */
  claimedBy(did: Did): Conversation[] {
    return this.database.all(`${SELECT} AND instr(claimants, ?)`, this.account, did);
  }

  withPeer(peer: Did): Conversation[] {
    return this.database.all(`${SELECT} AND name = ? ORDER BY place`, this.account, peer);
  }

  inRoom(room: Name): Conversation | undefined {
    const sql = `SELECT places.*, conversations.*, name AS peer
      FROM places CROSS JOIN threads ON thread = threads.id JOIN conversations ON place = places.id
      WHERE account = ? AND room = ?`;
    return this.database.get(sql, this.account, room);
  }

  /** How many we have not answered, from peers other than these. */
  countUnanswered(exceptFrom: Did[]): number {
    const sql = `SELECT count(*) AS count ${FROM} AND joinedAt IS NULL AND name NOT IN (SELECT value FROM json_each(?))`;
    return this.database.get<{ count: number }>(sql, this.account, JSON.stringify(exceptFrom))?.count ?? 0;
  }

  add(peer: Did, room: Name, state: ConversationState, position: Position = { seq: 0 }): Conversation {
    return this.database.transaction(() => {
      const place = this.places.add(this.places.threadFor('conversation', peer), room, position);
      this.database.put('conversations', { place: place.id, ...state });
      return { ...place, ...state, peer };
    });
  }

  update({ id }: Place, changes: Partial<ConversationState>): void {
    this.database.update('conversations', id, changes);
  }

  isRoomOfOne(room: string): boolean {
    return (
      this.database.get('SELECT place FROM places JOIN conversations ON place = id WHERE room = ?', room) !== undefined
    );
  }

  /** Remembers only that the user closed this room, and how far it had come, so that its history is not fetched again. */
  close({ room, seq, head = 0 }: Place, lastOwnSeq = 0): void {
    this.database.put('closedRooms', { account: this.account, room, seq: Math.max(seq, head, lastOwnSeq) });
  }

  closed(): { room: Name; seq: number }[] {
    return this.database.all('SELECT room, seq FROM closedRooms WHERE account = ?', this.account);
  }

  /** Settles whose room it is. */
  assign(conversation: Conversation, peer: Did): Conversation {
    const thread = this.places.threadFor('conversation', peer);
    this.places.update(conversation, { thread });
    this.update(conversation, { claimants: undefined, retiredAt: undefined });
    return { ...conversation, peer, thread, claimants: undefined, retiredAt: undefined };
  }
}
