// The room and key of a conversation that we opened exist only in our store and with the peer. An encrypted note lets
// the key file alone find them again.

import limitTo from 'p-limit';
import type { Call } from '../../core/call.js';
import { backupNamespace, mayWriteUnattended, openBackup, send, type Vault } from '../../outbox/index.js';
import { isName } from '../../protocol/names.js';
import { elapsedSince } from '../../protocol/time.js';
import { fetchKeys, fetchNote } from '../../service/notes.js';
import type { Account } from '../../store/account.js';
import type { Conversation } from '../../store/conversations.js';
import { RENEW_AFTER_MS } from '../people/profile-upkeep.js';
import { restoreTeam, teamBackupKey } from '../teams/backup.js';
import { isIdle } from './invitations.js';
import { channelOf } from './lines.js';

const MAX_BACKUPS = 5000;

export const needsBackup = ({ backedUpAt }: Pick<Conversation, 'backedUpAt'>) =>
  backedUpAt !== undefined && elapsedSince(backedUpAt) >= RENEW_AFTER_MS;

/** Of conversations that only the peer has kept alive lately. */
export function dueBackups({ session }: Call, account: Account): Conversation[] {
  const due = account.conversations
    .all()
    .filter((conversation) => needsBackup(conversation) && conversation.heardAt && !isIdle(conversation));
  return due.filter(({ peer }) => mayWriteUnattended(session, [{ peer }]));
}

export async function renewBackup(call: Call, vault: Vault, conversation: Conversation): Promise<void> {
  await send(call, { main: { kind: 'backup', peer: conversation.peer, channel: channelOf(vault, conversation) } });
  vault.account.conversations.update(conversation, { backedUpAt: Date.now() });
}

export async function recoverConversations(call: Call, vault: Vault): Promise<void> {
  const { conversations, database } = vault.account;
  const namespace = backupNamespace(vault);
  const closed = conversations.closed();
  const known = new Set([
    ...[...conversations.all(), ...closed].map(({ room }) => vault.digest(`backup|${room}`)),
    ...[...vault.account.teams.all(), ...closed].map(({ room }) => teamBackupKey(vault, room)),
  ]);
  const keys = (await fetchKeys(call, namespace)).filter(isName).filter((key) => !known.has(key));
  await limitTo(8).map(keys.slice(0, MAX_BACKUPS), async (key) => {
    const note = (await fetchNote(call, { namespace, key }))?.reveal() ?? '';
    restoreTeam(vault, note);
    const backup = openBackup(vault, note);
    database.transaction(() => {
      if (!backup || conversations.inRoom(backup.channel.room)) return;
      const now = Date.now();
      conversations.add(backup.peer, backup.channel.room, {
        sealedKey: vault.seal(backup.channel.key),
        activeAt: now,
        joinedAt: now,
        backedUpAt: 0,
      });
    });
  });
}
