import { program } from '../../home/hints.js';
import { failure } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import { hasEnded, type Team, teamLabel } from '../../store/teams.js';

/** What keeps us from taking part as usual, and the way on. */
export function standingLine(team: Team): Line | undefined {
  const label = teamLabel(team);
  const needs = ours`That needs writing on for ${label} without confirmation, or the user runs "${program()} team list".`;
  const isStuck = (team.dueAt ?? Infinity) <= Date.now();
  switch (team.standing) {
    case 'member':
      return undefined;
    case 'admitting':
      return ours`Someone with a code waits to be admitted to ${label}. ${needs}`;
    case 'joining':
      return ours`${label} waits for its owner to admit you, at their next inbox check. If the code expired first, the user needs a new one.`;
    case 'catching-up':
      return isStuck
        ? ours`${label} has missed lines, and is held until a member is asked for them. ${needs}`
        : ours`${label} has missed lines, and is held until another member's next inbox check supplies them. Wait with technocore_inbox.`;
    case 'left':
    case 'removed':
      return ours`You are no longer in ${label}. Only the user can join again, with a new code.`;
  }
}

export function refuseUnlessReady(team: Team): void {
  if (team.standing === 'member' || team.standing === 'admitting') return;
  throw failure(hasEnded(team) ? 'NOT_A_MEMBER' : 'BUSY', ours`Nothing was sent. ${standingLine(team) ?? ''}`);
}

export const teamNotices = (teams: Team[]) =>
  teams.flatMap((team) => (hasEnded(team) ? [] : (standingLine(team) ?? [])));
