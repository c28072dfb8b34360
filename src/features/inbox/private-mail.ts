import type { Call } from '../../core/call.js';
import { hasIdentity, openVault, type Vault } from '../../outbox/index.js';
import { explain, hasCode } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import { isRecoveryDue, recover } from '../conversations/recovery.js';
import { aside } from '../upkeep/aside.js';

function needsKey({ session }: Call): boolean {
  if (!hasIdentity(session)) return false;
  const account = session.store.account(session.didIfKnown());
  if (account.fact('profile')?.nonce || account.fact('sealedConversations') || account.conversations.any()) return true;
  if (account.teams.all().length > 0) return true;
  // This key may have been restored here, with mail waiting for it.
  return isRecoveryDue(account) && session.settings.passphraseSource !== undefined;
}

/** Opens the key only if there may be private mail, or `always`. A locked key leaves the watched rooms working. */
export async function openPrivateMail(call: Call, always = false): Promise<{ vault?: Vault; notices: Line[] }> {
  const { session } = call;
  if (!needsKey(call) && !(always && hasIdentity(session) && session.settings.passphraseSource)) return { notices: [] };
  try {
    const vault = await openVault(call);
    const failure = ours`Could not look for mail that this key got from another home; the next call tries again`;
    return {
      vault,
      notices: isRecoveryDue(vault.account) ? await aside(call, (own) => recover(own, vault), failure) : [],
    };
  } catch (error) {
    if (!hasCode(error, 'NO_PASSPHRASE', 'WRONG_PASSPHRASE', 'INVALID_FILE', 'STATE_DAMAGED', 'FILE_ERROR'))
      throw error;
    return { notices: [ours`The mailbox and direct messages were not checked. ${explain(error)}`] };
  }
}
