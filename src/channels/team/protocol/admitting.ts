// The events by which an owner says who is in.

import { type Did, fingerprintOf } from '../../../protocol/did.js';
import { freeName } from '../../../protocol/names.js';
import { MAX_MEMBERS, type TeamEvent } from './formats.js';
import type { Replica } from './replica.js';
import { isRosterLost, notedMembers } from './restoring.js';
import { oldTagOf, removalsOf } from './roster.js';
import type { Applicant } from './state.js';

/** It names every removal of that key that we know of. */
export function admissionOf({ state, shelf }: Replica, { name, did, x25519 }: Applicant, tag: string): TeamEvent {
  const after = removalsOf(did, state.founder, shelf.about('roster')).map(({ id }) => id);
  const free = freeName(name, (wanted) =>
    state.roster.members.some((other) => other.name === wanted && other.did !== did),
  );
  return { type: 'admit', term: state.roster.term, name: free, did, x25519, tag, after };
}

export function handoverTo({ state, shelf }: Replica, did: Did): TeamEvent {
  const members = notedMembers(state).flatMap(({ did, admission }) =>
    admission ? [fingerprintOf(did), admission] : [],
  );
  const removals = removalsOf(did, state.founder, shelf.about('roster')).map(({ id }) => id);
  return { type: 'handover', term: state.roster.term, did, keeps: [...members, ...removals] };
}

export const areAdmissionsDue = (replica: Replica) => replica.state.applicants.length > 0 || isRosterLost(replica);

/** `keep` signs an event, and has the replica keep it. */
export function admitMembers(replica: Replica, keep: (event: TeamEvent) => void, newTag: () => string): void {
  const { state, me } = replica;
  const [applicants, isLost] = [state.applicants.splice(0), isRosterLost(replica)];
  if (state.roster.owner !== me) return;
  // A newcomer can learn of a member only from an entry.
  for (const member of state.roster.members.filter(({ admission }) => !admission))
    keep(admissionOf(replica, member, member.tag));
  if (isLost) {
    // The admission of someone whose removal is lost may turn up again, and a handover to ourselves voids it.
    keep(handoverTo(replica, me));
    state.noted = [];
  }
  for (const applicant of applicants.slice(0, MAX_MEMBERS - state.roster.members.length))
    keep(admissionOf(replica, applicant, applicant.isOld ? oldTagOf(applicant.did) : newTag()));
}
