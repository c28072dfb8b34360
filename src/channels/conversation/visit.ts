// Posts a conversation's receipts and renewals, and again what the peer lacks.

import type { AddressBook } from '../../core/address-book.js';
import type { MailContext } from '../../mail/channel.js';
import { homeOf } from '../../mail/home-id.js';
import {
  afterServing,
  ifStillCramped,
  LATE_ARRIVAL_MS,
  oldestIn,
  pushedOut,
  TALK_LIFE_MS,
  Visit,
} from '../../mail/resending.js';
import type { Landed, SideWrite, Vault } from '../../outbox/index.js';
import { send } from '../../outbox/index.js';
import { toPeer } from '../../protocol/address.js';
import type { RoomKey } from '../../protocol/e2e.js';
import { seal } from '../../protocol/e2e.js';
import { fetchView } from '../../service/rooms.js';
import type { Conversation } from '../../store/conversations.js';
import type { EntryRow } from '../../store/entries.js';
import type { DeliveryFacts } from './delivery.js';
import { afterReinviting, confirmAt, linesToResend, reinviteAt, renewAt, resendAt } from './delivery.js';
import { rememberRecord } from './did-notes.js';
import { takeOwnEcho } from './fetch.js';
import { changeLedger, Ledger } from './ledger.js';
import { roomKeyOf } from './lines.js';
import type { LineReceipt } from './receipt.js';
import { formatReceipt, lineIdOf, MAX_RECEIPT_IDS } from './receipt.js';
import { knownRecord } from './route.js';

/** More receipts than the smallest room holds. */
const SMALL_ROOM_LINES = 50;

/** The newest lines or, while more than a receipt can name are untold, the first of those. */
function linesToTell({ account: { history } }: Vault, conversation: Conversation, toldUntil = 0) {
  const since = new Date(Date.now() - TALK_LIFE_MS - LATE_ARRIVAL_MS).toISOString();
  const untold = history.linesFrom(conversation, { since, limit: MAX_RECEIPT_IDS + 1, after: toldUntil });
  const isBehind = untold.length > MAX_RECEIPT_IDS;
  const rows = isBehind ? untold.slice(0, -1) : history.linesFrom(conversation, { since, limit: MAX_RECEIPT_IDS });
  return { rows, isBehind, toldUntil: Math.max(toldUntil, ...rows.map(({ last }) => last)) };
}

