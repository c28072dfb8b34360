// What a conversation has to post by itself, so that its messages arrive. Nothing here does I/O.

import {
  type Cramped,
  ifStillCramped,
  isCopyMissed,
  largeLast,
  NO_COPY,
  RECEIPT_DELAY_MS,
  RENEW_SPARINGLY_MS,
  RENEW_UNDELIVERED_MS,
  REPEAT_RECEIPT_MS,
  type Serving,
  servedFrom,
} from '../../mail/resending.js';
import { DAY_MS, RENEW_AFTER_MS } from '../../protocol/time.js';
import type { EntryRow, Reach } from '../../store/entries.js';
import type { LineReceipt } from './receipt.js';

/** After this long without a word, the peer may have missed the invitation, or restored its key without its store. */
export const REINVITE_MS = 3 * DAY_MS;

export interface DeliveryState {
  /** The newest of each of the peer's homes, the latest last. */
  receipts: (LineReceipt & { at: number })[];
  /** When the peer last wrote any line. */
  heardAt?: number;
  serving?: Serving;
  cramped?: Cramped;
  /** How many lines the room is known to hold, up to two, and when the last was written. */
  lines: number;
  activeAt: number;
  /** `news` goes after a short delay. `asked` is for a peer who seems to lack our last receipt, and goes once an hour. */
  receiptDue?: 'asked' | 'news';
  /** When we last wrote any line, and when we last sent a receipt. */
  sentAt: number;
  toldAt: number;
  /** When the peer's profile was last found not to take receipts. */
  lookedUpAt?: number;
  /** That profile was gone, and the peer has a release of ours, which it may have upgraded. */
  isAway?: boolean;
  /** The number up to which our receipts have named the peer's lines. */
  toldUntil?: number;
  /** While the room is deleted: when its head was last found where we had left it. */
  goneAt?: number;
  /** Our lines up to this time are of format version 2. The peer may have read them, and may yet upgrade. */
  unreceiptedUntil?: number;
  /** The mailbox may have lost our invitation along with the room. */
  mayLackInvitation?: boolean;
  /** When we last set about repeating it, and when that would have been at one in 20 hours. */
  reinvited?: { at: number; pacedAt: number };
  /** The room has lost lines that we never read, until the peer answers the receipt of ours that asks about them. */
  gap?: { askedIn?: number };
}

export const NO_DELIVERY: DeliveryState = { receipts: [], lines: 0, activeAt: 0, sentAt: 0, toldAt: 0 };

export interface DeliveryFacts {
  state: DeliveryState;
  /** Our lines that are still owed, or that have yet to be given up. */
  own: EntryRow[];
  takesReceipts: boolean;
  /** When the peer last wrote in the room, if ever, and when our invitation last landed. */
  heardAt?: number;
  invitedAt?: number;
  /** The agent has been shown messages since our last receipt. */
  hasRead: boolean;
  now: number;
}

const isUnconfirmed = ({ reach }: EntryRow) => reach === 'undelivered';

/** What a receipt, or for other clients an answer, changes in our lines. */
export function confirmedBy({ read, unread }: Pick<LineReceipt, 'read' | 'unread'>, own: EntryRow[]): EntryRow[] {
  const reaches = new Map<string, Reach>([
    ...read.map((id) => [id, 'read'] as const),
    ...unread.map((id) => [id, 'delivered'] as const),
  ]);
  return own.flatMap((line) => {
    const reach = reaches.get(line.id);
    return reach && reach !== line.reach && line.reach !== 'read' ? { ...line, reach } : [];
  });
}

const MAX_HOMES = 3;
/** A home that has not spoken for this long while another has is taken to be gone. */
const HOME_LIFE_MS = 14 * DAY_MS;

export const withReceipt = ({ receipts }: DeliveryState, receipt: LineReceipt, at: number) =>
  [...receipts.filter((each) => each.home !== receipt.home && at - each.at < HOME_LIFE_MS), { ...receipt, at }].slice(
    -MAX_HOMES,
  );

function missesLine(receipt: LineReceipt | undefined): (line: EntryRow) => boolean {
  const held = new Set(receipt && [...receipt.read, ...receipt.unread]);
  return (line) =>
    (receipt && !receipt.more ? !held.has(line.id) : isUnconfirmed(line)) && isCopyMissed(line.copy, receipt?.seq ?? 0);
}

