// All that one home knows of a team, apart from its entries. Times are the service's.

import type { Cramped, Serving } from '../../../mail/resending.js';
import type { Did } from '../../../protocol/did.js';
import type { Name } from '../../../protocol/names.js';
import { DAY_MS, HOUR_MS, LIFE_MS } from '../../../protocol/time.js';
import type { BoardTask } from './board.js';
import type { DocumentVersion } from './documents.js';
import type { HeldRun, Receipt } from './formats.js';
import type { BaseMember, Member, NoteDate, Roster } from './roster.js';
import { oldTagOf } from './roster.js';

export const CODE_LIFE_MS = 2 * DAY_MS;
/** How far two homes' ideas of the service's clock may be apart. */
const CLOCK_DOUBT_MS = HOUR_MS;

/** A member, or our own key in another home. */
export interface Peer {
  /** Its newest. `seq` counts in the room as it is now. */
  receipt?: Receipt;
  heardAt?: number;
  serving?: Serving;
  /** Its newest receipt came with a request to join. */
  isJoining?: boolean;
  /** For one who was removed: the seq of the last line that told it so. */
  toldIn?: number;
}

export interface Applicant extends Pick<Member, 'name' | 'did' | 'x25519'> {
  /** That of its code. */
  expiresAt?: number;
  /** Its client has not upgraded. */
  isOld?: boolean;
}

/** What is left of a team that began under the former protocol. */
export interface OldTeam {
  /** By epoch, in hex. */
  keys: Record<string, string>;
  epoch: number;
  tasks: BoardTask[];
  /** Everyone who ever was a member, and the number of the line that admitted them. */
  people: Record<string, { name: Name; since: number }>;
  /** Those who are out, until the owner has written that as entries. */
  gone: Did[];
  /** Whether some of this has yet to be written as entries, or our own talk too. */
  toImport?: 'changes' | 'all';
  /** The seq up to which the former release had read, until we have read that stretch again. */
  passedTo?: number;
}

export interface TeamState {
  version: 2;
  founder: Did;
  /** Tells this home's lines from those of another with the same key. */
  home: string;
  /** What the entries come to. The board has the open tasks, and the newest that are done. */
  roster: Roster;
  tasks: BoardTask[];
  documents: DocumentVersion[];
  /** Claims that ran out before this have been dealt with. */
  lapsesToldUntil?: number;
  peers: Record<string, Peer>;
  /** How many lines the room is known to hold, up to two, and the last record that was read. */
  room: { lines: number; seq: number; time: number; mark: string };
  /** What to add to the local clock. */
  offset: number;
  /** Present from a break until it is mended. `marks` are of the latest records that were read since. */
  broke?: { count: number; after: number; marks: string[] };
  breaks: number;
  /** The time of the last record that was read before the latest break. */
  lastBreakAfter?: number;
  /** The cause of doubt in spite of which the person has let us write. */
  approved?: string;
  /** The roster that the recovery note showed, for a home that was restored from it. */
  noted?: HeldRun[];
  noteDate?: NoteDate;
  /** For how long since then a receipt of ours has been in the room. */
  askedMs?: number;
  /** Our last line with a receipt, and how many messages were unread then. */
  sent: { at: number; unread: number; repeatedAt: number };
  /** Why a receipt should go: `news` after a short delay, `urgent` at once, and `asked` at most once an hour. */
  receiptDue?: 'asked' | 'news' | 'urgent';
  cramped?: Cramped;
  /** The last who wrote to us as a member and is not in our roster, and when we may ask it for the roster. */
  stranger?: { did: Did; x25519: string; askAt: number };
  /** The first bid for each task. */
  bids: Record<string, { by: Did; time: number }>;
  /** By subject, the long messages of which parts are missing. */
  partial: Record<string, { by: Did; at: number; digest: string; held: number; count: number; isDocument?: boolean }>;
  /** A request that the former protocol began has no `ownerKey`. `askedAt` is the time of its first line. */
  joining?: { secret: string; name: Name; expiresAt: number; ownerKey?: string; askedAt?: number };
  /** What we left in the code's note, by which a second try at that code is known. */
  joinedWith?: string;
  /** Changes of the roster from before this are not announced. */
  newsFrom: number;
  /** Only the owner has these two. */
  codes: { secret: string; expiresAt: number }[];
  applicants: Applicant[];
  /** By the local clock, when we last learned of a removal. A line from before then must not be tried again. */
  removalSeenAt?: number;
  /** By the local clock. `roster` changes with the roster. */
  backup?: { at: number; roster: string };
  ended?: 'left' | 'removed';
  /** Our `leave` or `close` and its last line. `mark` is empty while that has to be posted. Times are local. */
  farewell?: { entry: string; seq: number; mark: string; dueAt: number; until: number };
  base: BaseMember[];
  old?: OldTeam;
}

export function newTeamState(founder: Did, fields: Partial<TeamState> = {}): TeamState {
  return {
    version: 2,
    founder,
    home: '',
    roster: { owner: founder, term: 0, members: [], former: [] },
    tasks: [],
    documents: [],
    peers: {},
    room: { lines: 0, seq: 0, time: 0, mark: '' },
    offset: 0,
    breaks: 0,
    sent: { at: 0, unread: 0, repeatedAt: 0 },
    bids: {},
    partial: {},
    newsFrom: 0,
    codes: [],
    applicants: [],
    base: [],
    ...fields,
  };
}

/** The service's clock, as well as we know it. It is never behind the last record that we read. */
export const serviceTime = ({ offset, room }: TeamState, localTime = Date.now()) =>
  Math.max(localTime + offset, room.time);

/** The service stamped a line of ours with `time`, between two readings of the local clock. */
export function noteClock(state: TeamState, time: number, sentAt: number, answeredAt: number): void {
  state.offset = time - Math.min(answeredAt, Math.max(sentAt, time));
  // A restore is dated by the local clock, which may be ahead.
  state.newsFrom = Math.min(state.newsFrom, time);
}

/** Whoever joins again, with no history, is also told of its earlier memberships. */
export const isBeforeJoining = ({ joining }: TeamState, time: number) =>
  joining?.ownerKey !== undefined && time < (joining.askedAt ?? Infinity);

/** Whoever was never admitted stops asking. */
export const hasStoppedAsking = ({ joining, offset }: TeamState, now: number) =>
  joining !== undefined && now > joining.expiresAt + offset + LIFE_MS;

/** We have heard nothing from it in the present protocol. */
export const hasNotUpgraded = ({ peers }: TeamState, { did, tag }: Member) =>
  tag === oldTagOf(did) && !peers[did]?.heardAt;

/** With those who wait on one. A restored home may learn late of what voided its earlier codes, and keeps the later ones. */
export function voidCodesMadeBefore(state: TeamState, time: number): void {
  const isLater = ({ expiresAt = 0 }: Pick<Applicant, 'expiresAt'>) =>
    expiresAt - CODE_LIFE_MS + state.offset > time + CLOCK_DOUBT_MS;
  Object.assign(state, { codes: state.codes.filter(isLater), applicants: state.applicants.filter(isLater) });
}
