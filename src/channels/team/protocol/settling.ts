// What follows from a change of a replica: confirmations, messages that are given up, and our own standing.

import { afterProgress, TALK_LIFE_MS } from '../../../mail/resending.js';
import { causeOfDoubt, forgetLostHome, lacksRoster } from './doubt.js';
import { owedUntil } from './entry.js';
import { standingsOf } from './owed.js';
import type { Replica } from './replica.js';
import { isNoteSpent } from './restoring.js';
import { formerMemberOf, type Member, memberOf, oldTagOf } from './roster.js';
import type { Held } from './shelf.js';
import { hasStoppedAsking, isBeforeJoining } from './state.js';

/** Notes what the receipts show for the first time. */
function confirm(replica: Replica): void {
  const changed = new Set<Held>();
  const named = new Map<string, string[]>();
  /** A message that names members has not arrived until it reaches one of those. */
  const isAddressed = ({ id, subject }: Held, { tag }: Member) => {
    const tags = named.get(subject) ?? replica.shelf.open(id).rings ?? [];
    named.set(subject, tags);
    return tags.includes(tag) || !replica.state.roster.members.some((other) => tags.includes(other.tag));
  };
  for (const member of replica.state.roster.members.filter(({ did }) => did !== replica.me))
    for (const [id, standing] of standingsOf(replica, member)) {
      const held = replica.find(id);
      if (!held || standing === 'unsure') continue;
      if (!held.heldBy.includes(member.tag)) {
        changed.add(Object.assign(held, { heldBy: [...held.heldBy, member.tag] }));
        // Anyone can show progress by writing entries of its own.
        const peer = replica.peer(member.did);
        if (held.by !== member.did) peer.serving = afterProgress(peer.serving);
      }
      const reach = standing === 'read' ? standing : 'delivered';
      const goesFurther = held.reach && held.reach !== 'read' && held.reach !== reach;
      if (goesFurther && isAddressed(held, member)) changed.add(Object.assign(held, { reach }));
    }
  for (const held of changed) replica.update(held, {});
}

export const lackingMembers = ({ state, me }: Replica, { to, heldBy }: Held) =>
  state.roster.members.filter(({ did, tag }) => did !== me && to.includes(tag) && !heldBy.includes(tag));

function giveUp(replica: Replica): void {
  const { state, now } = replica;
  const told = new Set<string>();
  for (const held of replica.held.filter((each) => each.reach && !each.isGivenUp && owedUntil(each) <= now)) {
    replica.update(held, { isGivenUp: true });
    const lacking = lackingMembers(replica, held);
    if (lacking.length > 0 && !told.has(held.subject)) replica.news.push({ kind: 'given-up', at: held.at, lacking });
    if (lacking.length > 0) told.add(held.subject);
  }
  for (const [subject, { at, by, isDocument }] of Object.entries(state.partial).filter(
    ([, { at }]) => at + TALK_LIFE_MS <= now,
  )) {
    delete state.partial[subject];
    if (!isDocument) replica.news.push({ kind: 'never-whole', at, by });
  }
}

/** An admission from before our request may have ended, unless the owner has since written to us and shows no more of the roster. */
function isStillAdmitted(replica: Replica): boolean {
  const { state } = replica;
  const { roster, peers, joining } = state;
  // Whoever made the code may be gone.
  if (hasStoppedAsking(state, replica.now)) return true;
  return roster.members.some(({ did, x25519 }) => {
    const { heardAt = 0, receipt } = peers[did] ?? {};
    const isOwner = did === roster.owner || x25519 === joining?.ownerKey;
    return isOwner && !isBeforeJoining(state, heardAt) && lacksRoster(replica, receipt?.runs).length === 0;
  });
}

/** After any change. A membership ends only at the room's end, since a new admission may follow a removal. */
export function settle(replica: Replica, isAtHead: boolean): void {
  const { state, me } = replica;
  confirm(replica);
  giveUp(replica);
  forgetLostHome(replica);
  const member = memberOf(state.roster, me);
  const isFromBefore = isBeforeJoining(state, member?.admission ? member.since : 0);
  if (member && (!isFromBefore || isStillAdmitted(replica))) {
    if (isFromBefore) replica.news.push({ kind: 'joined', member, by: state.roster.owner });
    // A break hides no removal from the owner.
    const broke = state.roster.owner === me && !causeOfDoubt(replica) ? undefined : state.broke;
    Object.assign(state, { joining: undefined, broke });
  }
  if (state.noted && isNoteSpent(replica)) {
    const base = state.base.filter(({ did, tag }) => tag === oldTagOf(did));
    Object.assign(state, { noted: undefined, noteDate: undefined, askedMs: undefined, base });
    replica.refreshRoster();
  }
  const stranger = state.stranger?.did ?? '';
  if (memberOf(state.roster, stranger) ?? formerMemberOf(state.roster, stranger)) state.stranger = undefined;
  if (!causeOfDoubt(replica)) state.approved = undefined;
  const removal = formerMemberOf(state.roster, me)?.removal;
  if (removal && isAtHead && !state.joining) state.ended ??= removal.hasLeft ? 'left' : 'removed';
  // A close has proved void.
  if (state.ended === 'removed' && memberOf(state.roster, me)) state.ended = undefined;
}
