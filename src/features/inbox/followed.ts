import type { Call } from '../../core/call.js';
import type { Witness } from '../../core/witness.js';
import type { Vault } from '../../outbox/index.js';
import { type Line, ours } from '../../protocol/line.js';
import type { Name } from '../../protocol/names.js';
import type { RoomRecord } from '../../protocol/record.js';
import type { Account } from '../../store/account.js';
import type { Conversation } from '../../store/conversations.js';
import { SHARED_POOL } from '../../store/mail.js';
import type { Place, Thread } from '../../store/places.js';
import { collectConversation, STRANGERS_CAPACITY } from '../conversations/intake.js';
import { takeInvitation } from '../conversations/invitations.js';
import { mailboxesOf } from '../people/mailboxes.js';
import { collect, type Sorted } from '../rooms/collect.js';
import type { NotFetched } from '../rooms/page.js';

export interface InboxContext {
  call: Call;
  witness: Witness;
  account: Account;
  /** Absent while the key is locked, or not needed. */
  vault?: Vault;
}

/** A room that the inbox follows, and how to fetch its news into the store. */
export interface Followed extends Place {
  kind: Thread['kind'];
  label: Line;
  collect(): Promise<NotFetched | undefined>;
}

function placeFor({ call, account }: InboxContext, kind: Thread['kind'], room: Name, seq: number): Place {
  const { places, database } = account;
  return (
    places.find(kind, room) ??
    database.transaction(() => {
      // Until a key is first opened its DID is unknown, and the inbox works without one.
      const anonymous = call.session.store.account(undefined).places.findThread(kind, room);
      if (anonymous && !places.findThread(kind, room)) places.adopt(anonymous);
      return places.find(kind, room) ?? places.add(places.threadFor(kind, room), room, { seq });
    })
  );
}

function followRoom(context: InboxContext, kind: 'mailbox' | 'watch', room: Name, label: Line, seq = 0): Followed {
  const { call, account, witness, vault } = context;
  const { book } = witness;
  const place = placeFor(context, kind, room, seq);
  const sort = (record: RoomRecord): Sorted => {
    const invitation = kind === 'mailbox' && vault && takeInvitation(call.session, vault, book, room, record);
    if (invitation) return invitation;
    if (book.isMuted(record.from)) return 'muted';
    // Strangers' signatures are checked only when a message is shown.
    const contact = book.nameOf(record.from) && witness.toMessage(room, record).contact;
    if (contact === 'me' && kind === 'mailbox') return 'own';
    return { pool: contact ? undefined : SHARED_POOL };
  };
  const intake = { capacity: STRANGERS_CAPACITY, pool: SHARED_POOL, begin: () => ({ thread: place.thread, sort }) };
  return { ...place, kind, label, collect: () => collect(call, account, place, intake) };
}

export function followedMailboxes(context: InboxContext): Followed[] {
  return context.vault
    ? mailboxesOf(context.account).map(({ room, label }) => followRoom(context, 'mailbox', room, label))
    : [];
}

export function followedWatches(context: InboxContext): Followed[] {
  const mailboxes = context.vault ? mailboxesOf(context.account) : [];
  const watches = context.call.session.store.rooms
    .watches()
    .filter(({ room }) => !mailboxes.some((mailbox) => mailbox.room === room));
  return watches.map(({ room, seq }) => followRoom(context, 'watch', room, room, seq));
}

export function followedConversations(
  { call, witness: { book }, vault }: InboxContext,
  conversations: Conversation[],
): Followed[] {
  if (!vault) return [];
  return conversations.map((conversation) => ({
    ...conversation,
    kind: 'conversation',
    label: ours`dm:${book.labelOf(conversation.peer)}`,
    collect: () => collectConversation(call, vault, book, conversation),
  }));
}
