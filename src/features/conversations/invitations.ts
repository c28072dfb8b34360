import type { AddressBook } from '../../core/address-book.js';
import type { Session } from '../../core/session.js';
import { verifyQuickly } from '../../core/verifier.js';
import type { Vault } from '../../outbox/index.js';
import { type Did, isDid } from '../../protocol/did.js';
import { type Channel, isChannelOf } from '../../protocol/e2e.js';
import { judge, type RoomRecord } from '../../protocol/record.js';
import { DAY_MS, elapsedSince } from '../../protocol/time.js';
import type { Account } from '../../store/account.js';
import type { Conversation } from '../../store/conversations.js';
import { channelOf } from './lines.js';

/** Empty ones beyond the lower number are closed once they have been looked at, so that they cannot keep real ones out. */
const MAX_KEPT_STRANGERS = 2000;
const MAX_EMPTY = 500;
const MAX_UNANSWERED_PER_PEER = 3;
const MAX_CLAIMANTS = 8;
const IDLE_MS = 7 * DAY_MS;

/** Opened by someone who is not a contact, and never answered. */
export const isStrangers = ({ joinedAt, peer }: Conversation, book: AddressBook) => !joinedAt && !book.nameOf(peer);
export const isIdle = ({ activeAt }: Conversation) => elapsedSince(activeAt) > IDLE_MS;

/** Mailboxes are public, so an invitation to a room that we know may be a copy, or the original after its copy. */
function acceptAgain(vault: Vault, known: Conversation, channel: Channel, from: Did): boolean {
  if (!channelOf(vault, known).key.equals(channel.key)) return false;
  if (!known.claimants) return known.peer === from;
  const claimants = new Set([...known.claimants.split(' '), from]);
  if (claimants.size > MAX_CLAIMANTS) return false;
  vault.account.conversations.update(known, { claimants: [...claimants].join(' ') });
  return true;
}

function accept(session: Session, vault: Vault, book: AddressBook, channel: Channel, from: Did): boolean {
  const { conversations } = vault.account;
  const isBound = isChannelOf(channel, [from, vault.did]);
  if (isBound === false) return false;
  const known = conversations.inRoom(channel.room);
  if (known) return acceptAgain(vault, known, channel, from);

  const unanswered = conversations.withPeer(from).filter((other) => !other.joinedAt && !isIdle(other));
  if (unanswered.length >= MAX_UNANSWERED_PER_PEER) return false;
  if (!book.nameOf(from) && conversations.countUnanswered(book.named) >= MAX_KEPT_STRANGERS) return false;
  const { x25519, mailbox } = session.store.people.recordOf(from) ?? {};
  // A conversation that the user closed begins again where it ended.
  const closed = conversations.closed().find(({ room }) => room === channel.room);
  conversations.add(
    from,
    channel.room,
    {
      sealedKey: vault.seal(channel.key),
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
  session: Session,
  vault: Vault,
  book: AddressBook,
  mailbox: string,
  record: RoomRecord,
): 'invitation' | 'refused' | undefined {
  const { from, text } = record;
  const channel = from !== vault.did && vault.openInvitation(text);
  if (!channel || !isDid(from) || judge(mailbox, record, verifyQuickly) !== 'verified') return undefined;
  return accept(session, vault, book, channel, from) ? 'invitation' : 'refused';
}

/** Closes strangers' conversations that stand in the way of others, and returns how many. `wasRead`: just now. */
export function closeAbandoned(
  account: Account,
  book: AddressBook,
  { followed, empty, waiting }: Record<'followed' | 'empty' | 'waiting', Conversation[]>,
  wasRead: (place: number) => boolean,
): number {
  const silent = [...(waiting.length > 0 ? followed : []), ...empty].filter(
    (conversation) => isIdle(conversation) && wasRead(conversation.id),
  );
  const surplus = empty.filter(({ checkedAt }) => checkedAt).slice(0, -MAX_EMPTY);
  const candidates = [...new Set([...silent, ...surplus])].filter((conversation) => isStrangers(conversation, book));
  if (candidates.length === 0) return 0;
  return account.database.transaction(() => {
    const closing = candidates.filter(({ room, activeAt }) => {
      const now = account.conversations.inRoom(room);
      return now?.activeAt === activeAt && account.mail.countUnreadRecords(now.thread) === 0;
    });
    for (const conversation of closing) account.removePlace(conversation);
    return closing.length;
  });
}
