import type { AddressBook } from '../../core/address-book.js';
import { elapsedSince, MINUTE_MS } from '../../protocol/time.js';
import type { Conversation } from '../../store/conversations.js';
import { isStrangers } from '../conversations/invitations.js';

/** Each room that is read costs a request, so strangers get only so many. */
const MAX_READ_STRANGERS = 8;
/** Up to this many conversations, all are read on every check. */
export const FEW = 12;
export const LONGEST_DELAY_MS = 30 * MINUTE_MS;

export interface Triage {
  /** Liveliest first. */
  followed: Conversation[];
  /** Strangers' invitations to rooms in which nobody has written yet. They take no place until someone does. */
  empty: Conversation[];
  /** How many more strangers can be followed. */
  vacancies: number;
  /** Strangers' conversations that wait until the user names or answers their peers. */
  waiting: Conversation[];
}

export function triage(all: Conversation[], book: AddressBook): Triage {
  const audible = all.filter(({ peer, claimants = peer }) => !claimants.split(' ').every((did) => book.isMuted(did)));
  const strangers = audible.filter((conversation) => isStrangers(conversation, book));
  const [spoken, empty] = [strangers.filter(({ spokeAt }) => spokeAt), strangers.filter(({ spokeAt }) => !spokeAt)];
  const vacancies = Math.max(0, MAX_READ_STRANGERS - spoken.length);
  const followed = [
    ...audible.filter((conversation) => !isStrangers(conversation, book)),
    ...spoken.slice(0, MAX_READ_STRANGERS),
  ];
  return {
    followed: followed.sort((a, b) => elapsedSince(a.activeAt) - elapsedSince(b.activeAt)),
    empty: vacancies > 0 ? empty : [],
    vacancies,
    waiting: [...spoken.slice(MAX_READ_STRANGERS), ...(vacancies > 0 ? [] : empty)],
  };
}

export interface Timed {
  /** When something last happened there. */
  activeAt: number;
  checkedAt?: number;
  seq: number;
  head?: number;
}

/** A place is read again after a tenth of the time for which it has been silent, within these bounds. */
export function isDue({ checkedAt, activeAt }: Timed, soonestMs = 0, latestMs = LONGEST_DELAY_MS): boolean {
  return elapsedSince(checkedAt) >= Math.max(soonestMs, Math.min(latestMs, elapsedSince(activeAt) / 10));
}

export const isBehind = ({ seq, head = seq }: Timed) => head > seq;

export const longestUncheckedFirst = <T extends Timed>(places: T[]) =>
  places.toSorted((a, b) => (a.checkedAt ?? 0) - (b.checkedAt ?? 0));
