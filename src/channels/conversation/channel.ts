import type { AddressBook } from '../../core/address-book.js';
import type { Channel } from '../../mail/channel.js';
import { fromContact, withNames } from '../../mail/channel.js';
import type { Tier } from '../../mail/schedule.js';
import { toPeer } from '../../protocol/address.js';
import type { Did } from '../../protocol/did.js';
import { isDid } from '../../protocol/did.js';
import type { Line } from '../../protocol/line.js';
import { given, ours } from '../../protocol/line.js';
import type { Conversation } from '../../store/conversations.js';
import { backupJobs, restoreConversation } from './backups.js';
import { deliveryJobs } from './deliver.js';
import { recordJobs } from './did-notes.js';
import { fetchConversation } from './fetch.js';
import { closeAbandoned } from './invitations.js';
import { deliveryStateOf, gapNotice } from './ledger.js';
import { contentReader, presenter } from './lines.js';

function tierOf(conversation: Conversation, book: AddressBook): Tier {
  if (book.nameOf(conversation.peer)) return 'contact';
  return conversation.joinedAt ? 'answered' : conversation.spokeAt ? 'stranger' : 'invitation';
}

function deliveryNotices(book: AddressBook, peer: Did): Line[] {
  const rooms = book.account.conversations.withPeer(peer);
  const isUnconfirmed = book.account.entries.countUndelivered(rooms[0]?.thread) > 0;
  return given([
    isUnconfirmed &&
      !book.session.store.people.takesReceipts(peer) &&
      ours`This peer's client sends no receipts, so a message counts as undelivered until it answers.`,
    rooms.some((room) => deliveryStateOf(room).gap) && gapNotice(book.labelOf(toPeer(peer))),
  ]);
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
      notices: deliveryNotices(book, name),
    };
  },
  ringWords(book, { name }) {
    // The user may have removed the contact since its mail was stored.
    const isJoined = () => isDid(name) && book.account.conversations.withPeer(name).some(({ joinedAt }) => joinedAt);
    return fromContact(book, name) ?? (isJoined() ? ours`in your conversations` : undefined);
  },
  afterCheck: closeAbandoned,
  jobs: (book, channels) => [
    ...deliveryJobs(book, (call, vault) => withNames({ call, vault, channels })),
    ...backupJobs(book),
    ...recordJobs(book),
  ],
  restore: restoreConversation,
};
