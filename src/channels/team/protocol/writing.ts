// What a home posts: new entries, receipts, renewals, and what others lack.

import {
  afterProgress,
  afterServing,
  ifStillCramped,
  largeLast,
  NO_COPY,
  pushedOut,
  RECEIPT_DELAY_MS,
  RENEW_SPARINGLY_MS,
  RENEW_UNDELIVERED_MS,
  REPEAT_RECEIPT_MS,
  servedFrom,
  Visit,
} from '../../../mail/resending.js';
import { type Did, fingerprintOf } from '../../../protocol/did.js';
import { DAY_MS, LIFE_MS, RENEW_AFTER_MS } from '../../../protocol/time.js';
import { causeOfDoubt } from './doubt.js';
import { type EntryStream, FOR_EVER, inTimeOrder, owedUntil, type TeamEntry } from './entry.js';
import type { Receipt } from './formats.js';
import { isSilent, mayRead, missedBy, untold } from './owed.js';
import type { TeamLine } from './reading.js';
import type { Replica } from './replica.js';
import { removalsNamedBy } from './restoring.js';
import type { Member } from './roster.js';
import { formerMemberOf, handoversBefore, memberOf, removalsOf, termOf } from './roster.js';
import { Holdings } from './runs.js';
import { lackingMembers } from './settling.js';
import type { Held } from './shelf.js';
import { hasStoppedAsking, type TeamState } from './state.js';

/** A silent member is owed nothing, so each one speaks well before it counts as that. */
const HEARTBEAT_MS = 14 * DAY_MS;
/** Of entries' JSON in one line. Two such lines fit the half of the smallest room that a cut leaves. */
const PACKED_LENGTH = 3300;
const SIGNED_ENTRY_LENGTH = 100;
const MOST_SHOWN_REMOVALS = 4;

export interface Posting {
  line: Omit<TeamLine, 'from' | 'key'>;
  /** The X25519 keys of its readers, apart from our own. */
  keys: string[];
  /** Those for whom its entries are posted again. */
  serves: Did[];
}

export const tagsOf = (members: Member[]) => members.map(({ tag }) => tag);

/** The JSON for the author to sign. */
export function composeEntry(
  replica: Replica,
  fields: Pick<TeamEntry, 'stream' | 'message'> & Partial<Pick<TeamEntry, 'at' | 'to' | 'old' | 'rings'>>,
  part: Buffer,
): string {
  const { state, now } = replica;
  const { stream, message, at = now, to = tagsOf(state.roster.members), old, rings } = fields;
  return JSON.stringify({
    stream,
    n: nextNumber(replica, stream),
    at,
    to,
    message,
    part: part.toString('base64'),
    old,
    rings,
  });
}

/** Above those of the recovery note too, or a new entry would pass for a lost one, which may be a removal. */
function nextNumber({ shelf, me, state: { noted = [] } }: Replica, stream: EntryStream): number {
  const used = noted.flatMap(([author, of, , to]) => (author === fingerprintOf(me) && of === stream ? to : []));
  return Math.max(shelf.highest(me, stream), ...used) + 1;
}

function receiptOf(replica: Replica, pending: TeamEntry[]): Receipt {
  const { room, broke, roster } = replica.state;
  const unread = replica.shelf.unread();
  const entries = [
    ...replica.held.filter((held) => replica.listedUntil(held) > replica.now),
    ...pending.filter(({ id }) => !replica.find(id)),
  ];
  const isUnread = (entry: (typeof entries)[number]) =>
    'subject' in entry && (unread.has(entry.subject) || entry.subject in replica.state.partial);
  return {
    runs: new Holdings(entries).runs(isUnread),
    seq: room.seq,
    time: room.time,
    mark: room.mark,
    broke: broke !== undefined && roster.owner !== replica.me,
    doubt: causeOfDoubt(replica) !== undefined,
  };
}

/** A new admission must name these, and we may be the last to hold them. */
function ourRemovals(replica: Replica): TeamEntry[] {
  const { state, me, shelf } = replica;
  const named = removalsNamedBy(replica, formerMemberOf(state.roster, me)) ?? [];
  return inTimeOrder(removalsOf(me, state.founder, shelf.about('roster')))
    .filter(({ id }) => !named.includes(id))
    .slice(-MOST_SHOWN_REMOVALS);
}

