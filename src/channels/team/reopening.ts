// A former owner's home that missed its handover can seem to close a team, to a member who missed it too.

import type { Call } from '../../core/call.js';
import { TALK_LIFE_MS } from '../../mail/resending.js';
import type { Vault } from '../../outbox/index.js';
import { formerMemberOf, memberOf } from './protocol/roster.js';
import type { TeamState } from './protocol/state.js';
import { serviceTime } from './protocol/state.js';
import { changeTeam, stateOf } from './state.js';
import { fetchTeam } from './sync.js';

function mayGoOn(state: TeamState, vault: Vault): boolean {
  const { roster, broke } = state;
  const closedAt = formerMemberOf(roster, vault.did)?.removal?.at ?? 0;
  const isClosed = !memberOf(roster, roster.owner);
  return broke !== undefined && isClosed && serviceTime(state) - closedAt < TALK_LIFE_MS;
}

/** For 30 days after a close that followed a break, looks whether the members go on. They post the handover again. */
export async function lookAtClosedTeams(call: Call, vault: Vault): Promise<void> {
  for (const team of vault.account.teams.all()) {
    if (team.standing !== 'removed' || !mayGoOn(stateOf(vault, team), vault)) continue;
    await fetchTeam(call, vault, team);
    changeTeam(vault, team, ({ state, me }) => {
      if (memberOf(state.roster, me)) state.ended = undefined;
    });
  }
}
