// An encrypted note by which a restored key finds its teams.

import type { Call } from '../../core/call.js';
import { backupNote } from '../../mail/recovery.js';
import type { Vault } from '../../outbox/index.js';
import { send } from '../../outbox/index.js';
import { toTeam } from '../../protocol/address.js';
import type { JsonObject } from '../../protocol/json.js';
import { fromUser } from '../../protocol/line.js';
import { adoptName, checkName } from '../../protocol/names.js';
import { MAX_NOTE_LENGTH } from '../../protocol/sweep.js';
import { hasEnded, type Team } from '../../store/teams.js';
import { parseEntry, type TeamEntry } from './protocol/entry.js';
import { parseAs } from './protocol/formats.js';
import { recoveryNoteOf, showsReturn, startFromNote } from './protocol/restoring.js';
import { newTeamState } from './protocol/state.js';
import type { NamedTeam } from './state.js';
import { addTeam, changeTeam, freeTeamName, reload, rosterMark } from './state.js';

export const isBackupDue = ({ backupDueAt = Infinity }: Team) => backupDueAt <= Date.now();

export async function backUpTeam(call: Call, vault: Vault, named: NamedTeam): Promise<void> {
  const { team, state, replica } = reload(vault, named);
  const { name, room, ownersName } = team;
  const { members, runs, term, until, handovers } = recoveryNoteOf(replica);
  const noteWith = (entries: TeamEntry[]) =>
    backupNote(vault, toTeam(name), room, {
      name,
      isOurName: true,
      ownersName,
      owner: state.founder,
      members: members.map(({ name, did, x25519, tag }) => [name, did, x25519, tag]),
      runs,
      term,
      until,
      removals: Object.fromEntries(members.flatMap(({ tag, after }) => (after?.length ? [[tag, after]] : []))),
      handovers: entries.map(({ signed }) => signed),
    });
  const whole = noteWith(handovers);
  // Without them, a restored home waits for a member who has them.
  await send(call, { main: whole.value.length <= MAX_NOTE_LENGTH ? whole : noteWith([]) });
  changeTeam(vault, team, (now) => {
    now.state.backup = { at: Date.now(), roster: rosterMark(state) };
  });
}

/** Does nothing unless it is the backup of a team that is not stored here, or that our key has joined again. */
export function restoreTeam(vault: Vault, note: JsonObject): void {
  const { teams, database } = vault.account;
  const backup = parseAs('backup', note);
  if (!backup) return;
  const {
    room,
    owner,
    members = [],
    runs,
    term = 0,
    until = 0,
    handovers = [],
    isOurName,
    ownersName = backup.name,
  } = backup;
  const wanted = isOurName || owner === vault.did ? checkName('team', fromUser(backup.name)) : adoptName(backup.name);
  const recovery = {
    members: members.map(([name, did, x25519, tag]) => ({ name, did, x25519, tag, after: backup.removals?.[tag] })),
    runs,
    term,
    until,
    handovers: handovers.flatMap((signed) => parseEntry(signed) ?? []),
  };
  database.transaction(() => {
    const known = teams.all().find((team) => team.room === room);
    if (known && !(hasEnded(known) && showsReturn(reload(vault, known).replica, recovery))) return;
    const team = known ?? addTeam(vault, freeTeamName(vault, wanted), room, newTeamState(owner), ownersName);
    changeTeam(vault, team, (replica) => {
      startFromNote(replica, recovery);
      // The note is left as it is until this home knows more than it does.
      replica.state.backup = { at: Date.now(), roster: rosterMark(replica.state) };
    });
  });
}
