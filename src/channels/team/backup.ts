// An encrypted note by which a restored key finds its teams.

import type { Call } from '../../core/call.js';
import { backupNote } from '../../mail/recovery.js';
import type { Vault } from '../../outbox/index.js';
import { send } from '../../outbox/index.js';
import { toTeam } from '../../protocol/address.js';
import type { JsonObject } from '../../protocol/json.js';
import { fromUser } from '../../protocol/line.js';
import { adoptName, checkName } from '../../protocol/names.js';
import { parseAs } from './protocol/formats.js';
import { rosterOf } from './protocol/roster.js';
import { newTeamState } from './protocol/state.js';
import type { NamedTeam } from './state.js';
import { addTeam, changeTeam, freeTeamName, reload, rosterMark } from './state.js';

export async function backUpTeam(call: Call, vault: Vault, named: NamedTeam): Promise<void> {
  const { team, state, replica } = reload(vault, named);
  const { name, room, ownersName } = team;
  const members = state.roster.members.map(({ name, did, x25519, tag }) => [name, did, x25519, tag]);
  const runs =
    state.noted ??
    replica.holdings
      .runs()
      .filter(([, stream]) => stream === 'roster')
      .slice(0, 10);
  await send(call, {
    main: backupNote(vault, toTeam(name), room, {
      name,
      isOurName: true,
      ownersName,
      owner: state.founder,
      members,
      runs,
    }),
  });
  changeTeam(vault, team, (now) => {
    now.state.backup = { at: Date.now(), roster: rosterMark(state) };
  });
}

/** Does nothing unless it is the backup of a team that is not stored here. */
export function restoreTeam(vault: Vault, note: JsonObject): void {
  const { teams, database } = vault.account;
  const backup = parseAs('backup', note);
  if (!backup) return;
  const { room, owner, members = [], runs, isOurName, ownersName = backup.name } = backup;
  const wanted = isOurName || owner === vault.did ? checkName('team', fromUser(backup.name)) : adoptName(backup.name);
  const now = Date.now();
  const state = newTeamState(owner, {
    base: members.map(([name, did, x25519, tag]) => ({ name, did, x25519, tag, since: now })),
    noted: runs,
    newsFrom: now,
    // The room may have started over since the note was written.
    broke: { count: 0, after: 0, marks: [] },
    receiptDue: 'urgent',
  });
  // The note is left as it is until this home knows more than it does.
  state.backup = { at: now, roster: rosterMark({ ...state, roster: rosterOf(owner, state.base, []) }) };
  database.transaction(
    () =>
      teams.all().some((team) => team.room === room) ||
      addTeam(vault, freeTeamName(vault, wanted), room, state, ownersName),
  );
}
