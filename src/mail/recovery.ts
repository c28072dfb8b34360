// The room and key of a conversation or a team exist only in the members' stores. An encrypted note, in a namespace that
// follows from our key, lets the key file alone find them again.

import limitTo from 'p-limit';
import type { AddressBook } from '../core/address-book.js';
import type { Call } from '../core/call.js';
import type { SealedNote, Vault } from '../outbox/index.js';
import { openVault, send } from '../outbox/index.js';
import type { Address } from '../protocol/address.js';
import { labelOf } from '../protocol/address.js';
import { isCount, tryParseObject } from '../protocol/json.js';
import { ours } from '../protocol/line.js';
import type { Name } from '../protocol/names.js';
import { checkName, isName } from '../protocol/names.js';
import { elapsedSince, HOUR_MS } from '../protocol/time.js';
import { fetchKeys, fetchNote } from '../service/notes.js';
import type { Account } from '../store/account.js';
import type { ClosedRoom } from '../store/closed-rooms.js';
import { hasEnded } from '../store/teams.js';
import type { Channel, MailContext } from './channel.js';
import type { Job } from './jobs.js';

const MAX_BACKUPS = 5000;

const namespaceOf = (vault: Vault) => checkName('namespace', ours`p-${vault.digest('backups')}`);
const keyOf = (vault: Vault, kind: Address['kind'], room: string) =>
  checkName('key', kind === 'team' ? ours`t-${vault.digest(`team|${room}`)}` : vault.digest(`backup|${room}`));

export function backupNote(vault: Vault, to: Address, room: Name, fields: object): SealedNote {
  return {
    kind: 'sealed-note',
    to,
    summary: `Back up ${labelOf(to)}`,
    isRoutine: true,
    path: { namespace: namespaceOf(vault), key: keyOf(vault, to.kind, room) },
    value: vault.seal(Buffer.from(JSON.stringify({ version: 1, room, ...fields }))),
  };
}

/** The service deletes no note on request, so a forgotten room's backup is replaced with one that says how far it had come. */
export function erasureJobs({ account: { closedRooms, teams, conversations } }: AddressBook): Job[] {
  const isFollowedAgain = ({ room }: ClosedRoom) =>
    conversations.inRoom(room) || teams.all().some((team) => team.room === room);
  return closedRooms.withBackups().map((closed) => {
    const mustWrite = closed.backupUntil > Date.now() && !isFollowedAgain(closed);
    return {
      name: `erase ${closed.room}`,
      ifFailed: ours`The backup of something that was forgotten could not be erased`,
      ...(mustWrite && { writesTo: [closed], needsKey: true }),
      async run(call) {
        if (mustWrite)
          await send(call, { main: backupNote(await openVault(call), closed, closed.room, { closedAt: closed.seq }) });
        closedRooms.save(closed);
      },
    };
  });
}

async function restoreBackups(call: Call, vault: Vault, channels: Channel[]): Promise<void> {
  const { conversations, teams, closedRooms } = vault.account;
  const [namespace, closed] = [namespaceOf(vault), closedRooms.all()];
  const known = new Set<string>([
    ...[...conversations.all(), ...closed].map(({ room }) => keyOf(vault, 'dm', room)),
    ...[...teams.all(), ...closed].map(({ room }) => keyOf(vault, 'team', room)),
  ]);
  // Another home may have joined it again.
  for (const { room } of teams.all().filter(hasEnded)) known.delete(keyOf(vault, 'team', room));
  const keys = (await fetchKeys(call, namespace)).filter(isName).filter((key) => !known.has(key));
  await limitTo(8).map(keys.slice(0, MAX_BACKUPS), async (key) => {
    const note = (await fetchNote(call, { namespace, key }))?.reveal() ?? '';
    const backup = tryParseObject(vault.unseal(note)?.toString() ?? '') ?? {};
    const { room, closedAt } = backup;
    // A team's note says more again once its key is invited back.
    if (typeof room === 'string' && isName(room) && isCount(closedAt) && key === keyOf(vault, 'dm', room))
      closedRooms.save({ room, seq: closedAt });
    else for (const channel of channels) channel.restore?.(vault, backup);
  });
}

export const isRecoveryDue = (account: Account) => elapsedSince(account.fact('recoveredAt')) >= HOUR_MS;

/** Finds what this key has left on the service from other homes, at most once an hour. */
export async function recover({ call, vault, channels }: MailContext): Promise<void> {
  if (!vault || !isRecoveryDue(vault.account)) return;
  const all = Object.values(channels);
  await Promise.all([restoreBackups(call, vault, all), ...all.map((channel) => channel.recover?.(call, vault))]);
  vault.account.setFact('recoveredAt', Date.now());
}
