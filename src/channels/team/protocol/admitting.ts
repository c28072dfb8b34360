// The events by which an owner says who is in.

import { type Did, fingerprintOf } from '../../../protocol/did.js';
import { freeName } from '../../../protocol/names.js';
import { MAX_MEMBERS, type TeamEvent } from './formats.js';
import type { Replica } from './replica.js';
import { isRosterLost, knownRemovals } from './restoring.js';
import { oldTagOf } from './roster.js';
import type { Applicant } from './state.js';

/** It names every removal of that key that we know of. One that repeats an earlier admission is `asOf` that time. */
export function admissionOf(replica: Replica, { name, did, x25519 }: Applicant, tag: string, asOf?: number): TeamEvent {
  const [{ state }, after] = [replica, knownRemovals(replica, did)];
  const free = freeName(name, (wanted) =>
    state.roster.members.some((other) => other.name === wanted && other.did !== did),
  );
  return { type: 'admit', term: state.roster.term, name: free, did, x25519, tag, after, asOf };
}

export function handoverTo(replica: Replica, did: Did): TeamEvent {
  const { state } = replica;
  const members = state.roster.members.flatMap(({ did, admission }) =>
    admission ? [fingerprintOf(did), admission] : [],
  );
  return { type: 'handover', term: state.roster.term, did, keeps: [...members, ...knownRemovals(replica, did)] };
}

/** Only our note says that it is in. It passes on no roster until an entry tells it so, and we may be waiting for that roster. */
const hasUntoldMember = ({ state: { roster, peers }, me }: Replica) =>
  roster.owner === me && roster.members.some(({ did, admission }) => !admission && peers[did]?.isJoining);

export const areAdmissionsDue = (replica: Replica) =>
  replica.state.applicants.length > 0 || hasUntoldMember(replica) || isRosterLost(replica);

/** `keep` signs an event, and has the replica keep it. */
export function admitMembers(replica: Replica, keep: (event: TeamEvent) => void, newTag: () => string): void {
  const { state, me } = replica;
  const [applicants, isLost] = [state.applicants.splice(0), isRosterLost(replica)];
  if (state.roster.owner !== me) return;
  const [{ codes }, until] = [state, state.noteDate?.until ?? 0];
  // A newcomer can learn of a member only from an entry.
  for (const member of state.roster.members.filter(({ admission }) => !admission))
    keep(admissionOf(replica, member, member.tag, until));
  if (isLost) {
    // The admission of someone whose removal is lost may turn up again.
    const members = state.roster.members.map(({ did }) => fingerprintOf(did));
    keep({ type: 'census', term: state.roster.term, until, members });
    // Our codes are from after the restore, and so from after any such removal.
    Object.assign(state, { noted: [], codes });
  }
  for (const applicant of applicants.slice(0, MAX_MEMBERS - state.roster.members.length))
    keep(admissionOf(replica, applicant, applicant.isOld ? oldTagOf(applicant.did) : newTag()));
}
