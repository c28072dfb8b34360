import { summaryOf } from '../../channels/team/post.js';
import { type TeamState, voidCodesMadeBefore } from '../../channels/team/protocol/state.js';
import { changeTeam } from '../../channels/team/state.js';
import type { Call } from '../../core/call.js';
import type { SealedNote, Vault } from '../../outbox/index.js';
import { send } from '../../outbox/index.js';
import { toTeam } from '../../protocol/address.js';
import type { Line } from '../../protocol/line.js';
import { ours, plural } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import { codePath } from '../../protocol/team-code.js';
import type { Team } from '../../store/teams.js';
import { whatFailed } from './what-failed.js';

export function codeNote(
  action: 'invite' | 'join' | 'revoke',
  team: OwnName,
  secret: string,
  value: string,
): SealedNote {
  return {
    kind: 'sealed-note',
    to: toTeam(team),
    summary: summaryOf(action, team),
    path: codePath(secret),
    value,
    isRoutine: action === 'revoke',
  };
}

/** Voids the codes that have admitted nobody yet, and says so. Their notes only tell a holder at once. */
export async function voidCodes(
  call: Call,
  vault: Vault,
  team: Team,
  { codes, applicants }: TeamState,
): Promise<Line[]> {
  changeTeam(vault, team, ({ state }) => voidCodesMadeBefore(state, Infinity));
  const live = codes.filter(({ expiresAt }) => expiresAt > Date.now());
  const notices = await whatFailed(async () => {
    for (const { secret } of live) await send(call, { main: codeNote('revoke', team.name, secret, 'void') });
  }, ours`Whoever tries one is not told that it is void`);
  const count = live.length + applicants.length;
  return count > 0
    ? [
        ours`Voided ${plural(count, 'code')} that had admitted nobody yet. Make new ones for those who should join.`,
        ...notices,
      ]
    : [];
}
