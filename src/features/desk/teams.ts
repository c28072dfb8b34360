import { senderLabel } from '../../channels/team/news.js';
import { byKey } from '../../channels/team/protocol/documents.js';
import { stateOf } from '../../channels/team/state.js';
import { tasksOf } from '../../channels/team/tasks.js';
import type { Task } from '../../core/task.js';
import type { MailContext } from '../../mail/channel.js';
import type { Vault } from '../../outbox/index.js';
import type { Line } from '../../protocol/line.js';
import { Untrusted } from '../../protocol/untrusted.js';
import type { Team } from '../../store/teams.js';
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

export function deskTeams({ account, vault }: MailContext, onFault: (error: unknown) => void): DeskTeam[] {
  if (!vault) return [];
  return account.teams.all().flatMap((team) => {
    try {
      return {
        ...describeTeam(vault, team),
        thread: team.thread,
        tasks: tasksOf(vault, team),
        documents: documentsOf(vault, team),
      };
    } catch (error) {
      onFault(error);
      return [];
    }
  });
}
