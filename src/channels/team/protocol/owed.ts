// Which entries are owed to whom, and which of them should be posted again.

import { isCopyMissed, NO_COPY, TALK_LIFE_MS } from '../../../mail/resending.js';
import type { Replica } from './replica.js';
import type { FormerMember, Member } from './roster.js';
import type { Held } from './shelf.js';
import { hasNotUpgraded } from './state.js';

/** A member who has been silent for this long is owed only the roster. */
const SILENT_MS = TALK_LIFE_MS;

/** In doubt, a member whom the entry does not name may have been left out because it was removed. */
export function mayRead(held: Held, { tag, since }: Member, isInDoubt: boolean): boolean {
  if (held.stream === 'roster' || held.to.includes(tag)) return true;
  return !isInDoubt && (held.stream !== 'talk' || since < held.at);
}

/** What the member's newest receipt says of each entry that it does not lack. */
export function standingsOf(replica: Replica, member: Member) {
  const { state, holdings } = replica;
  const { runs = [], time = 0 } = state.peers[member.did]?.receipt ?? {};
  return holdings.compare(runs, (held) => replica.listedUntil(held) > time && mayRead(held, member, false));
}

export const isSilent = ({ state, now }: Replica, member: Member) =>
  hasNotUpgraded(state, member) || now - Math.max(member.since, state.peers[member.did]?.heardAt ?? 0) > SILENT_MS;

/** What this member lacks, and will not find in the room. */
export function missedBy(replica: Replica, member: Member, isInDoubt: boolean): Held[] {
  const { state, me } = replica;
  const receipt = state.peers[member.did]?.receipt;
  // Our own key is served only when another home has spoken.
  if (member.did === me && !receipt?.seq) return [];
  const [standings, onlyRoster] = [standingsOf(replica, member), isSilent(replica, member)];
  return replica.owed.filter(
    (held) =>
      !standings.has(held.id) &&
      // It may be of a version that was replaced, which nobody wants.
      !state.partial[held.subject]?.isDocument &&
      (held.stream === 'roster' || !onlyRoster) &&
      mayRead(held, member, isInDoubt) &&
      // An entry that was not owed when the room started over still has a seq of the old numbering.
      (held.copy > state.room.seq || !held.copyTo.includes(member.tag) || isCopyMissed(held.copy, receipt?.seq ?? 0)),
  );
}

/** Those who were removed and may not know. After 30 days, only if they have written since the last notice. */
export function untold(replica: Replica): FormerMember[] {
  const { state, now } = replica;
  return state.roster.former.filter((former) => {
    const { did, removal } = former;
    if (!removal || hasNotUpgraded(state, former)) return false;
    const { toldIn = NO_COPY, receipt, heardAt = 0 } = state.peers[did] ?? {};
    const hasWritten = (receipt?.seq ?? 0) >= Math.max(1, toldIn) && heardAt >= removal.at;
    // A leaver knows, unless it writes from another home, or is back by an admission that we lack.
    return hasWritten || (!removal.hasLeft && toldIn === NO_COPY && now - removal.at < SILENT_MS);
  });
}
