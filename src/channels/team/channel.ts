import type { Channel } from '../../mail/channel.js';
import { labelOf } from '../../protocol/address.js';
import { ours } from '../../protocol/line.js';
import { teamLabel } from '../../store/teams.js';
import { restoreTeam } from './backup.js';
import { claimJobs } from './claims.js';
import { showRow, teamPresenter } from './present.js';
import { lookAtClosedTeams } from './reopening.js';
import { notUpgradedNotices, partialNotices, teamNotices } from './standing.js';
import { stateOf } from './state.js';
import { fetchTeam } from './sync.js';
import { teamJobs } from './tend.js';

export const teamChannel: Channel = {
  follow({ call, account, vault, focus }) {
    if (!vault) return [];
    return account.teams
      .current()
      .filter((team) => !focus || labelOf(focus) === teamLabel(team))
      .map((team) => ({
        ...team,
        tier: 'team',
        activeAt: team.movedAt ?? 0,
        label: teamLabel(team),
        fetch: () => fetchTeam(call, vault, team),
      }));
  },
  view({ account, vault }, { name }) {
    const team = account.teams.find(name);
    if (!vault || !team) return undefined;
    const state = stateOf(vault, team);
    return {
      label: teamLabel(team),
      // The former protocol left numbers out.
      isSparse: true,
      isInside: true,
      presenter: (select) => teamPresenter(vault, team, state, select),
      contentOf: (line) => showRow(vault, team, state, line).content,
      notices: [
        ...teamNotices([team]),
        ...notUpgradedNotices(vault.did, team, state),
        ...partialNotices(vault.did, team, state),
      ],
    };
  },
  ringWords({ account }, { name }) {
    const team = account.teams.find(name);
    return team && ours`in ${teamLabel(team)}`;
  },
  afterCheck: ({ account }) => teamNotices(account.teams.all()),
  jobs: (book) => [...teamJobs(book), ...claimJobs(book)],
  restore: restoreTeam,
  recover: lookAtClosedTeams,
};
