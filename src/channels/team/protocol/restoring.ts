// A home that has only its key starts from a recovery note, and the roster's entries may be lost everywhere.

import { TALK_LIFE_MS } from '../../../mail/resending.js';
import type { Did } from '../../../protocol/did.js';
import { lacksRoster } from './doubt.js';
import type { TeamEntry } from './entry.js';
import type { HeldRun } from './formats.js';
import type { Replica } from './replica.js';
import type { BaseMember, Member, NoteDate } from './roster.js';
import { formerMemberOf, handoversBefore, memberOf, oldTagOf, removalsOf, rosterOf, termOf } from './roster.js';
import type { TeamState } from './state.js';

const MAX_RUNS = 10;

export interface RecoveryNote extends NoteDate {
  members: Omit<BaseMember, 'since'>[];
  runs?: HeldRun[];
  /** Nothing else proves who owns the team. */
  handovers: TeamEntry[];
}

/** The ids of the removals that this member's `admit` names, if it has one. */
export function removalsNamedBy({ shelf }: Replica, member: Member | undefined): string[] | undefined {
  const event = member?.admission ? shelf.open(member.admission).event : undefined;
  return event?.type === 'admit' ? event.after : undefined;
}

/** The ids of the removals of this key that we hold, or that its admission or the note names. */
export function knownRemovals(replica: Replica, did: Did): string[] {
  const { state, shelf } = replica;
  const held = removalsOf(did, state.founder, shelf.about('roster')).map(({ id }) => id);
  const named =
    removalsNamedBy(replica, memberOf(state.roster, did)) ?? state.base.find((member) => member.did === did)?.after;
  return [...new Set([...held, ...(named ?? [])])];
}

export function recoveryNoteOf(replica: Replica): RecoveryNote {
  const { state, holdings, shelf, me } = replica;
  const { roster, noted, noteDate } = state;
  const term = Math.max(roster.term, noteDate?.term ?? 0);
  const admittedAt = [...roster.members, ...roster.former].flatMap(({ admission, since }) => (admission ? since : []));
  // A restored home may get one of these before what voids it, and must not take itself for left out.
  const voidHandovers = handoversBefore(term + 1, state.founder, shelf.about('roster')).flatMap((each) =>
    termOf(each) === term ? each.id : [],
  );
  return {
    members: roster.members.map((member) => ({
      ...member,
      after: [
        ...(member.isBack || !member.admission ? knownRemovals(replica, member.did) : []),
        ...(member.did === me ? voidHandovers : []),
      ],
    })),
    runs: (noted ?? holdings.runs().filter(([, stream]) => stream === 'roster')).slice(0, MAX_RUNS),
    term,
    // The founder dates its own admission before it knows the service's clock.
    until: noteDate?.until ?? Math.min(replica.now, Math.max(0, ...admittedAt)),
    handovers: handoversBefore(term, state.founder, shelf.about('roster')),
  };
}

const baseOf = ({ members }: RecoveryNote, since: number): BaseMember[] =>
  members.map(({ name, did, x25519, tag, after }) => ({ name, did, x25519, tag, after, since }));

const dateOf = ({ runs, term, until }: RecoveryNote) => runs && { term, until };

export function startFromNote(replica: Replica, note: RecoveryNote): void {
  const { state, me, now } = replica;
  const wasOut = state.ended !== undefined;
  Object.assign(state, {
    base: baseOf(note, now),
    noted: note.runs,
    noteDate: dateOf(note),
    askedMs: undefined,
    newsFrom: now,
    // The room may have started over since the note was written.
    broke: { count: state.breaks, after: state.room.time, marks: [] },
    lastBreakAfter: state.room.time,
    sent: { ...state.sent, at: 0 },
    receiptDue: 'urgent',
    ended: undefined,
    farewell: undefined,
  } satisfies Partial<TeamState>);
  replica.refreshRoster();
  for (const handover of note.handovers) replica.keep(handover);
  const member = wasOut && memberOf(state.roster, me);
  if (member) replica.news.push({ kind: 'joined', member, by: state.roster.owner });
}

/** A home that is out reads the room no more. So only the note tells it that its key has joined again from another. */
export function showsReturn({ state, me, shelf, now }: Replica, note: RecoveryNote): boolean {
  const entries = [...shelf.about('roster'), ...note.handovers.filter(({ id }) => !shelf.has(id))];
  const roster = rosterOf(state.founder, baseOf(note, now), entries, dateOf(note));
  const member = memberOf(roster, me);
  const former = formerMemberOf(state.roster, me);
  // The former protocol ends a membership without an entry.
  if (!former) return member !== undefined && member.tag !== oldTagOf(me);
  return member !== undefined && (roster.owner === me || member.tag !== former.tag);
}

/** Whether no further roster entry can be expected from this member. */
function holdsNoMore(replica: Replica, { did }: Member): boolean {
  const { peers, newsFrom, askedMs = 0 } = replica.state;
  const hasHadItsTurn = (peers[did]?.heardAt ?? 0) >= newsFrom || askedMs > TALK_LIFE_MS;
  return did === replica.me || (hasHadItsTurn && lacksRoster(replica, peers[did]?.receipt?.runs).length === 0);
}

/** Those who may hold roster entries that the note showed and we lack. */
export const membersToAsk = (replica: Replica) =>
  lacksRoster(replica, replica.state.noted).length > 0
    ? replica.state.roster.members.filter((member) => !holdsNoMore(replica, member))
    : [];

/** Nobody holds all that the owner's note showed, so the owner writes the roster anew. */
export function isRosterLost(replica: Replica): boolean {
  const { state, me } = replica;
  const { noted, noteDate, roster } = state;
  return (
    roster.owner === me &&
    roster.term >= (noteDate?.term ?? 0) &&
    lacksRoster(replica, noted).length > 0 &&
    roster.members.every((member) => holdsNoMore(replica, member))
  );
}

/** The note has no more to say once we hold what it showed or, for any but the owner, once nobody does. */
export function isNoteSpent(replica: Replica): boolean {
  const { state, me } = replica;
  const { noted, noteDate, roster } = state;
  if (lacksRoster(replica, noted).length === 0) return true;
  const admitted = roster.members.filter(({ admission }) => admission);
  return (
    roster.owner !== me &&
    roster.term >= (noteDate?.term ?? 0) &&
    [me, roster.owner].every((needed) => admitted.some(({ did }) => did === needed)) &&
    admitted.every((member) => holdsNoMore(replica, member))
  );
}
