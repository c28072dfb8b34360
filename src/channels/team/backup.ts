// An encrypted note by which a restored key finds its teams.

import type { Call } from '../../core/call.js';
import { backupNote } from '../../mail/recovery.js';
import type { Vault } from '../../outbox/index.js';
import { send } from '../../outbox/index.js';
import { toTeam } from '../../protocol/address.js';
import type { JsonObject } from '../../protocol/json.js';
import { fromUser } from '../../protocol/line.js';
import { adoptName, checkName } from '../../protocol/names.js';
import type { Team } from '../../store/teams.js';
import { parseAs } from './formats.js';
import type { TeamState } from './state.js';
import { changeState, fieldsFor, freeTeamName, newState } from './state.js';

export async function backUp(call: Call, vault: Vault, team: Team, { owner, newestEpoch: epoch }: TeamState) {
  const { name, room, ownersName } = team;
  await send(call, {
    main: backupNote(vault, toTeam(name), room, { name, isOurName: true, ownersName, owner, epoch }),
  });
  changeState(vault, team, (state) => {
    state.backup = { at: Date.now(), epoch };
  });
}

/** Does nothing unless it is the backup of a team that is not stored here. */
export function restoreTeam(vault: Vault, note: JsonObject): void {
  const { teams, database } = vault.account;
  const backup = parseAs('backup', note);
  if (!backup) return;
  const { room, owner, epoch, isOurName, ownersName = backup.name } = backup;
  const wanted = isOurName || owner === vault.did ? checkName('team', fromUser(backup.name)) : adoptName(backup.name);
  database.transaction(() => {
    if (teams.all().some((team) => team.room === room)) return;
    const state = newState(owner, { newestEpoch: epoch, doubt: { since: Date.now(), after: 0 } });
    teams.add(freeTeamName(vault, wanted), room, { ...fieldsFor(vault, state), ownersName });
  });
}
