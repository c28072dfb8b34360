import type { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import type { Channel, MailContext } from '../../mail/channel.js';
import { fromContact } from '../../mail/channel.js';
import { fetchInto, storeEcho } from '../../mail/intake.js';
import type { Tier } from '../../mail/schedule.js';
import type { Vault } from '../../outbox/index.js';
import { toPeer } from '../../protocol/address.js';
import { isDid } from '../../protocol/did.js';
import type { NotFetched } from '../../protocol/gaps.js';
import { ours } from '../../protocol/line.js';
import type { Name } from '../../protocol/names.js';
import type { RoomRecord } from '../../protocol/record.js';
import { fetchView } from '../../service/rooms.js';
import type { Conversation } from '../../store/conversations.js';
import { backupJobs, restoreConversation } from './backups.js';
import { conversationIntake } from './intake.js';
import { closeAbandoned, isIdle } from './invitations.js';
import { contentReader, presenter } from './lines.js';
import { fetchEarlierLines, lacksEarlierLines } from './upgrade.js';

/** A page of a deleted room cannot say whether more was written before that. Its head can, in one request instead of two. */
async function isStillIdle(call: Call, conversation: Conversation): Promise<boolean> {
  const { room, seq, generation } = conversation;
  if (!isIdle(conversation) || !generation) return false;
  const view = await fetchView(call, room, { since: Number.MAX_SAFE_INTEGER, limit: 1 });
  return view.lastSeq === seq && view.generation === generation;
}

export async function fetchConversation(
  mail: MailContext,
  vault: Vault,
  conversation: Conversation,
): Promise<NotFetched | undefined> {
  const { call, account, focus } = mail;
  if (lacksEarlierLines(account, conversation.room)) await fetchEarlierLines(mail, vault, conversation);
  if (!focus && (await isStillIdle(call, conversation))) return undefined;
  return fetchInto(call, account, conversation, conversationIntake(mail, vault, conversation));
}

/** Keeps a line that we have just posted, and returns its number in the conversation. With one room, that is its seq. */
export async function storeOwnLine(
  mail: MailContext,
  vault: Vault,
  { room, seq, recent }: { room: Name; seq: number; recent: RoomRecord[] },
): Promise<number> {
  const { account } = mail;
  const conversation = account.conversations.inRoom(room);
  if (!conversation || lacksEarlierLines(account, room)) return seq;
  await storeEcho(account, conversation, recent, conversationIntake(mail, vault, conversation));
  return account.history.numberOf(conversation.thread, room, seq) || seq;
}

function tierOf(conversation: Conversation, book: AddressBook): Tier {
  if (book.nameOf(conversation.peer)) return 'contact';
  return conversation.joinedAt ? 'answered' : conversation.spokeAt ? 'stranger' : 'invitation';
}

export const conversationChannel: Channel = {
  follow(mail) {
    const { account, book, vault, focus } = mail;
    if (!vault || (focus && focus.kind !== 'dm')) return [];
    const isAudible = ({ peer, claimants = peer }: Conversation) =>
      !claimants.split(' ').every((did) => book.isMuted(did));
    return (focus ? account.conversations.withPeer(focus.name) : account.conversations.all().filter(isAudible)).map(
      (conversation) => ({
        ...conversation,
        tier: tierOf(conversation, book),
        label: book.labelOf(toPeer(conversation.peer)),
        fetch: () => fetchConversation(mail, vault, conversation),
      }),
    );
  },
  view({ account, book, witness, vault, focus }, { id, name }) {
    if (!vault || !isDid(name) || (book.isMuted(name) && !focus)) return undefined;
    const [contentOf, isInside] = [contentReader(vault), book.isInside(toPeer(name))];
    const origin = isInside ? 'inside' : account.history.wasInside(id) ? 'former' : 'outside';
    return {
      label: book.labelOf(toPeer(name)),
      isInside,
      contentOf,
      presenter: (select) => presenter(contentOf, witness, select, origin),
    };
  },
  ringWords(book, { name }) {
    // The user may have removed the contact since its mail was stored.
    const isJoined = () => isDid(name) && book.account.conversations.withPeer(name).some(({ joinedAt }) => joinedAt);
    return fromContact(book, name) ?? (isJoined() ? ours`in your conversations` : undefined);
  },
  afterCheck: closeAbandoned,
  jobs: backupJobs,
  restore: restoreConversation,
};
