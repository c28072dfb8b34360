// Posts a conversation's receipts and renewals, and again what the peer lacks.

import type { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import { isPaused } from '../../home/pause.js';
import type { MailContext } from '../../mail/channel.js';
import { homeOf } from '../../mail/home-id.js';
import type { Job } from '../../mail/jobs.js';
import { postWhileDue } from '../../mail/post-while-due.js';
import {
  afterServing,
  ifStillCramped,
  oldestIn,
  RENEW_UNDELIVERED_MS,
  TALK_LIFE_MS,
  Visit,
} from '../../mail/resending.js';
import type { SideWrite, Vault } from '../../outbox/index.js';
import { openVault, send } from '../../outbox/index.js';
import { toPeer } from '../../protocol/address.js';
import type { RoomKey } from '../../protocol/e2e.js';
import { seal } from '../../protocol/e2e.js';
import { ours, plural, timeLine } from '../../protocol/line.js';
import { DAY_MS, elapsedSince, HOUR_MS, MINUTE_MS } from '../../protocol/time.js';
import type { Conversation } from '../../store/conversations.js';
import type { DeliveryFacts } from './delivery.js';
import { confirmAt, deliveryDueAt, linesToGiveUp, linesToResend, renewAt, resendAt } from './delivery.js';
import { rememberRecord } from './did-notes.js';
import { fetchConversation, takeOwnEcho } from './fetch.js';
import { changeLedger, Ledger } from './ledger.js';
import { roomKeyOf } from './lines.js';
import type { LineReceipt } from './receipt.js';
import { formatReceipt, lineIdOf, MAX_RECEIPT_IDS } from './receipt.js';
import { knownRecord, REINVITE_MS } from './route.js';

function receiptFor(vault: Vault, { thread, room, peer, id }: Conversation, asks: boolean): LineReceipt {
  const { account } = vault;
  const since = new Date(Date.now() - TALK_LIFE_MS - DAY_MS).toISOString();
  const rows = account.history.latestFrom(thread, room, peer, since, MAX_RECEIPT_IDS);
  const unread = new Set(rows.flatMap(({ text, unread }) => (unread ? lineIdOf(text) : [])));
  const read = new Set(rows.map(({ text }) => lineIdOf(text)).filter((line) => !unread.has(line)));
  // What the user has chosen to forget must not be sent again.
  const more = rows.length === MAX_RECEIPT_IDS || account.closedRooms.all().some((closed) => closed.room === room);
  return {
    home: homeOf(vault),
    seq: account.cursors.get(id)?.seq ?? 0,
    asks,
    read: [...read],
    unread: [...unread],
    more,
  };
}

/** The peer may never have got it, or may have lost its store since. */
function isInvitationDue(conversation: Conversation, { state, takesReceipts }: DeliveryFacts): boolean {
  const heardAt = state.heardAt ?? conversation.heardAt;
  const mayLackRoom = !heardAt || (takesReceipts && elapsedSince(heardAt) >= REINVITE_MS);
  return mayLackRoom && (state.mayLackInvitation || elapsedSince(conversation.invitedAt) >= RENEW_UNDELIVERED_MS);
}

function invitationFor({ session }: AddressBook, conversation: Conversation, roomKey: RoomKey): SideWrite[] {
  const { peer, peerKey } = conversation;
  const record = knownRecord(session, peer);
  if (!record || record.x25519 !== (peerKey ?? record.x25519)) return [];
  return [
    {
      write: { kind: 'invitation', peer, roomKey, to: record },
      onLanded: () =>
        session.account.conversations.update(conversation, { invitedAt: Date.now(), peerMailbox: record.mailbox }),
    },
  ];
}

function giveUp(book: AddressBook, conversation: Conversation, ledger: Ledger): void {
  const { facts } = ledger;
  // Nothing more is written in a room whose key the peer no longer has.
  const lines = conversation.retiredAt
    ? facts.own.filter(({ reach }) => reach === 'undelivered')
    : linesToGiveUp(facts);
  const [first] = lines;
  if (!first) return;
  ledger.update(lines, { isGivenUp: true });
  const cause = conversation.retiredAt
    ? ours`The peer now has another key`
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
  await rememberRecord(call, conversation.peer);
  if (!call.session.store.people.takesReceipts(conversation.peer))
    changeLedger(
      book,
      conversation,
      ({ state }) => void Object.assign(state, { lookedUpAt: Date.now(), receiptDue: undefined }),
    );
}

async function deliver(mail: MailContext, vault: Vault, { room }: Conversation, onlyRenews: boolean): Promise<void> {
  const { call, book, account } = mail;
  const current = () => account.conversations.inRoom(room);
  const conversation = current();
  if (!conversation) return;
  const { peer, thread, retiredAt, checkedAt } = conversation;
  await call.takeTurn(`${account.id} dm ${peer}`);
  if (!onlyRenews && !retiredAt) await learnOfReceipts(call, book, conversation);
  const isStillDue = deliveryDueAt(new Ledger(book, conversation).facts) <= Date.now();
  if (isStillDue && !retiredAt && elapsedSince(checkedAt) > MINUTE_MS)
    await fetchConversation(mail, vault, conversation);
  changeLedger(book, conversation, (ledger) => giveUp(book, conversation, ledger));
  if (retiredAt) return account.conversations.update(conversation, { dueAt: undefined, toldUnread: undefined });

  const [roomKey, visit] = [roomKeyOf(vault, conversation), new Visit()];
  let [resent, others, lookUps] = [0, 0, 0];
  await postWhileDue(call, async () => {
    const { facts } = new Ledger(book, conversation);
    const { state, now, takesReceipts, own } = facts;
    const mayResend =
      !onlyRenews && resendAt(facts, resent > 0) <= now && !visit.isOver(ifStillCramped(state.cramped, now));
    const [line] = mayResend ? linesToResend(facts) : [];
    const isRenewal = renewAt(facts) <= now;
    if (!line && (others++ >= 2 || !(isRenewal || (!onlyRenews && takesReceipts && confirmAt(facts) <= now))))
      return false;

    const isWaiting = own.some(({ reach }) => reach === 'undelivered');
    const unread = account.mail.countUnreadRecords(thread);
    const receipt = !line && takesReceipts && receiptFor(vault, conversation, isRenewal && isWaiting);
    const text = line
      ? account.entries.bodyOf(thread, line.id)
      : seal(roomKey.key, receipt ? formatReceipt(receipt) : Buffer.alloc(0));
    const summary = `Confirm, renew or post again in the conversation with ${peer}`;
    const latest = current() ?? conversation;
    const mayInvite = (line !== undefined || (isRenewal && isWaiting)) && isInvitationDue(latest, facts);
    // A peer who has lost its store may have another mailbox now. A pin stands until the user writes again.
    if (mayInvite && lookUps++ === 0 && !call.session.store.people.pinOf(peer)) await rememberRecord(call, peer);
    const { seq, recent } = await send(call, {
      before: mayInvite ? invitationFor(book, latest, roomKey) : [],
      main: {
        kind: 'sealed',
        to: toPeer(peer),
        room,
        summary,
        text: '',
        landsOnce: false,
        isRoutine: true,
        isDelivery: true,
        sealer: async () => async () => text,
      },
    });
    account.database.quickly(() => {
      const ledger = new Ledger(book, conversation);
      Object.assign(
        ledger.state,
        { sentAt: now, mayLackInvitation: undefined },
        receipt && { toldAt: now, receiptDue: undefined },
      );
      if (line) {
        ledger.update([line], { copy: seq });
        ledger.state.serving = afterServing(state.serving, now, resent++ === 0);
        ledger.state.cramped = visit.after(seq, oldestIn(recent), ifStillCramped(state.cramped, now), now);
      }
      ledger.save(receipt ? { toldUnread: unread } : {});
    });
    await takeOwnEcho(mail, vault, room, recent);
    return true;
  });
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
