// Who is in a team, as a function of the set of its roster entries, in any order.

import type { Did } from '../../../protocol/did.js';
import { fingerprintOf } from '../../../protocol/did.js';
import type { Name } from '../../../protocol/names.js';
import { freeName } from '../../../protocol/names.js';
import { inTimeOrder, type TeamEntry } from './entry.js';

export interface Member {
  name: Name;
  did: Did;
  x25519: string;
  /** Names this admission among an entry's readers. */
  tag: string;
  since: number;
  /** The id of the `admit`. Absent for a member whom only the former protocol has admitted. */
  admission?: string;
  /** It was out before this admission. */
  isBack?: boolean;
}

/** One whom we know of without an entry: from the former protocol, or from the recovery note. */
export interface BaseMember extends Member {
  /** The removals that its admission knew of, and for our own key the void handovers. */
  after?: string[];
}

export interface FormerMember extends Member {
  /** The id of the entry that ended the membership, and its time. */
  removal?: { id: string; at: number; hasLeft: boolean };
}

export interface Roster {
  owner: Did;
  /** How many handovers there have been. */
  term: number;
  members: Member[];
  former: FormerMember[];
  /** An owner has found that roster entries are lost. */
  hasCensus?: boolean;
}

/** Of the recovery note that lists the base: its term, and the time of the latest admission that it knew of. */
export interface NoteDate {
  term: number;
  until: number;
}

interface Term {
  owner: Did;
  /** Those that stand, each with the members and admissions that it knew of. The first names the next owner. */
  handovers: { entry: TeamEntry; did: Did; keeps: string[] }[];
}

export const termOf = ({ event }: TeamEntry) => (event && 'term' in event ? event.term : 0);

function termsOf(founder: Did, entries: TeamEntry[]): Term[] {
  const terms: Term[] = [];
  for (let owner: Did | undefined = founder; owner; owner = terms.at(-1)?.handovers[0]?.did) {
    const inTerm = entries.filter((entry) => termOf(entry) === terms.length);
    // A home that missed the handover may leave long after another has used it.
    const hasRuled = (did: Did) => entries.some((entry) => entry.by === did && termOf(entry) > terms.length);
    const removes = (did: Did, { by, event }: TeamEntry) =>
      event?.type === 'remove'
        ? by === owner && event.did === did
        : event?.type === 'leave' && by === did && !hasRuled(did);
    const handovers = inTerm
      .toSorted((a, b) => (a.id < b.id ? -1 : 1))
      .flatMap((entry) => (entry.by === owner && entry.event?.type === 'handover' ? { ...entry.event, entry } : []))
      .filter(({ did, keeps }) => !inTerm.some((entry) => removes(did, entry) && !keeps.includes(entry.id)));
    terms.push({ owner, handovers });
  }
  return terms;
}

/** Also those whose handover lost to another, since a removal must never be undone. */
export function everOwners(founder: Did, entries: TeamEntry[]): Set<Did> {
  const owners = new Set([founder]);
  for (const owner of owners)
    for (const { by, event } of entries) if (by === owner && event?.type === 'handover') owners.add(event.did);
  return owners;
}

/** The handovers by which the owner of this term came to be that, newest first. */
export function handoversBefore(term: number, founder: Did, entries: TeamEntry[]): TeamEntry[] {
  const owners = everOwners(founder, entries);
  return inTimeOrder(entries)
    .filter(({ by, event }) => owners.has(by) && event?.type === 'handover' && event.term < term)
    .reverse();
}

/** The entries that end memberships of this DID. */
export function removalsOf(
  did: Did,
  founder: Did,
  entries: TeamEntry[],
  owners = everOwners(founder, entries),
): TeamEntry[] {
  return entries.filter(({ by, event }) => {
    // The close of one who no longer owned the team ends only its own membership.
    if (event?.type === 'leave' || (event?.type === 'close' && owners.has(by))) return by === did;
    const isNamed = event?.type === 'remove' && event.did === did;
    return owners.has(by) && (isNamed || (event?.type === 'census' && !event.members.includes(fingerprintOf(did))));
  });
}

interface Admission {
  member: Member;
  at: number;
  /** The removals that it knew of. */
  after: string[];
  /** Its author owned the team, and no handover has left its member out. */
  counts: boolean;
  endedBy?: TeamEntry;
  /** No handover lacks it. */
  isKept?: boolean;
}