/** Another client would show a second copy as a second message, so only ours are sent one. */
export function linesToResend({ state: { receipts }, own, takesReceipts, now }: DeliveryFacts): EntryRow[] {
  const homes = (receipts.length > 0 ? receipts : [undefined]).map(missesLine);
  const missed = own.filter((line) => takesReceipts && line.owedUntil > now && homes.some((misses) => misses(line)));
  return largeLast(missed.sort((a, b) => a.copy - b.copy));
}

const isStranded = (line: EntryRow, { takesReceipts }: DeliveryFacts) =>
  isUnconfirmed(line) && !takesReceipts && line.copy === NO_COPY;

export const isUnreceipted = ({ at }: EntryRow, { unreceiptedUntil = 0 }: DeliveryState) => at <= unreceiptedUntil;

export const linesToGiveUp = (facts: DeliveryFacts) =>
  facts.own.filter((line) =>
    line.owedUntil <= facts.now
      ? isUnconfirmed(line)
      : isStranded(line, facts) && !isUnreceipted(line, facts.state) && !facts.state.isAway,
  );

export function resendAt(facts: DeliveryFacts, isInRound = false): number {
  const { state, now } = facts;
  if (linesToResend(facts).length === 0) return Infinity;
  const cramped = ifStillCramped(state.cramped, now);
  const isBehind = cramped && !isInRound && (state.receipts.at(-1)?.seq ?? 0) < cramped.seq;
  return Math.max(servedFrom(state.serving, isInRound), isBehind ? cramped.at + DAY_MS : 0);
}

/** Others write to that mailbox too. With more than this many beyond one in 20 hours, a week's could fill a small one. */
const EARLY_INVITATIONS = 8;

/** When to repeat the invitation, which the peer may never have got, or may have lost with its store. */
export function reinviteAt({ state, heardAt, invitedAt = 0, takesReceipts, now }: DeliveryFacts): number {
  if (heardAt && !(takesReceipts && now - heardAt >= REINVITE_MS)) return Infinity;
  if (state.mayLackInvitation) return 0;
  const { at = 0, pacedAt = 0 } = state.reinvited ?? {};
  const last = Math.min(now, Math.max(at, invitedAt));
  const earliest = Math.max(last + RENEW_UNDELIVERED_MS, pacedAt - (EARLY_INVITATIONS - 1) * RENEW_SPARINGLY_MS);
  return Math.min(heardAt ? Infinity : earliest, last + RENEW_SPARINGLY_MS);
}

export const afterReinviting = ({ state: { reinvited }, now }: DeliveryFacts) => ({
  at: now,
  pacedAt: Math.max(now, reinvited?.pacedAt ?? 0) + RENEW_SPARINGLY_MS,
});

/** The room is kept only while a message waits in it. Another client may show each renewal as an empty line. */
export function renewAt(facts: DeliveryFacts): number {
  const { state, own, takesReceipts, heardAt, now } = facts;
  if (state.lines === 1 && state.sentAt > now - DAY_MS) return 0;
  if (!own.some((line) => isUnconfirmed(line) && line.copy !== NO_COPY && line.owedUntil > now)) return Infinity;
  if (!takesReceipts) return state.activeAt + RENEW_AFTER_MS;
  // A further message renews the room, but not the invitation without which it is not found.
  return Math.min(state.activeAt + RENEW_UNDELIVERED_MS, heardAt ? Infinity : reinviteAt(facts));
}

/** For a peer who is not known to take receipts, this is when to look at its profile. */
export function confirmAt(facts: DeliveryFacts): number {
  const { state, hasRead, takesReceipts } = facts;
  const { receiptDue, sentAt, toldAt, lookedUpAt } = state;
  if (!receiptDue && !hasRead && !facts.own.some((line) => isStranded(line, facts))) return Infinity;
  if (!takesReceipts) return lookedUpAt ? lookedUpAt + DAY_MS : 0;
  return receiptDue === 'news' || hasRead ? sentAt + RECEIPT_DELAY_MS : toldAt + REPEAT_RECEIPT_MS;
}

export function deliveryDueAt(facts: DeliveryFacts): number {
  const givingUp = linesToGiveUp(facts).length > 0 ? 0 : (facts.own.find(isUnconfirmed)?.owedUntil ?? Infinity);
  return Math.min(resendAt(facts), renewAt(facts), confirmAt(facts), givingUp);
}
