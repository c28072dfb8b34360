import type { AddressBook } from '../../core/address-book.js';
import type { Job } from '../../mail/jobs.js';
import { backupNote } from '../../mail/recovery.js';
import type { Vault } from '../../outbox/index.js';
import { openVault, send } from '../../outbox/index.js';
import { toPeer } from '../../protocol/address.js';
import type { Did } from '../../protocol/did.js';
import { isDid } from '../../protocol/did.js';
import type { RoomKey } from '../../protocol/e2e.js';
import type { JsonObject } from '../../protocol/json.js';
import { ours } from '../../protocol/line.js';
import { isName } from '../../protocol/names.js';
import { elapsedSince, LIFE_MS, RENEW_AFTER_MS } from '../../protocol/time.js';
import type { Conversation } from '../../store/conversations.js';
import { roomKeyOf } from './lines.js';

export const needsBackup = ({ backedUpAt }: Conversation) =>
  backedUpAt !== undefined && elapsedSince(backedUpAt) >= RENEW_AFTER_MS;

export const conversationBackup = (vault: Vault, peer: Did, { room, key }: RoomKey) =>
  backupNote(vault, toPeer(peer), room, { peer, key: key.toString('base64url') });

/** For conversations that only the peer has kept alive lately. */
export function backupJobs({ account: { conversations } }: AddressBook): Job[] {
  return conversations
    .worthBackingUp(Date.now() - LIFE_MS)
    .filter(needsBackup)
    .map((conversation) => ({
      name: `back up ${conversation.room}`,
      ifFailed: ours`A conversation's backup could not be renewed`,
      writesTo: [toPeer(conversation.peer)],
      needsKey: true,
      isRenewal: true,
      async run(call) {
        const vault = await openVault(call);
        await send(call, { main: conversationBackup(vault, conversation.peer, roomKeyOf(vault, conversation)) });
        conversations.update(conversation, { backedUpAt: Date.now() });
      },
    }));
}

export function restoreConversation(vault: Vault, { peer, room, key }: JsonObject): void {
  const { conversations, database } = vault.account;
  if (typeof peer !== 'string' || typeof room !== 'string' || typeof key !== 'string' || !isDid(peer) || !isName(room))
    return;
  const state = {
    sealedKey: vault.seal(Buffer.from(key, 'base64url')),
    activeAt: Date.now(),
    joinedAt: Date.now(),
    backedUpAt: 0,
  };
  database.transaction(() => conversations.inRoom(room) ?? conversations.add(peer, room, state));
}
