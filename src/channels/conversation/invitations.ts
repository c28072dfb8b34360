import type { AddressBook } from '../../core/address-book.js';
import { verifyQuickly } from '../../core/verifier.js';
import type { MailContext } from '../../mail/channel.js';
import type { Vault } from '../../outbox/index.js';
import { type Did, isDid } from '../../protocol/did.js';
import { isRoomOf, type RoomKey } from '../../protocol/e2e.js';
import type { Line } from '../../protocol/line.js';
import { ours } from '../../protocol/line.js';
import { judge, type RoomRecord } from '../../protocol/record.js';
import { elapsedSince, LIFE_MS } from '../../protocol/time.js';
import type { Conversation } from '../../store/conversations.js';
import { roomKeyOf } from './lines.js';

/** Beyond the lower number, empty and silent ones are closed, so that they cannot keep real ones out. */
const MAX_KEPT_STRANGERS = 2000;
const MAX_EMPTY = 500;
const MAX_UNANSWERED_PER_PEER = 3;
const MAX_CLAIMANTS = 8;

/** Opened by someone who is not a contact, and never answered. */
export const isFromStranger = ({ joinedAt, peer }: Conversation, book: AddressBook) => !joinedAt && !book.nameOf(peer);
export const isIdle = ({ activeAt }: Conversation) => elapsedSince(activeAt) > LIFE_MS;

/** Mailboxes are public, so an invitation to a room that we know may be a copy, or the original after its copy. */
function acceptAgain(vault: Vault, known: Conversation, roomKey: RoomKey, from: Did): boolean {
  if (!roomKeyOf(vault, known).key.equals(roomKey.key)) return false;
  if (!known.claimants) return known.peer === from;
  const claimants = new Set([...known.claimants.split(' '), from]);
  if (claimants.size > MAX_CLAIMANTS) return false;
  vault.account.conversations.update(known, { claimants: [...claimants].join(' ') });
  return true;
}

function accept(vault: Vault, book: AddressBook, roomKey: RoomKey, from: Did): boolean {
  const { conversations } = vault.account;
  const isBound = isRoomOf(roomKey, [from, vault.did]);
  if (isBound === false) return false;
  const known = conversations.inRoom(roomKey.room);
  if (known) return acceptAgain(vault, known, roomKey, from);

  const unanswered = conversations.withPeer(from).filter((other) => !other.joinedAt && !isIdle(other));
  if (unanswered.length >= MAX_UNANSWERED_PER_PEER) return false;
  if (!book.nameOf(from) && conversations.countUnanswered(book.named) >= MAX_KEPT_STRANGERS) return false;
  const { x25519, mailbox } = book.session.store.people.recordOf(from) ?? {};
  // A conversation that the user closed begins again where it ended.
  const closed = vault.account.closedRooms.all().find(({ room }) => room === roomKey.room);
  conversations.add(
    from,
    roomKey.room,
    {
      sealedKey: vault.seal(roomKey.key),
      claimants: isBound ? undefined : from,
      activeAt: Date.now(),
      heardAt: Date.now(),
      peerKey: x25519,
      peerMailbox: mailbox,
    },
    { seq: closed?.seq ?? 0 },
  );
  return true;
}

/** Stores the conversation that a mailbox's record invites us to. Undefined unless it is signed and was sealed for us. */
export function takeInvitation(
  vault: Vault,
  book: AddressBook,
  mailbox: string,
  record: RoomRecord,
): 'invitation' | 'refused' | undefined {
  const { from, text } = record;
  const roomKey = from !== vault.did && vault.openInvitation(text);
  if (!roomKey || !isDid(from) || judge(mailbox, record, verifyQuickly) !== 'verified') return undefined;
  return accept(vault, book, roomKey, from) ? 'invitation' : 'refused';
}

/** The strangers' conversations that stand in the way of others. `wasFetched`: just now, so nothing in it is missed. */
export function abandoned(strangers: Conversation[], wasFetched: (cursor: number) => boolean): Conversation[] {
  const empty = strangers.filter(({ spokeAt }) => !spokeAt);
  const silent = (strangers.length > MAX_EMPTY ? strangers : empty).filter(
    (each) => isIdle(each) && wasFetched(each.id),
  );
  return [...new Set([...silent, ...empty.filter(({ checkedAt }) => checkedAt).slice(0, -MAX_EMPTY)])];
}

export function closeAbandoned({ account, book, vault }: MailContext, wasFetched: (cursor: number) => boolean): Line[] {
  const strangers = vault
    ? account.conversations.all().filter((each) => isFromStranger(each, book) && !book.isMuted(each.peer))
    : [];
  const candidates = abandoned(strangers, wasFetched);
  if (candidates.length === 0) return [];
  const closed = account.database.transaction(() => {
    const closing = candidates.filter(({ room, activeAt }) => {
      const now = account.conversations.inRoom(room);
      return now?.activeAt === activeAt && account.mail.countUnreadRecords(now.thread) === 0;
    });
    for (const conversation of closing) account.removeCursor(conversation);
    return closing.length;
  });
  return closed > 0
    ? [ours`Unanswered conversations closed, as silent for a week or empty, to make way for others: ${closed}.`]
    : [];
}
