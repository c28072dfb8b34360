// A home that has only its key starts from a recovery note, and the roster's entries may be lost everywhere.

import { TALK_LIFE_MS } from '../../../mail/resending.js';
import type { Did } from '../../../protocol/did.js';
import { lacksRoster } from './doubt.js';
import type { TeamEntry } from './entry.js';
import type { HeldRun } from './formats.js';
import type { Replica } from './replica.js';
import type { Member } from './roster.js';
import { handoversBefore } from './roster.js';
import type { TeamState } from './state.js';
import { newTeamState } from './state.js';

const MAX_RUNS = 10;

export interface RecoveryNote {
  members: Pick<Member, 'name' | 'did' | 'x25519' | 'tag'>[];
  runs?: HeldRun[];
  term: number;
  /** Nothing else proves who owns the team. */
  handovers: TeamEntry[];
}

/** The present members, less any whom only old entries show and the note left out: a lost entry may be that removal. */
export function notedMembers({ noted, roster, base, newsFrom }: TeamState): Member[] {
  return roster.members.filter(
    ({ did, since }) => !noted || since >= newsFrom || base.some((each) => each.did === did),
  );
}

export function recoveryNoteOf({ state, holdings, shelf }: Replica): RecoveryNote {
  const term = Math.max(state.roster.term, state.notedTerm ?? 0);
  const runs = state.noted ?? holdings.runs().filter(([, stream]) => stream === 'roster');
  const handovers = handoversBefore(term, state.founder, shelf.about('roster'));
  return { members: notedMembers(state), runs: runs.slice(0, MAX_RUNS), term, handovers };
}

/** Its replica has yet to keep the note's handovers. */
export const restoredState = (founder: Did, { members, runs, term }: RecoveryNote, now: number) =>
  newTeamState(founder, {
    base: members.map(({ name, did, x25519, tag }) => ({ name, did, x25519, tag, since: now })),
    noted: runs,
    notedTerm: term,
    newsFrom: now,
    // The room may have started over since the note was written.
    broke: { count: 0, after: 0, marks: [] },
    receiptDue: 'urgent',
  });

/** Whether no further roster entry can be expected from this member. */
function holdsNoMore(replica: Replica, { did }: Member): boolean {
  const { peers, newsFrom } = replica.state;
  const hasHadItsTurn = (peers[did]?.heardAt ?? 0) >= newsFrom || replica.now - newsFrom > TALK_LIFE_MS;
  return did === replica.me || (hasHadItsTurn && lacksRoster(replica, peers[did]?.receipt?.runs).length === 0);
}

/** Nobody holds all that the owner's note showed, so the owner writes the roster anew. */
export function isRosterLost(replica: Replica): boolean {
  const { state, me } = replica;
  const { noted, notedTerm = 0, roster } = state;
  return (
    roster.owner === me &&
    roster.term >= notedTerm &&
    lacksRoster(replica, noted).length > 0 &&
    notedMembers(state).every((member) => holdsNoMore(replica, member))
  );
}

/** The note has no more to say once we hold what it showed or, for any but the owner, once nobody does. */
export function isNoteSpent(replica: Replica): boolean {
  const { state, me } = replica;
  const { noted, notedTerm = 0, roster } = state;
  if (lacksRoster(replica, noted).length === 0) return true;
  const admitted = roster.members.filter(({ admission }) => admission);
  return (
    roster.owner !== me &&
    roster.term >= notedTerm &&
    admitted.some(({ did }) => did === me) &&
    admitted.every((member) => holdsNoMore(replica, member))
  );
}
