// The background work of a conversation: when it is due, and what it gives up.

import type { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import { isPaused } from '../../home/pause.js';
import type { MailContext } from '../../mail/channel.js';
import type { Job } from '../../mail/jobs.js';
import { postWhileDue } from '../../mail/post-while-due.js';
import type { Vault } from '../../outbox/index.js';
import { openVault } from '../../outbox/index.js';
import { toPeer } from '../../protocol/address.js';
import { isOfOurClient } from '../../protocol/did-note.js';
import { ours, plural, timeLine } from '../../protocol/line.js';
import { elapsedSince, HOUR_MS, MINUTE_MS } from '../../protocol/time.js';
import type { Conversation } from '../../store/conversations.js';
import { confirmAt, deliveryDueAt, isUnreceipted, linesToGiveUp } from './delivery.js';
import { rememberRecord } from './did-notes.js';
import { fetchConversation } from './fetch.js';
import { changeLedger, Ledger } from './ledger.js';
import { ConversationVisit } from './visit.js';

function giveUp(book: AddressBook, conversation: Conversation, ledger: Ledger): void {
  const { facts } = ledger;
  // Nothing more is written in a room whose key the peer no longer has.
  const lines = conversation.retiredAt
    ? facts.own.filter(({ reach }) => reach === 'undelivered')
    : linesToGiveUp(facts);
  const [first] = lines;
  if (!first) return;
  ledger.update(lines, { isGivenUp: true });
  for (const { id } of lines) book.account.entries.endEarly(conversation.thread, id);
  const cause = conversation.retiredAt
    ? ours`The peer now has another key`
    : isUnreceipted(first, facts.state)
      ? ours`That was before the upgrade that brought receipts, so the peer may well have read it`
      : first.owedUntil <= facts.now
        ? ours`30 days have passed`
        : ours`The service has lost the room, and this peer's client takes no second copy`;
  const count = new Set(lines.map(({ subject }) => subject)).size;
  book.account.notices.add([
    ours`Never confirmed: ${plural(count, 'message')} of yours to ${book.labelOf(toPeer(conversation.peer))}, from ${timeLine(first.at)} on. ${cause}. Send again what still matters.`,
  ]);
}

async function learnOfReceipts(call: Call, book: AddressBook, conversation: Conversation): Promise<void> {
  const { facts } = new Ledger(book, conversation);
  if (facts.takesReceipts || confirmAt(facts) > facts.now) return;
  const [{ people }, { peer }] = [call.session.store, conversation];
  const isAway = !(await rememberRecord(call, peer)) && isOfOurClient(people.recordOf(peer));
  if (!people.takesReceipts(peer))
    changeLedger(
      book,
      conversation,
      ({ state }) => void Object.assign(state, { lookedUpAt: Date.now(), isAway, receiptDue: undefined }),
    );
}

/** Brings what is stored up to date, so that nothing is posted that the peer has confirmed meanwhile. */
async function catchUp(
  mail: MailContext,
  vault: Vault,
  conversation: Conversation,
  onlyRenews: boolean,
): Promise<void> {
  const [{ call, book }, { retiredAt, checkedAt }] = [mail, conversation];
  const learn = () => retiredAt || learnOfReceipts(call, book, conversation);
  if (!onlyRenews) await learn();
  const isStillDue = deliveryDueAt(new Ledger(book, conversation).facts) <= Date.now();
  if (isStillDue && !retiredAt && elapsedSince(checkedAt) > MINUTE_MS) {
    await fetchConversation(mail, vault, conversation);
    // Before anything is given up: the peer may have upgraded.
    await learn();
  }
  changeLedger(book, conversation, (ledger) => giveUp(book, conversation, ledger));
}

async function deliver(mail: MailContext, vault: Vault, { room }: Conversation, onlyRenews: boolean): Promise<void> {
  const { call, account } = mail;
  const conversation = account.conversations.inRoom(room);
  if (!conversation) return;
  await call.takeTurn(`${account.id} dm ${conversation.peer}`);
  await catchUp(mail, vault, conversation, onlyRenews);
  if (conversation.retiredAt)
    return account.conversations.update(conversation, { dueAt: undefined, toldUnread: undefined });
  const visit = new ConversationVisit(mail, vault, conversation, onlyRenews);
  await postWhileDue(call, () => visit.postNext());
}

export function deliveryJobs(book: AddressBook, mailOf: (call: Call, vault: Vault) => MailContext): Job[] {
  const { account, session } = book;
  const candidates = account.conversations.withDeliveryDue(Date.now(), book.named);
  const paused = candidates.length > 0 && isPaused(session.settings.home);
  const isDue = ({ dueAt = Infinity, toldUnread = 0, thread }: Conversation) =>
    dueAt <= Date.now() || account.mail.countUnreadRecords(thread) < toldUnread;
  return candidates
    .filter((conversation) => !book.isMuted(conversation.peer) && isDue(conversation))
    .map((conversation) => ({
      name: `${paused ? 'renew' : 'deliver'} ${conversation.room}`,
      ifFailed: ours`The upkeep of ${book.labelOf(toPeer(conversation.peer))} failed`,
      writesTo: [toPeer(conversation.peer)],
      needsKey: true,
      // What a pause holds back stays due, so the job must rest between its runs.
      ...(paused && { isRenewal: true, restMs: HOUR_MS }),
      async run(call) {
        const vault = await openVault(call);
        await deliver(mailOf(call, vault), vault, conversation, paused);
      },
    }));
}