/** A line for these readers, which are the present members unless said otherwise. */
export function postingOf(
  replica: Replica,
  fields: Partial<Pick<TeamLine, 'entries' | 'bid' | 'for'>> = {},
  readers = replica.state.roster.members,
): Posting {
  const { home, joining, roster } = replica.state;
  const { entries = [] } = fields;
  // A receipt tells who is in the team, and how much each has written.
  const receipt = readers.every(({ did }) => memberOf(roster, did)) ? receiptOf(replica, entries) : undefined;
  if (joining) {
    const { secret, name, ownerKey } = joining;
    return {
      line: { home, to: [], entries: ourRemovals(replica), receipt, join: { secret, name } },
      keys: ownerKey ? [ownerKey] : [],
      serves: [],
    };
  }
  return {
    line: { ...fields, home, to: tagsOf(readers), entries, receipt },
    keys: readers.map(({ x25519 }) => x25519),
    serves: [],
  };
}

/** After any line of ours has landed. */
export function afterPosting({ state, now, shelf }: Replica, { line }: Pick<Posting, 'line'>): void {
  if (line.to.length === 0 && !line.join) state.stranger = undefined;
  if (!line.receipt) return;
  // Nobody could answer while this home was off and its last line was gone.
  if (state.noted && state.sent.at) state.askedMs = (state.askedMs ?? 0) + Math.min(now - state.sent.at, LIFE_MS);
  state.sent = {
    at: now,
    unread: shelf.unread().size,
    repeatedAt: state.receiptDue === 'asked' ? now : state.sent.repeatedAt,
  };
  state.receiptDue = undefined;
}

/** The members who have yet to confirm a message of ours. */
function awaited(replica: Replica, ours = replica.owed.filter(({ reach }) => reach)): Member[] {
  return [...new Set(ours.flatMap((held) => lackingMembers(replica, held)))].filter(
    (member) => !isSilent(replica, member),
  );
}

/** The wait between rounds is for readers who ask again and again, and these have asked for nothing. */
function notePushedOut(replica: Replica, oldest: number): void {
  const lost = pushedOut(replica.owed, oldest);
  for (const held of lost) replica.update(held, { copy: NO_COPY });
  for (const peer of awaited(replica, lost).map(({ did }) => replica.peer(did)))
    peer.serving = afterProgress(peer.serving);
}

/** When the room needs a line, so that the service does not delete it. */
function renewalAt(replica: Replica): number {
  const { room } = replica.state;
  if (hasStoppedAsking(replica.state, replica.now)) return Infinity;
  if (room.lines < 2) return 0;
  const undelivered = replica.owed.filter(({ reach, heldBy }) => reach && heldBy.length === 0);
  if (awaited(replica, undelivered).length > 0) return room.time + RENEW_UNDELIVERED_MS;
  return room.time + (awaited(replica).length > 0 ? RENEW_SPARINGLY_MS : RENEW_AFTER_MS);
}

function receiptAt({ state: { sent, receiptDue, joining, noted }, shelf }: Replica): number {
  if (receiptDue === 'urgent') return 0;
  if (joining && !receiptDue) return Infinity;
  if (receiptDue === 'news' || shelf.unread().size < sent.unread) return sent.at + RECEIPT_DELAY_MS;
  if (receiptDue === 'asked') return sent.repeatedAt + REPEAT_RECEIPT_MS;
  return sent.at + (noted ? RENEW_AFTER_MS : HEARTBEAT_MS);
}

const askingAt = ({ state: { stranger, joining } }: Replica) => (stranger && !joining ? stranger.askAt : Infinity);

/** All whom we know may be gone. This line tells a stranger nothing but that we do not know it. */
const askingOf = ({ home, stranger }: TeamState): Posting => ({
  line: { home, to: [], entries: [] },
  keys: stranger ? [stranger.x25519] : [],
  serves: [],
});

/**
 * The end of a membership means nothing to one who has missed the handovers before it, so they go with it. Later ones go
 * too if they fit, since one may have ended a new admission that we never saw.
 */
export function noticeOf({ state, shelf }: Replica, removal: TeamEntry): TeamEntry[] {
  const before = (term: number) => handoversBefore(term, state.founder, shelf.about('roster'));
  const handovers: TeamEntry[] = [];
  let length = removal.signed.json.length;
  for (const handover of [...before(termOf(removal)), ...before(state.roster.term).reverse()]) {
    if (handovers.some(({ id }) => id === handover.id) || handover.id === removal.id) continue;
    length += handover.signed.json.length + SIGNED_ENTRY_LENGTH;
    if (length <= PACKED_LENGTH) handovers.push(handover);
  }
  return [...handovers.sort((a, b) => termOf(a) - termOf(b)), removal];
}

interface Wanted {
  member: Member;
  entries: Held[];
  from: number;
}

/** One run of lines that a home posts by itself. */
export class TeamVisit {
  readonly #visit = new Visit();
  readonly #served = new Set<string>();
  #plainLines = 0;

  /** With `onlyRenews`, as during a pause or before a new message, it posts no more than keeps the room. */
  constructor(private readonly onlyRenews = false) {}