function admissionIn({ id, by, at, event }: TeamEntry, terms: Term[]): Admission | undefined {
  if (event?.type !== 'admit') return undefined;
  const { name, did, x25519, tag, after, asOf = at } = event;
  const { owner, handovers = [] } = terms[event.term] ?? {};
  // One that loses to another counts too, since whoever it left out may have been told so.
  const unaware = (handovers[0]?.did === did ? handovers.slice(0, 1) : handovers).filter(
    ({ keeps }) => !keeps.includes(id),
  );
  const endedBy = (
    owner === by
      ? unaware.find(({ keeps }) => !keeps.includes(fingerprintOf(did)))
      : terms[event.term - 1]?.handovers[0]
  )?.entry;
  const member = { name, did, x25519, tag, since: at, admission: id, ...(after.length > 0 && { isBack: true }) };
  return { member, at: asOf, after, counts: owner === by && !endedBy, endedBy, isKept: unaware.length === 0 };
}

function withoutEntry({ after = [], ...member }: BaseMember, terms: Term[], note?: NoteDate): Admission {
  const handover = note && terms[note.term]?.handovers.find(({ entry }) => !after.includes(entry.id));
  const endedBy = handover?.keeps.includes(fingerprintOf(member.did)) === false ? handover.entry : undefined;
  return { member, at: note?.until ?? 0, after, counts: !endedBy, endedBy };
}

/** A census speaks only of its own time. */
const ends = ({ id, event }: TeamEntry, { after, at }: Admission) =>
  !after.includes(id) && !(event?.type === 'census' && at > event.until);

export function rosterOf(founder: Did, base: BaseMember[], unordered: TeamEntry[], note?: NoteDate): Roster {
  const entries = inTimeOrder(unordered);
  const [terms, owners] = [termsOf(founder, entries), everOwners(founder, entries)];
  const term = terms.length - 1;
  const owner = terms[term]?.owner ?? founder;
  const admissions = [
    ...entries.flatMap((entry) => (owners.has(entry.by) && admissionIn(entry, terms)) || []),
    ...base.map((member) => withoutEntry(member, terms, note)),
  ];
  const closing = entries.find(({ by, event }) => by === owner && event?.type === 'close' && event.term === term);
  // The note shows which admissions had ended, though we may lack the removals. One that lacks the owner was only incomplete.
  const hadEnded = ({ did, tag }: Member, at: number) => {
    const listed = base.find((each) => each.did === did);
    return note && at <= note.until && (listed ? listed.tag !== tag : did !== owner || term < note.term);
  };
  // A handover can come before the admission that it keeps. Until that has come, another of the same key stands in.
  const currentOf = (own: Admission[]) => {
    const counting = own.filter(({ counts, member, at }) => counts && !hadEnded(member, at));
    return (counting.find(({ isKept }) => isKept) ?? counting[0])?.member;
  };

  const roster: Roster = { owner, term, members: [], former: [] };
  if (entries.some(({ by, event }) => event?.type === 'census' && owners.has(by))) roster.hasCensus = true;
  for (const did of new Set(admissions.map(({ member }) => member.did))) {
    const own = admissions.filter(({ member }) => member.did === did);
    const removals = [...removalsOf(did, founder, entries, owners), ...(closing ? [closing] : [])];
    const standing = own.filter((admission) => !removals.some((removal) => ends(removal, admission)));
    // The owner cannot be removed, but may have left after a handover that proved void.
    const stays = did === owner && !closing && !removals.some((each) => each.by === did && termOf(each) > term);
    // An admission that has ended would open the talk of its time outside, so that is the last resort.
    const current = currentOf(standing) ?? (stays ? currentOf(own) : undefined);
    const last = own.findLast(({ member }) => member.admission) ?? own[0];
    if (current) {
      const name = freeName(current.name, (wanted) => roster.members.some((other) => other.name === wanted));
      roster.members.push({ ...current, name });
    } else if (last) {
      const ending = removals.filter((each) => ends(each, last));
      const removal = standing.at(-1)?.endedBy ?? ending.findLast(({ event }) => event?.type !== 'census') ?? ending[0];
      const hasLeft = removal?.by === did && removals.includes(removal);
      roster.former.push({ ...last.member, removal: removal && { id: removal.id, at: removal.at, hasLeft } });
    }
  }
  return roster;
}

export const memberOf = ({ members }: Roster, did: string) => members.find((member) => member.did === did);
export const formerMemberOf = ({ former }: Roster, did: string) => former.find((member) => member.did === did);

/** Whether it is a member, and has not been out since `at`. */
export function isStillIn(roster: Roster, did: Did, at: number): boolean {
  const member = memberOf(roster, did);
  return member !== undefined && !(member.isBack && member.since > at);
}

/** The tag of a member whom the former protocol admitted. */
export const oldTagOf = (did: Did) => fingerprintOf(did).slice(0, 8);
