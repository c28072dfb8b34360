import type { Conversation, ConversationStore } from '../home/conversations.js';
import type { Cursor, IdentityState, Position } from '../home/state.js';
import type { Identity } from '../protocol/keys.js';
import type { RoomRecord } from '../protocol/record.js';
import { shortSignature } from '../protocol/signature.js';
import type { AddressBook } from './contacts.js';
import { decrypting, labelOf } from './conversation.js';
import { triage } from './invitations.js';
import { firstSighting, toMessage } from './message.js';
import type { Select } from './page-builder.js';
import { searching } from './search.js';
import type { Session } from './session.js';
import type { InboxSection } from './types.js';

const REMEMBERED_SIGNATURES = 100;

/** One place that the inbox reads. */
export interface Source {
  /** A stranger can name a watched room in an invitation, so the room alone is not a key. */
  id: string;
  kind: InboxSection['kind'];
  room: string;
  label: () => string;
  position: Position;
  select: Select;
  seen?: Cursor['seen'];
  conversation?: Conversation;
}

/** The parts of the inbox that need the key. */
export interface Private {
  identity: Identity;
  conversations: ConversationStore;
  mailbox?: string;
}

export interface InboxContext {
  session: Session;
  book: AddressBook;
  state: IdentityState;
  own?: Private;
}

/** What we wrote ourselves is no news. */
function withoutOwn(select: Select): Select {
  return (record) => {
    const message = select(record);
    return typeof message === 'object' && message.contact === 'me' ? 'own' : message;
  };
}

export function roomSources(
  { session, book, state, own }: InboxContext,
  isInvitation: (record: RoomRecord) => boolean,
): Source[] {
  // Until a key is first opened its DID is unknown, and the cursors are kept without one.
  const cursors = [state, session.stateOf(undefined)].flatMap(({ cursors }) => cursors.read().rooms);
  const source = (kind: Source['kind'], room: string, start: Cursor): Source => {
    const { room: _, seen = [], ...position } = cursors.find((cursor) => cursor.room === room) ?? start;
    for (const sighting of seen) firstSighting(session, ...sighting);
    const select = searching(book, {}, (record) => {
      const message = toMessage(session, book, room, record);
      if (message.contact) seen.push([shortSignature(record.sig), record.seq]);
      return message;
    });
    const selectMail = withoutOwn((record) => (isInvitation(record) ? 'invitation' : select(record)));
    return {
      id: room,
      kind,
      room,
      label: () => room,
      position,
      seen,
      select: kind === 'watch' ? select : selectMail,
    };
  };
  const watches = session.state.watches.read().rooms.filter(({ room }) => room !== own?.mailbox);
  return [
    ...(own?.mailbox ? [source('mailbox', own.mailbox, { room: own.mailbox, seq: 0 })] : []),
    ...watches.map((watched) => source('watch', watched.room, watched)),
  ];
}

/** The stored conversations: those to read, and those that wait. */
export function conversationSources({ session, book, own }: InboxContext): {
  sources: Source[];
  waiting: Conversation[];
} {
  const all = own?.conversations.read() ?? [];
  const { read, waiting } = triage(all, book);
  const sources = read.map(
    (conversation): Source => ({
      id: `dm:${conversation.room}`,
      kind: 'conversation',
      room: conversation.room,
      label: () => labelOf(conversation, all, book),
      position: conversation.cursor,
      select: withoutOwn(decrypting(session, book, conversation)),
      conversation,
    }),
  );
  return { sources, waiting };
}

export async function saveCursors({ state, own }: InboxContext, moved: [Source, Position][]): Promise<void> {
  const rooms = moved
    .filter(([source]) => !source.conversation)
    .map(([{ room, seen }, position]) => ({ room, ...position, seen: seen?.slice(-REMEMBERED_SIGNATURES) }));
  if (rooms.length > 0) {
    await state.cursors.update((cursors) => {
      cursors.rooms = [...cursors.rooms.filter((old) => !rooms.some(({ room }) => room === old.room)), ...rooms];
    });
  }
  if (rooms.length === moved.length) return;
  await own?.conversations.update((all) => {
    for (const [{ conversation }, position] of moved) {
      const stored = all.find(({ room }) => room === conversation?.room);
      if (!stored || !conversation) continue;
      const { peer, claimants, latest, activeAt } = conversation;
      Object.assign(stored, { cursor: position, peer, claimants, latest, activeAt });
    }
  });
}
