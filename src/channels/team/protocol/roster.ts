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
}

interface Term {
  owner: Did;
  /** Those that stand, each with the members and admissions that it knew of. The first names the next owner. */
  handovers: { entry: TeamEntry; did: Did; keeps: string[] }[];
}

function termsOf(founder: Did, entries: TeamEntry[]): Term[] {
  const terms: Term[] = [];
  for (let owner: Did | undefined = founder; owner; owner = terms.at(-1)?.handovers[0]?.did) {
    const inTerm = entries.filter(({ event }) => event && 'term' in event && event.term === terms.length);
    const ends = (did: Did, { by, event }: TeamEntry) =>
      event?.type === 'remove' ? by === owner && event.did === did : event?.type === 'leave' && by === did;
    const handovers = inTerm
      .toSorted((a, b) => (a.id < b.id ? -1 : 1))
      .flatMap((entry) => (entry.by === owner && entry.event?.type === 'handover' ? { ...entry.event, entry } : []))
      .filter(({ did, keeps }) => !inTerm.some((entry) => ends(did, entry) && !keeps.includes(entry.id)));
    terms.push({ owner, handovers });
  }
  return terms;
}

/** Those that must keep an admission. One that loses to another counts too, since whoever it left out may have been told so. */
const handoversOver = (did: Did, terms: Term[]) =>
  terms.flatMap(({ handovers }) => (handovers[0]?.did === did ? handovers.slice(0, 1) : handovers));

/** Also those whose handover lost to another, since a removal must never be undone. */
function everOwners(founder: Did, entries: TeamEntry[]): Set<Did> {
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

/** The entries that ended a membership of this DID. */
export function removalsOf(
  did: Did,
  founder: Did,
  entries: TeamEntry[],
  owners = everOwners(founder, entries),
): TeamEntry[] {
  return entries.filter(({ by, event }) =>
    event?.type === 'remove' ? event.did === did && owners.has(by) : event?.type === 'leave' && by === did,
  );
}

/** `base` has the members of a team that began under the former protocol. */
export function rosterOf(founder: Did, base: Member[], unordered: TeamEntry[]): Roster {
  const entries = inTimeOrder(unordered);
  const [terms, owners] = [termsOf(founder, entries), everOwners(founder, entries)];
  const term = terms.length - 1;
  const owner = terms[term]?.owner ?? founder;
  const admissions = [
    ...entries.flatMap(({ id, by, at, event }) => {
      if (event?.type !== 'admit' || !owners.has(by)) return [];
      const { name, did, x25519, tag, after } = event;
      const isByOwner = terms[event.term]?.owner === by;
      const unaware = handoversOver(did, terms.slice(event.term)).filter(({ keeps }) => !keeps.includes(id));
      const endedBy = isByOwner
        ? unaware.find(({ keeps }) => !keeps.includes(fingerprintOf(did)))?.entry
        : terms[event.term - 1]?.handovers[0]?.entry;
      const counts = isByOwner && !endedBy;
      const member: Member = {
        name,
        did,
        x25519,
        tag,
        since: at,
        admission: id,
        ...(after.length > 0 && { isBack: true }),
      };
      return { member, after, counts, endedBy, isKept: unaware.length === 0 };
    }),
    ...base.map((member) => ({ member, after: [] as string[], counts: true, endedBy: undefined, isKept: false })),
  ];
  const closing = entries.find(({ by, event }) => by === owner && event?.type === 'close' && event.term === term);

  const roster: Roster = { owner, term, members: [], former: [] };
  for (const did of new Set(admissions.map(({ member }) => member.did))) {
    const own = admissions.filter(({ member }) => member.did === did);
    const removals = [
      ...(did === owner ? [] : removalsOf(did, founder, entries, owners)),
      ...(closing ? [closing] : []),
    ];
    const standing = own.filter(({ after }) => removals.every(({ id }) => after.includes(id)));
    // A handover can come before the admission that it keeps. Until that has come, another of the same key stands in.
    const counting = standing.filter(({ counts }) => counts);
    const current = (counting.find(({ isKept }) => isKept) ?? counting[0])?.member;
    const last = own.findLast(({ member }) => member.admission) ?? own[0];
    const removal = standing.at(-1)?.endedBy ?? removals.at(-1);
    if (current) {
      const name = freeName(current.name, (wanted) => roster.members.some((other) => other.name === wanted));
      roster.members.push({ ...current, name });
    } else if (last)
      roster.former.push({
        ...last.member,
        removal: removal && {
          id: removal.id,
          at: removal.at,
          hasLeft: removal.by === did && removals.includes(removal),
        },
      });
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
