import { type Call, perform } from '../../core/call.js';
import { attempt } from '../../core/session.js';
import { hasIdentity, openVault, settleOverdue, type Vault } from '../../outbox/index.js';
import { explain, hasCode, toTechnocoreError } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import { recoverConversations, renewBackups } from '../conversations/backups.js';
import { REPAIR } from '../people/profile.js';
import { recoverProfile, tendProfile } from '../people/profile-upkeep.js';

/** The mail comes first, within the same call. */
const UPKEEP_MS = 15_000;

/** Runs work that nobody asked for as a call of its own, which never asks a person. A failure only becomes a notice. */
function aside(
  inbox: Call,
  work: (call: Call) => Promise<Line[]> | Promise<void>,
  ifFailed: (code: Line) => Line,
): Promise<Line[]> {
  return perform(inbox.session, { signal: inbox.caller.signal }, async (call) => {
    call.deadline = inbox.deadline.atMost(UPKEEP_MS);
    return (await work(call)) ?? [];
  }).catch((error: unknown) => {
    if (hasCode(error, 'CANCELLED')) throw error;
    return [ifFailed(ours`${toTechnocoreError(error).code}`)];
  });
}

function needsKey({ session }: Call): boolean {
  if (!hasIdentity(session)) return false;
  const account = session.store.account(session.didIfKnown());
  if (account.fact('profile')?.nonce || account.fact('sealedConversations') || account.conversations.any()) return true;
  // This key may have been restored here, with mail waiting for it.
  return !account.fact('recoveredAt') && session.settings.passphraseSource !== undefined;
}

/** Opens the key only if there may be private mail. A locked key leaves the watched rooms working. */
export async function openVaultIfNeeded(call: Call, notices: Line[]): Promise<Vault | undefined> {
  if (!needsKey(call)) return undefined;
  return openVault(call).catch((error: unknown) => {
    if (!hasCode(error, 'NO_PASSPHRASE', 'WRONG_PASSPHRASE', 'INVALID_FILE', 'STATE_DAMAGED', 'FILE_ERROR'))
      throw error;
    notices.push(ours`The mailbox and direct messages were not checked. ${explain(error)}`);
    return undefined;
  });
}

/** Once for each home: finds the mailbox and the conversations that this key has left on the service from elsewhere. */
export async function recover(inbox: Call, vault: Vault): Promise<Line[]> {
  if (vault.account.fact('recoveredAt')) return [];
  return aside(
    inbox,
    async (call) => {
      await Promise.all([recoverProfile(call, vault), recoverConversations(call, vault)]);
      vault.account.setFact('recoveredAt', Date.now());
    },
    (code) =>
      ours`Could not look for mail to this key from before it came to this home (${code}). The next call tries again.`,
  );
}

/** Renews what would expire, and settles in the log the posts that nobody will retry. Returns what to tell the user. */
export async function keepUp(inbox: Call, vault: Vault | undefined): Promise<Line[]> {
  const did = attempt(() => inbox.session.knownKey()?.did);
  const notices = await Promise.all([
    vault &&
      aside(
        inbox,
        (call) => tendProfile(call, vault),
        (code) => ours`The profile could not be checked or renewed (${code}). ${REPAIR}`,
      ),
    vault &&
      aside(
        inbox,
        (call) => renewBackups(call, vault),
        (code) => ours`A conversation's backup could not be renewed (${code}).`,
      ),
    did &&
      aside(
        inbox,
        (call) => settleOverdue(call, did),
        (code) => ours`An earlier post could not be settled in the log (${code}).`,
      ),
  ]);
  return notices.flatMap((lines) => lines ?? []);
}
