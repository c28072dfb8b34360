// When a private line is posted again, in a team and in a conversation alike. docs/team-protocol.md has the rules.

import { DAY_MS, HOUR_MS, LIFE_MS, MINUTE_MS } from '../protocol/time.js';

/** A message is given up this long after it was sent. */
export const TALK_LIFE_MS = 30 * DAY_MS;
/** A room outlasts its last renewal by a week, so a message can still arrive, and be confirmed, this long after that. */
export const LATE_ARRIVAL_MS = LIFE_MS + DAY_MS;
/** How long after our last line a receipt goes alone. Until then it may ride on another. */
export const RECEIPT_DELAY_MS = 5000;
/** A peer who says that it lacks our receipt gets it again only this often. */
export const REPEAT_RECEIPT_MS = HOUR_MS;
/** While a message has reached nobody, its room is renewed this often, so that it lasts a week from each visit. */
export const RENEW_UNDELIVERED_MS = HOUR_MS;
/** For where renewals push out other people's lines. A daily visit always renews, and a week has under ten. */
export const RENEW_SPARINGLY_MS = 20 * HOUR_MS;
const LINES_PER_VISIT = 60;
const LARGE_LINES = 10;

const FREE_ROUNDS = 4;
const LONGEST_WAIT_MS = 6 * HOUR_MS;
const LINES_PER_DAY = 500;

/** The seq of a copy that the room has lost with all its lines, or that was never posted. */
export const NO_COPY = 0;

/** Whether a reader who lacks a line would never find its last copy. `readTo` is the seq that its receipt had read to. */
export const isCopyMissed = (copy: number, readTo: number) => copy === NO_COPY || readTo >= copy;

/** Sorts the lines of large messages last, so that one which takes several visits holds up no other. */
export function largeLast<T extends { subject: string }>(lines: T[]): T[] {
  const sizes = new Map<string, number>();
  for (const { subject } of lines) sizes.set(subject, (sizes.get(subject) ?? 0) + 1);
  const isLarge = ({ subject }: T) => subject !== 'roster' && (sizes.get(subject) ?? 0) > LARGE_LINES;
  return lines.toSorted((a, b) => Number(isLarge(a)) - Number(isLarge(b)));
}

/** What we have posted for one reader lately. It bounds what a reader gains by lying about what it lacks. */
export interface Serving {
  /** Visits since the reader last showed something new. */
  rounds: number;
  at: number;
  /** The start of the day in which `lines` were posted. */
  since: number;
  lines: number;
}

/** The time from which the reader may be served. The wait between rounds does not hold within one. */
export function servedFrom(serving: Serving | undefined, isInRound = false): number {
  if (!serving) return 0;
  const { rounds, at, since, lines } = serving;
  const waitMs = Math.min(LONGEST_WAIT_MS, MINUTE_MS * 4 ** (rounds - FREE_ROUNDS));
  return Math.max(lines < LINES_PER_DAY ? 0 : since + DAY_MS, isInRound || rounds < FREE_ROUNDS ? 0 : at + waitMs);
}

export function afterServing(serving: Serving | undefined, now: number, beginsRound: boolean): Serving {
  const rounds = serving && now - serving.at < DAY_MS ? serving.rounds : 0;
  const day = serving && now - serving.since < DAY_MS ? serving : { since: now, lines: 0 };
  return { rounds: rounds + Number(beginsRound), at: now, since: day.since, lines: day.lines + 1 };
}

export const afterProgress = (serving: Serving | undefined) => serving && { ...serving, rounds: 0 };

/** A room that is so small that a visit pushed out its own first line. */
export interface Cramped {
  /** How many of that visit's lines stayed. */
  lines: number;
  at: number;
  /** Of our last resent line, which the reader must reach before it is sent more. */
  seq: number;
}

/** One run of resent lines. */
export class Visit {
  readonly #seqs: number[] = [];
  #hasPushedOut = false;

  isOver(cramped: Cramped | undefined): boolean {
    return this.#hasPushedOut || this.#seqs.length >= (cramped?.lines ?? LINES_PER_VISIT);
  }

  /** `oldest` is the room's first seq, if that is known. Returns what is now known of the room. */
  after(seq: number, oldest: number, cramped: Cramped | undefined, now: number): Cramped | undefined {
    this.#seqs.push(seq);
    const stayed = this.#seqs.filter((each) => each >= oldest).length;
    this.#hasPushedOut = stayed < this.#seqs.length;
    return this.#hasPushedOut ? { lines: Math.max(1, stayed), at: now, seq } : cramped && { ...cramped, seq };
  }
}

export const ifStillCramped = (cramped: Cramped | undefined, now: number) =>
  cramped && now - cramped.at < DAY_MS ? cramped : undefined;

/** Fewer records than were asked for are all that the room holds. The answer to a post has the newest twenty. */
export const oldestIn = (newest: { seq: number }[], asked = 20) => (newest.length < asked ? (newest[0]?.seq ?? 0) : 0);

/** Our own renewals can push a message out of a small room, and a reader who is away sends no receipt that says so. */
export const pushedOut = <T extends { copy: number; reach?: string }>(lines: T[], oldest: number) =>
  lines.filter(({ reach, copy }) => reach === 'undelivered' && copy !== NO_COPY && copy < oldest);
