import type { AddressBook } from '../../core/address-book.js';
import { elapsedSince, MINUTE_MS } from '../../protocol/time.js';
import type { Conversation } from '../../store/conversations.js';
import { isStrangers } from '../conversations/invitations.js';

/** Each room that is read costs a request, so strangers get only so many. */
const MAX_READ_STRANGERS = 8;
/** Up to this many conversations, all are read on every check. */
const FEW = 12;
const ALWAYS_READ = 2;
export const LONGEST_DELAY_MS = 30 * MINUTE_MS;

export interface Triage {
  /** Liveliest first. */
  followed: Conversation[];
  /** Strangers' conversations that wait until the user names or answers their peers. */
  waiting: Conversation[];
}

export function triage(all: Conversation[], book: AddressBook): Triage {
  const audible = all.filter(({ peer, claimants = peer }) => !claimants.split(' ').every((did) => book.isMuted(did)));
  const waiting = audible.filter((conversation) => isStrangers(conversation, book)).slice(MAX_READ_STRANGERS);
  const isWaiting = new Set(waiting);
  const followed = audible.filter((conversation) => !isWaiting.has(conversation));
  return { followed: followed.sort((a, b) => elapsedSince(a.activeAt) - elapsedSince(b.activeAt)), waiting };
}

export const isScheduled = (followed: Conversation[]) => followed.length > FEW;

/** Among many conversations, one is read again after a tenth of the time for which it has been silent. */
export function dueNow(followed: Conversation[]): Conversation[] {
  if (!isScheduled(followed)) return followed;
  const isDue = ({ checkedAt, activeAt, seq, head = seq }: Conversation) =>
    head > seq || elapsedSince(checkedAt) >= Math.min(LONGEST_DELAY_MS, elapsedSince(activeAt) / 10);
  const longestUnchecked = followed
    .slice(ALWAYS_READ)
    .filter(isDue)
    .sort((a, b) => (a.checkedAt ?? 0) - (b.checkedAt ?? 0));
  return [...followed.slice(0, ALWAYS_READ), ...longestUnchecked];
}
