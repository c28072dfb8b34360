import type { MailContext } from '../../mail/channel.js';
import type { Task } from '../teams/task.js';
import { describeTeam, type TeamInfo } from '../teams/team-info.js';

export interface DeskTeam extends TeamInfo {
  /** The id of its thread. */
  thread: number;
  tasks: Task[];
}

export function deskTeams({ account, vault }: MailContext, onFault: (error: unknown) => void): DeskTeam[] {
  if (!vault) return [];
  return account.teams.all().flatMap((team) => {
    try {
      return { ...describeTeam(vault, team), thread: team.thread, tasks: [] };
    } catch (error) {
      onFault(error);
      return [];
    }
  });
}