  #wanted(replica: Replica): Wanted[] {
    const { state, me, now } = replica;
    if (!memberOf(state.roster, me) || state.joining) return [];
    const [isInDoubt, cramped] = [causeOfDoubt(replica) !== undefined, ifStillCramped(state.cramped, now)];
    const all = [
      ...state.roster.members.map((member) => ({ member, entries: missedBy(replica, member, isInDoubt) })),
      ...untold(replica).map((member) => ({ member, entries: [replica.find(member.removal?.id ?? '') ?? []].flat() })),
    ];
    return all.flatMap(({ member, entries }) => {
      const [{ serving, receipt } = {}, isInRound] = [state.peers[member.did], this.#served.has(member.did)];
      const isBehind = cramped && !isInRound && (receipt?.seq ?? 0) < cramped.seq;
      const from = Math.max(servedFrom(serving, isInRound), isBehind ? cramped.at + DAY_MS : 0);
      return entries.length > 0 ? { member, entries, from } : [];
    });
  }

  #resend(replica: Replica): Posting | undefined {
    const { state, now, shelf } = replica;
    if (this.onlyRenews || this.#visit.isOver(ifStillCramped(state.cramped, now))) return undefined;
    const wanted = this.#wanted(replica).filter(({ from }) => from <= now);
    const present = wanted.filter(({ member }) => memberOf(state.roster, member.did));
    const [removed] = present.length === 0 ? wanted : [];
    if (removed) {
      const entries = removed.entries.flatMap(({ id }) => noticeOf(replica, shelf.open(id)));
      return {
        ...postingOf(replica, { entries }, [...state.roster.members, removed.member]),
        serves: [removed.member.did],
      };
    }

    // The roster goes in the order in which it came, which is one that a newcomer can follow. A task's file comes after the task.
    const lacking = new Set(present.flatMap(({ entries }) => entries));
    const rank = ({ stream, copy }: Held) => (stream === 'roster' ? -1 : stream === 'file' ? FOR_EVER + copy : copy);
    const queue = largeLast(replica.owed.filter((held) => lacking.has(held)).sort((a, b) => rank(a) - rank(b)));
    const isInDoubt = causeOfDoubt(replica) !== undefined;
    const readersOf = (held: Held) => state.roster.members.filter((member) => mayRead(held, member, isInDoubt));
    if (!queue[0]) return undefined;
    const readers = readersOf(queue[0]);
    const entries: TeamEntry[] = [];
    let length = 0;
    for (const held of queue.filter((each) => `${tagsOf(readersOf(each))}` === `${tagsOf(readers)}`)) {
      const entry = shelf.open(held.id);
      // The list of readers is much the same in each, and so shrinks to little.
      length += entry.signed.json.length - (entries.length > 0 ? 10 * entry.to.length : 0) + SIGNED_ENTRY_LENGTH;
      if (entries.length > 0 && length > PACKED_LENGTH) break;
      entries.push(entry);
    }
    const served = present
      .filter((each) => each.entries.some((held) => entries.some(({ id }) => id === held.id)))
      .map(({ member }) => member);
    return { ...postingOf(replica, { entries, for: tagsOf(served) }, readers), serves: served.map(({ did }) => did) };
  }

  /** Undefined when nothing more is due. */
  next(replica: Replica): Posting | undefined {
    const { state, now } = replica;
    if (state.ended) return undefined;
    // An empty room may hide how far it had come, and so a break, until somebody writes in it.
    const resent = state.room.lines > 0 ? this.#resend(replica) : undefined;
    if (resent || this.#plainLines >= 3) return resent;
    if (renewalAt(replica) <= now) return postingOf(replica, { for: tagsOf(awaited(replica)) });
    if (this.onlyRenews) return undefined;
    if (receiptAt(replica) <= now) return postingOf(replica);
    return askingAt(replica) <= now ? askingOf(state) : undefined;
  }

  /** `oldest` is the room's first seq, if that is known. */
  after(replica: Replica, { serves }: Posting, seq: number, oldest: number): void {
    const { state, now } = replica;
    if (serves.length === 0) {
      this.#plainLines++;
      notePushedOut(replica, oldest);
    } else state.cramped = this.#visit.after(seq, oldest, ifStillCramped(state.cramped, now), now);
    for (const did of serves) {
      const peer = replica.peer(did);
      peer.serving = afterServing(peer.serving, now, !this.#served.has(did));
      this.#served.add(did);
    }
  }

  /** When a new visit would have something to do. */
  static dueAt(replica: Replica): number {
    const givingUp = replica.held.flatMap((held) => (held.reach && !held.isGivenUp ? owedUntil(held) : []));
    const resending = new TeamVisit().#wanted(replica).map(({ from }) => from);
    return Math.min(renewalAt(replica), receiptAt(replica), askingAt(replica), ...resending, ...givingUp.slice(0, 1));
  }
}
