// A former owner's home that missed its handover can seem to close a team, to a member who missed it too.

import type { Call } from '../../core/call.js';
import { TALK_LIFE_MS } from '../../mail/resending.js';
import type { Vault } from '../../outbox/index.js';
import type { Did } from '../../protocol/did.js';
import { formerMemberOf } from './protocol/roster.js';
import type { TeamState } from './protocol/state.js';
import { serviceTime } from './protocol/state.js';
import { stateOf } from './state.js';
import { fetchTeam } from './sync.js';

function mayGoOn(state: TeamState, me: Did): boolean {
  const { roster, broke } = state;
  const closedAt = formerMemberOf(roster, me)?.removal?.at ?? 0;
  return broke !== undefined && roster.members.length === 0 && serviceTime(state) - closedAt < TALK_LIFE_MS;
}

/** For 30 days after a close that followed a break, looks whether the members go on. They post the handover again. */
export async function lookAtClosedTeams(call: Call, vault: Vault): Promise<void> {
  for (const team of vault.account.teams.all())
    if (team.standing === 'removed' && mayGoOn(stateOf(vault, team), vault.did)) await fetchTeam(call, vault, team);
}