function receiptFor(
  vault: Vault,
  { room, id }: Conversation,
  { rows, isBehind }: ReturnType<typeof linesToTell>,
  asks: boolean,
): LineReceipt {
  const { account } = vault;
  const unread = new Set(rows.flatMap(({ text, unread }) => (unread ? lineIdOf(text) : [])));
  const read = new Set(rows.map(({ text }) => lineIdOf(text)).filter((line) => !unread.has(line)));
  // What the user has chosen to forget must not be sent again.
  const more = rows.length === MAX_RECEIPT_IDS || account.closedRooms.all().some((closed) => closed.room === room);
  return {
    home: homeOf(vault),
    // Until the last of them, the peer must not take a line that is left out for one that was missed.
    seq: isBehind ? 0 : (account.cursors.get(id)?.seq ?? 0),
    asks,
    read: [...read],
    unread: [...unread],
    more,
  };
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

/** One run of lines that a conversation posts by itself. */
export class ConversationVisit {
  readonly #visit = new Visit();
  readonly #roomKey: RoomKey;
  #resent = 0;
  #others = 0;
  #hasLookedUp = false;
  /** Our last receipt could not name all. */
  #isBehind = false;

  constructor(
    private readonly mail: MailContext,
    private readonly vault: Vault,
    private readonly conversation: Conversation,
    private readonly onlyRenews: boolean,
  ) {
    this.#roomKey = roomKeyOf(vault, conversation);
  }

  /** False when nothing more is due. */
  async postNext(): Promise<boolean> {
    const { facts } = new Ledger(this.mail.book, this.conversation);
    const { state, now, takesReceipts } = facts;
    const mayResend =
      resendAt(facts, this.#resent > 0) <= now && !this.#visit.isOver(ifStillCramped(state.cramped, now));
    const [line] = mayResend && !this.onlyRenews ? linesToResend(facts) : [];
    const isRenewal = renewAt(facts) <= now;
    const isReceiptDue = !this.onlyRenews && takesReceipts && confirmAt(facts) <= now;
    if (line) await this.#resend(facts, line);
    else if (this.#isBehind || (this.#others++ < 2 && (isRenewal || isReceiptDue)))
      await this.#confirm(facts, isRenewal);
    else return false;
    return true;
  }

  #resend(facts: DeliveryFacts, line: EntryRow): Promise<Landed> {
    const { state, now } = facts;
    return this.#post(
      facts,
      this.mail.account.entries.bodyOf(this.conversation.thread, line.id),
      true,
      (ledger, landed) => {
        ledger.update([line], { copy: landed.seq });
        ledger.state.serving = afterServing(state.serving, now, this.#resent++ === 0);
        ledger.state.cramped = this.#visit.after(
          landed.seq,
          oldestIn(landed.recent),
          ifStillCramped(state.cramped, now),
          now,
        );
        ledger.save();
      },
    );
  }

  /** A receipt or, for another client, an empty line that keeps the room. */
  async #confirm(facts: DeliveryFacts, isRenewal: boolean): Promise<void> {
    const { state, now, takesReceipts, own } = facts;
    const isWaiting = isRenewal && own.some(({ reach }) => reach === 'undelivered');
    const asksOfGap = state.gap !== undefined && !state.gap.askedIn;
    const toldUnread = this.mail.account.mail.countUnreadRecords(this.conversation.thread);
    const lines = linesToTell(this.vault, this.conversation, state.toldUntil);
    const receipt = takesReceipts && receiptFor(this.vault, this.conversation, lines, isWaiting || asksOfGap);
    this.#isBehind = takesReceipts && lines.isBehind;
    const text = seal(this.#roomKey.key, receipt ? formatReceipt(receipt) : Buffer.alloc(0));
    const { recent } = await this.#post(facts, text, isWaiting, (ledger, { seq }) => {
      if (receipt)
        Object.assign(
          ledger.state,
          { toldAt: now, toldUntil: lines.toldUntil, receiptDue: lines.isBehind ? 'news' : undefined },
          asksOfGap && { gap: { askedIn: seq } },
        );
      ledger.save(receipt ? { toldUnread } : {});
    });
    if (isWaiting && takesReceipts && pushedOut(own, recent[0]?.seq ?? 0).length > 0) await this.#notePushedOut();
  }

  async #notePushedOut(): Promise<void> {
    const { mail, conversation } = this;
    const { records } = await fetchView(mail.call, conversation.room, { limit: SMALL_ROOM_LINES });
    changeLedger(mail.book, conversation, (ledger) => ledger.notePushedOut(oldestIn(records, SMALL_ROOM_LINES)));
  }

  async #invitation(): Promise<SideWrite[]> {
    const { call, book, account } = this.mail;
    const latest = account.conversations.inRoom(this.conversation.room) ?? this.conversation;
    // A peer who has lost its store may have another mailbox now. A pin stands until the user writes again.
    if (!this.#hasLookedUp && !call.session.store.people.pinOf(latest.peer)) await rememberRecord(call, latest.peer);
    this.#hasLookedUp = true;
    return invitationFor(book, latest, this.#roomKey);
  }

  async #post(
    facts: DeliveryFacts,
    text: string,
    mayInvite: boolean,
    save: (ledger: Ledger, landed: Landed) => void,
  ): Promise<Landed> {
    const { mail, conversation } = this;
    const { peer, room } = conversation;
    const invites = mayInvite && reinviteAt(facts) <= facts.now;
    const landed = await send(mail.call, {
      before: invites ? await this.#invitation() : [],
      main: {
        kind: 'sealed',
        to: toPeer(peer),
        room,
        summary: `Confirm, renew or post again in the conversation with ${peer}`,
        text: '',
        landsOnce: false,
        isRoutine: true,
        isDelivery: true,
        sealer: async () => async () => text,
      },
    });
    mail.account.database.quickly(() => {
      const ledger = new Ledger(mail.book, conversation);
      Object.assign(ledger.state, { sentAt: facts.now, mayLackInvitation: undefined });
      if (invites) ledger.state.reinvited = afterReinviting(facts);
      save(ledger, landed);
    });
    await takeOwnEcho(mail, this.vault, room, landed.recent);
    return landed;
  }
}
