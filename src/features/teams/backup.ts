// An encrypted note by which a restored key finds its teams.
import type { Call } from '../../core/call.js';
import { backupNamespace, send, type Vault } from '../../outbox/index.js';
import { tryParseObject } from '../../protocol/json.js';
import { checkName } from '../../protocol/names.js';
import type { Team } from '../../store/teams.js';
import { parseAs } from './formats.js';
import { changeState, fieldsFor, freeName, newState, type TeamState } from './state.js';

export const teamBackupKey = (vault: Vault, room: string) => checkName('key', `t-${vault.digest(`team|${room}`)}`);

export async function backUp(call: Call, vault: Vault, team: Team, { owner, newestEpoch: epoch }: TeamState) {
  const { name, room } = team;
  const value = vault.seal(Buffer.from(JSON.stringify({ version: 1, name, room, owner, epoch })));
  const path = { namespace: backupNamespace(vault), key: teamBackupKey(vault, room) };
  await send(call, { main: { kind: 'team-note', team: name, action: 'upkeep', path, value } });
  changeState(vault, team, (state) => {
    state.backup = { at: Date.now(), epoch };
  });
}

/** Does nothing unless the note is the backup of a team that is not stored here. */
export function restoreTeam(vault: Vault, note: string): void {
  const { teams, database } = vault.account;
  const backup = parseAs('backup', tryParseObject(vault.unseal(note)?.toString() ?? ''));
  if (!backup) return;
  const { room, owner, epoch } = backup;
  database.transaction(() => {
    if (teams.all().some((team) => team.room === room)) return;
    const name = checkName(
      'team',
      freeName(backup.name, (name) => teams.find(name) !== undefined),
    );
    const state = newState(owner, { newestEpoch: epoch, doubt: { since: Date.now(), after: 0 } });
    teams.add(name, room, fieldsFor(vault, state));
  });
}
