import { membersAhead } from '../../channels/team/protocol/doubt.js';
import type { Replica } from '../../channels/team/protocol/replica.js';
import { membersToAsk } from '../../channels/team/protocol/restoring.js';
import { lackingMembers } from '../../channels/team/protocol/settling.js';
import { hasNotUpgraded } from '../../channels/team/protocol/state.js';
import { labelsOf, notUpgradedNotices, standingLine } from '../../channels/team/standing.js';
import { reload } from '../../channels/team/state.js';
import type { Output } from '../../core/printer.js';
import { noticeLines, type Printer } from '../../core/printer.js';
import type { Vault } from '../../outbox/index.js';
import type { Did } from '../../protocol/did.js';
import { inside } from '../../protocol/fence.js';
import type { Line } from '../../protocol/line.js';
import { given, ours, plural } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import { Untrusted } from '../../protocol/untrusted.js';
import type { Standing, Team } from '../../store/teams.js';
import { hasEnded, teamLabel } from '../../store/teams.js';

export interface TeamInfo {
  name: OwnName;
  standing: Standing;
  members: { name: Untrusted; did: Did; isOwner: boolean; isMe: boolean }[];
  notices: Line[];
}

/** For the owner: those who, as far as it knows, would still write to the member whom it removed last. */
function unconfirmedNotices(team: Team, replica: Replica): Line[] {
  const { state, me } = replica;
  const removals = state.roster.former.flatMap(({ removal }) => (removal?.hasLeft === false ? removal : []));
  const held = replica.find(removals.sort((a, b) => a.at - b.at).at(-1)?.id ?? '');
  const lacking = held && state.roster.owner === me ? lackingMembers(replica, held) : [];
  if (lacking.length === 0) return [];
  const warning = lacking.some((member) => hasNotUpgraded(state, member))
    ? ours` Those who have not upgraded still write to the removed member.`
    : ours``;
  return [
    ours`The last removal is not yet confirmed by ${labelsOf(me, team, state, lacking)}. A member with writing off never confirms.${warning}`,
  ];
}

/** For the owner, whose doubt keeps the others in theirs. */
function doubtNotices(team: Team, replica: Replica): Line[] {
  const { state, me } = replica;
  const awaited = state.roster.owner === me ? [...new Set([...membersAhead(replica), ...membersToAsk(replica)])] : [];
  if (awaited.length === 0) return [];
  const others = awaited.filter(({ did }) => did !== me);
  return given([
    ours`This home lacks changes of the members, perhaps a removal, so check that all who are listed should be in. Until it has them, members must approve their drafts.`,
    others.length > 0 &&
      ours`It waits for an inbox check by ${labelsOf(me, team, state, others)}. If they are gone, remove them.`,
    others.length < awaited.length &&
      ours`It waits for an inbox check by another home of yours. If that is gone, the wait ends after 30 days of its silence, provided that you have approved a draft here.`,
  ]);
}

export function describeTeam(vault: Vault, named: Team, notices: Line[] = []): TeamInfo {
  const { team, state, replica } = reload(vault, named);
  const members = state.roster.members.map(({ name, did }) => ({
    name: new Untrusted(name),
    did,
    isOwner: did === state.roster.owner,
    isMe: did === vault.did,
  }));
  const standing = given([
    standingLine(team),
    ...notUpgradedNotices(vault.did, team, state),
    ...unconfirmedNotices(team, replica),
    ...doubtNotices(team, replica),
  ]);
  return {
    name: team.name,
    standing: team.standing,
    members: hasEnded(team) ? [] : members,
    notices: [...standing, ...notices],
  };
}

export function renderTeams(teams: TeamInfo[], printer: Printer): Output {
  if (teams.length === 0) return [ours`no teams`];
  return teams.flatMap((team) => [
    team.members.length > 0 ? ours`${teamLabel(team)}, ${plural(team.members.length, 'member')}` : teamLabel(team),
    ...printer.framed(
      team.members.map(
        ({ name, did, isOwner, isMe }) =>
          inside`@${team.name}/${name} ${did}${ours`${isOwner ? ' owner' : ''}${isMe ? ' (you)' : ''}`}`,
      ),
    ),
    ...noticeLines(team.notices),
  ]);
}
