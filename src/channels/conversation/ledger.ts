import type { AddressBook } from '../../core/address-book.js';
import { hasLostRoom } from '../../mail/intake.js';
import { afterProgress, NO_COPY, pushedOut, TALK_LIFE_MS } from '../../mail/resending.js';
import { toPeer } from '../../protocol/address.js';
import type { Did } from '../../protocol/did.js';
import type { Line } from '../../protocol/line.js';
import { ours } from '../../protocol/line.js';
import type { Feed } from '../../rooms/feed.js';
import type { Conversation, ConversationState } from '../../store/conversations.js';
import type { Cursor } from '../../store/cursors.js';
import type { EntryRow } from '../../store/entries.js';
import type { DeliveryFacts, DeliveryState } from './delivery.js';
import { confirmedBy, deliveryDueAt, NO_DELIVERY, withReceipt } from './delivery.js';
import type { LineReceipt } from './receipt.js';
import { lineIdOf } from './receipt.js';

export const deliveryStateOf = ({ delivery }: Conversation): DeliveryState =>
  delivery ? JSON.parse(delivery) : { ...NO_DELIVERY };

/** They may have been only receipts, so nothing is called lost. */
export const gapNotice = (label: Line) =>
  ours`The service has dropped lines of ${label} that you had not read. The peer's client posts any message among them again at its next inbox check, if it is under 30 days old and writing is on here.`;

/** One room's delivery state and our own lines in it, as they are stored. It lives for one transaction. */
export class Ledger {
  readonly state: DeliveryState;
  readonly #conversation: Conversation;
  readonly #own: Map<string, EntryRow>;

  constructor(
    private readonly book: AddressBook,
    given: Conversation,
  ) {
    const { conversations, entries } = book.account;
    const conversation = conversations.inRoom(given.room) ?? given;
    const { thread, room } = conversation;
    this.#conversation = conversation;
    this.state = deliveryStateOf(conversation);
    // Also those that were given up, since a late reader may still confirm them.
    const own = entries.owedAfter(thread, Date.now() - TALK_LIFE_MS).filter(({ to }) => to[0] === room);
    this.#own = new Map(own.map((line) => [line.id, line]));
  }

  get #all(): EntryRow[] {
    return [...this.#own.values()];
  }

  get facts(): DeliveryFacts {
    const { peer, thread, toldUnread = 0, heardAt, invitedAt } = this.#conversation;
    return {
      state: this.state,
      own: this.#all.filter(({ isGivenUp }) => !isGivenUp),
      takesReceipts: this.book.session.store.people.takesReceipts(peer),
      heardAt: this.state.heardAt ?? heardAt,
      invitedAt,
      hasRead: toldUnread > 0 && this.book.account.mail.countUnreadRecords(thread) < toldUnread,
      now: Date.now(),
    };
  }

  update(lines: EntryRow[], changes: Partial<EntryRow> = {}): void {
    for (const line of lines.map((each) => ({ ...each, ...changes }))) {
      this.#own.set(line.id, line);
      this.book.account.entries.update(this.#conversation.thread, line);
    }
  }

  /** A message's line that we have posted, or posted again. `copy` is its seq. */
  noteOwn(by: Did, text: string, copy: number, at: number, messageId?: string): void {
    const [{ entries }, { thread, room }, id] = [this.book.account, this.#conversation, lineIdOf(text)];
    const known = this.#own.get(id);
    if (known) this.update([known], { copy });
    if (known || at + TALK_LIFE_MS <= Date.now() || entries.has(thread, id)) return;
    const line: EntryRow = {
      id,
      by,
      stream: 'talk',
      n: 0,
      at,
      owedUntil: at + TALK_LIFE_MS,
      subject: messageId ?? id,
      to: [room],
      copy,
      copyTo: [],
      heldBy: [],
      reach: 'undelivered',
    };
    this.#own.set(id, line);
    entries.add(thread, line, text);
  }

  begin(cursor: Cursor, feed: Feed): void {
    if (feed.start < cursor.seq) this.noteLoss();
    if (hasLostRoom(cursor, feed)) this.noteRoomLost();
  }

  noteRoomLost(): void {
    const { state } = this;
    // Its backup may have gone with it.
    if (state.lines > 0 && this.#conversation.backedUpAt)
      this.book.account.conversations.update(this.#conversation, { backedUpAt: 0 });
    this.update(
      this.#all.filter(({ copy }) => copy !== NO_COPY),
      { copy: NO_COPY },
    );
    Object.assign(state, {
      lines: 0,
      goneAt: Date.now(),
      mayLackInvitation: true,
      receipts: state.receipts.map((receipt) => ({ ...receipt, seq: 0 })),
    });
    if (state.cramped) state.cramped.seq = 0;
    if (state.gap) state.gap = {};
  }

  /** `oldest` is the room's first seq, if that is known. */
  notePushedOut(oldest: number): void {
    const lines = pushedOut(this.facts.own, oldest);
    this.update(lines, { copy: NO_COPY });
    if (lines.length > 0) this.state.serving = afterProgress(this.state.serving);
  }

  /** The peer learns from our receipt what to post again. */
  noteLoss(): void {
    this.state.receiptDue = 'news';
    if (!this.facts.takesReceipts) return;
    this.state.gap = {};
    this.book.account.notices.add([gapNotice(this.book.labelOf(toPeer(this.#conversation.peer)))]);
  }

  noteRecord(time: number): void {
    this.state.lines = Math.min(2, this.state.lines + 1);
    this.state.activeAt = time;
  }

  notePeerLine(kind: 'message' | 'copy' | 'other', seq: number): void {
    const { state } = this;
    state.heardAt = Date.now();
    if (kind === 'copy') state.receiptDue ??= 'asked';
    if (kind !== 'message') return;
    state.receiptDue = 'news';
    const own = this.#all;
    if (!this.facts.takesReceipts)
      this.update(
        confirmedBy(
          { read: [], unread: own.flatMap(({ id, copy }) => (copy !== NO_COPY && copy < seq ? id : [])) },
          own,
        ),
      );
  }

  noteReceipt(receipt: LineReceipt, seq: number): void {
    const { state } = this;
    const confirmed = confirmedBy(receipt, this.#all);
    if (confirmed.some(({ id }) => this.#own.get(id)?.reach === 'undelivered'))
      state.serving = afterProgress(state.serving);
    this.update(confirmed);
    // It was written before its own place in the room, whatever it says.
    state.receipts = withReceipt(state, { ...receipt, seq: Math.min(receipt.seq, seq - 1) }, Date.now());
    if (receipt.asks) state.receiptDue ??= 'asked';
    // The peer posts what we lack before it answers.
    if (receipt.seq >= (state.gap?.askedIn ?? Infinity)) state.gap = undefined;
    this.book.session.store.people.noteTakesReceipts(this.#conversation.peer);
  }

  save(changes: Pick<ConversationState, 'toldUnread'> = {}): void {
    Object.assign(this.#conversation, changes);
    const dueAt = deliveryDueAt(this.facts);
    this.book.account.conversations.update(this.#conversation, {
      ...changes,
      delivery: JSON.stringify(this.state),
      dueAt: dueAt === Infinity ? undefined : dueAt,
    });
  }
}

export function changeLedger(
  book: AddressBook,
  conversation: Conversation,
  change: (ledger: Ledger) => void = () => {},
): void {
  book.account.database.quickly(() => {
    const ledger = new Ledger(book, conversation);
    change(ledger);
    ledger.save();
  });
}
