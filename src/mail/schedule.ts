// Which room to read when. The service allows an address few reads and fewer long polls.

import { DAY_MS, MINUTE_MS } from '../protocol/time.js';

/** `answered`: a conversation that we joined with someone who is no contact. `invitation`: a stranger's, in which nobody has written yet. */
export type Tier = 'mailbox' | 'team' | 'contact' | 'answered' | 'watch' | 'stranger' | 'invitation';

export interface Scheduled {
  tier: Tier;
  /** When something last happened there. */
  activeAt: number;
  checkedAt?: number;
  seq: number;
  head?: number;
}

export const LONGEST_DELAY_MS = 30 * MINUTE_MS;
/** Up to this many conversations, all are read on every check. */
const FEW = 12;
/** So many of the liveliest conversations are read on every check, until they have been silent for a day. */
const ALWAYS_READ = 2;
/** Each room that is read costs a request, so one check takes only so many of strangers'. */
export const STRANGERS_PER_CHECK = 8;
/** A conversation this lively gets a long poll before the mailbox does. */
const LIVELY_MS = 10 * MINUTE_MS;

/** During a wait: the rest after news, and the least and the most time between two reads of a room that has no long poll. */
export type Pace = Record<'afterNews' | 'soonest' | 'latest', number>;
const CONVERSATION_PACE = { afterNews: 250, soonest: 6000, latest: LONGEST_DELAY_MS };
const PACES: Partial<Record<Tier, Pace>> = {
  team: { afterNews: 250, soonest: 2000, latest: 15_000 },
  mailbox: { afterNews: 1000, soonest: 2000, latest: 5000 },
  watch: { afterNews: 2000, soonest: 2000, latest: 15_000 },
};
export const paceOf = ({ tier }: Scheduled) => PACES[tier] ?? CONVERSATION_PACE;

/** Among few conversations, even a quiet one of someone whom we know is read every minute. */
export function paceAmong(rooms: Scheduled[]): (room: Scheduled) => Pace {
  const areFew = rooms.filter(isConversation).length <= FEW;
  return (room) =>
    areFew && isConversation(room) && !isOfStranger(room) ? { ...CONVERSATION_PACE, latest: MINUTE_MS } : paceOf(room);
}

export const isConversation = ({ tier }: Scheduled) => !(tier in PACES);
export const isOfStranger = ({ tier }: Scheduled) => tier === 'stranger' || tier === 'invitation';
const age = (now: number, at = 0) => Math.abs(now - at);
const ofTier = <T extends Scheduled>(rooms: T[], ...tiers: Tier[]) => rooms.filter(({ tier }) => tiers.includes(tier));
export const liveliestFirst = <T extends Scheduled>(rooms: T[], now: number) =>
  rooms.toSorted((a, b) => age(now, a.activeAt) - age(now, b.activeAt));
const longestUncheckedFirst = <T extends Scheduled>(rooms: T[], now: number) =>
  rooms.toSorted((a, b) => age(now, b.checkedAt) - age(now, a.checkedAt));

/** A room is read again after a tenth of the time for which it has been silent, within the bounds. */
export function isDue(
  { checkedAt, activeAt }: Scheduled,
  now: number,
  soonest = 0,
  latest = LONGEST_DELAY_MS,
): boolean {
  return age(now, checkedAt) >= Math.max(soonest, Math.min(latest, age(now, activeAt) / 10));
}

/** How far one check has come. */
export interface Progress<T> {
  wasVisited(room: T): boolean;
  /** It was not followed when the check began, so the mailbox has just invited us to it. */
  isNew(room: T): boolean;
  /** How many more strangers' conversations may be read, and how many more invitations may turn out to hold something. */
  strangers: number;
  invitations: number;
}

/** What a check reads next: `essential` rooms whatever is left of the read budget, and then as many others as it allows. */
export function nextToCheck<T extends Scheduled>(
  rooms: T[],
  progress: Progress<T>,
  now: number,
): Record<'essential' | 'optional', T[]> {
  const known = liveliestFirst(ofTier(rooms, 'contact', 'answered'), now);
  const lively = known.slice(0, ALWAYS_READ).filter(({ activeAt }) => age(now, activeAt) < DAY_MS);
  const essential = new Set([...ofTier(rooms, 'mailbox', 'team'), ...lively, ...known.filter(progress.isNew)]);
  const areFew = rooms.filter(isConversation).length <= FEW;
  const isWanted = (room: T) => areFew || !isConversation(room) || (room.head ?? 0) > room.seq || isDue(room, now);
  const others = longestUncheckedFirst(
    rooms.filter((room) => !progress.wasVisited(room) && !essential.has(room) && isWanted(room)),
    now,
  );
  return {
    essential: [...essential].filter((room) => !progress.wasVisited(room)),
    optional: [
      ...(['contact', 'answered', 'watch'] as const).flatMap((tier) => ofTier(others, tier)),
      ...ofTier(others, 'stranger').slice(0, areFew ? FEW : Math.max(0, progress.strangers)),
      ...ofTier(others, 'invitation').slice(0, areFew ? FEW : Math.max(0, progress.invitations)),
    ],
  };
}

/** The rooms that get a long poll during a wait. */
export function chooseForPolls<T extends Scheduled>(rooms: T[], count: number, now: number): T[] {
  const isLively = ({ activeAt }: Scheduled) => age(now, activeAt) < LIVELY_MS;
  const [teams, conversations] = [ofTier(rooms, 'team'), liveliestFirst(ofTier(rooms, 'contact', 'answered'), now)];
  const strangers = liveliestFirst(ofTier(rooms, 'stranger'), now);
  const ranked = [
    ...[...teams, ...conversations].filter(isLively),
    ...ofTier(rooms, 'mailbox').slice(0, 1),
    ...teams,
    ...strangers.filter(isLively),
    ...ofTier(rooms, 'invitation').filter(isLively).slice(-1),
    ...conversations,
    ...liveliestFirst(ofTier(rooms, 'watch'), now),
    ...strangers,
  ];
  return [...new Set(ranked)].slice(0, count);
}

/** Of the rooms that have no long poll during a wait, the one to read now. Strangers' get what time the others leave. */
export function nextToRead<T extends Scheduled>(rooms: T[], now: number, pace = paceOf): T | undefined {
  const due = longestUncheckedFirst(
    rooms.filter((room) => isDue(room, now, pace(room).soonest, pace(room).latest)),
    now,
  );
  return ofTier(due, 'mailbox')[0] ?? due.find((room) => !isOfStranger(room)) ?? due[0];
}
