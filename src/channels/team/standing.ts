import { program } from '../../home/hints.js';
import type { Did } from '../../protocol/did.js';
import { failure } from '../../protocol/errors.js';
import type { Line } from '../../protocol/line.js';
import { joined, ours } from '../../protocol/line.js';
import type { Team } from '../../store/teams.js';
import { hasEnded, teamLabel } from '../../store/teams.js';
import { senderLabel } from './news.js';
import type { TeamState } from './protocol/state.js';
import { hasNotUpgraded } from './protocol/state.js';

const knowsNoRoster = ({ standing, members }: Team) => standing === 'catching-up' && members === '{}';

/** What keeps us from taking part as usual, and the way on. */
export function standingLine(team: Team): Line | undefined {
  const label = teamLabel(team);
  const needs = ours`That needs writing on for ${label}, or the user runs "${program()} team list".`;
  switch (team.standing) {
    case 'member':
      return undefined;
    case 'admitting':
      return ours`Someone with a code waits to be admitted to ${label}. ${needs}`;
    case 'joining':
      return ours`${label} waits for its owner to admit you, at their next inbox check. If the code expired or was voided first, the user needs a new one.`;
    case 'catching-up':
      return knowsNoRoster(team)
        ? ours`${label} waits for another member's next inbox check, which says who is in it.`
        : ours`${label} may have missed a removal, so what you write to it waits as a draft until its owner is heard from, or for the owner its members. Reading goes on.`;
    case 'left':
    case 'removed':
      return ours`You are no longer in ${label}. Only the user can join again, with a new code.`;
  }
}

export function refuseUnlessMember(team: Team): void {
  if (hasEnded(team) || team.standing === 'joining' || knowsNoRoster(team))
    throw failure(hasEnded(team) ? 'NOT_A_MEMBER' : 'BUSY', ours`Nothing was sent. ${standingLine(team) ?? ''}`);
}

export const teamNotices = (teams: Team[]) =>
  teams.flatMap((team) => (hasEnded(team) ? [] : (standingLine(team) ?? [])));

export const labelsOf = (me: Did, team: Team, state: TeamState, members: { did: Did }[]) =>
  joined(
    members.map(({ did }) => ours`@${senderLabel(me, team, state, did)}`),
    ', ',
  );

const notUpgraded = (me: Did, state: TeamState) =>
  state.roster.members.filter((member) => member.did !== me && hasNotUpgraded(state, member));

export function notUpgradedNotices(me: Did, team: Team, state: TeamState): Line[] {
  const behind = state.ended ? [] : notUpgraded(me, state);
  if (behind.length === 0) return [];
  return [
    ours`Not upgraded, as far as is known here: ${labelsOf(me, team, state, behind)}. They get what you write once their user has upgraded this program.`,
  ];
}

export const partialNotices = (me: Did, team: Team, state: TeamState) =>
  Object.values(state.partial)
    .filter(({ isDocument }) => !isDocument)
    .slice(0, 3)
    .map(({ by, held, count }) =>
      by === me
        ? ours`Of a long message of yours, ${held} of ${count} parts are here, and nobody is shown it without the rest. If its sending failed, repeat it.`
        : ours`Of a long message from @${senderLabel(me, team, state, by)}, ${held} of ${count} parts are here. It is shown once the rest have come.`,
    );
