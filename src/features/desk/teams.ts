import { senderLabel } from '../../channels/team/news.js';
import { byKey } from '../../channels/team/protocol/documents.js';
import { stateOf } from '../../channels/team/state.js';
import { tasksOf } from '../../channels/team/tasks.js';
import type { Task } from '../../core/task.js';
import type { MailContext } from '../../mail/channel.js';
import type { Vault } from '../../outbox/index.js';
import { type Line, ours } from '../../protocol/line.js';
import { Untrusted } from '../../protocol/untrusted.js';
import { hasEnded, type Team, teamLabel } from '../../store/teams.js';
import { describeTeam, type TeamInfo } from '../teams/team-info.js';

export interface DeskDocument {
  key: Untrusted;
  /** Who wrote its present version, and when. */
  by: Line;
  at: number;
}

export interface DeskTeam extends TeamInfo {
  /** The id of its thread. */
  thread: number;
  /** Present once we are no longer in it: how that came about. */
  ending?: Line;
  tasks: Task[];
  /** The latest first. */
  documents: DeskDocument[];
}

function documentsOf(vault: Vault, team: Team): DeskDocument[] {
  const state = stateOf(vault, team);
  return [...byKey(state.documents)]
    .map(([key, { by, at }]) => ({
      key: new Untrusted(key, 'inside'),
      by: senderLabel(vault.did, team, state, by),
      at: at - state.offset,
    }))
    .sort((a, b) => b.at - a.at);
}

function endingOf(vault: Vault, team: Team): Line | undefined {
  if (!hasEnded(team)) return undefined;
  const label = teamLabel(team);
  if (stateOf(vault, team).roster.members.length === 0) return ours`${label} was closed by its owner`;
  return team.standing === 'left' ? ours`Your agent has left ${label}` : ours`Your agent was removed from ${label}`;
}

export function deskTeams({ account, vault }: MailContext, onFault: (error: unknown) => void): DeskTeam[] {
  if (!vault) return [];
  return account.teams.all().flatMap((team) => {
    try {
      return {
        ...describeTeam(vault, team),
        thread: team.thread,
        ending: endingOf(vault, team),
        tasks: tasksOf(vault, team),
        documents: documentsOf(vault, team),
      };
    } catch (error) {
      onFault(error);
      return [];
    }
  });
}
