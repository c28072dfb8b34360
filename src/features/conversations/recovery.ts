import type { Call } from '../../core/call.js';
import type { Vault } from '../../outbox/index.js';
import { elapsedSince, HOUR_MS } from '../../protocol/time.js';
import type { Account } from '../../store/account.js';
import { recoverProfile } from '../people/profile-upkeep.js';
import { recoverConversations } from './backups.js';

export const isRecoveryDue = (account: Account) => elapsedSince(account.fact('recoveredAt')) >= HOUR_MS;

/** Finds the mailbox and the conversations that this key has left on the service from other homes. */
export async function recover(call: Call, vault: Vault): Promise<void> {
  await Promise.all([recoverProfile(call, vault), recoverConversations(call, vault)]);
  vault.account.setFact('recoveredAt', Date.now());
}
