import type { Call } from '../core/call.js';
import { aside } from '../mail/aside.js';
import type { MailContext } from '../mail/channel.js';
import { withNames } from '../mail/channel.js';
import { isRecoveryDue, recover } from '../mail/recovery.js';
import type { Vault } from '../outbox/index.js';
import { hasIdentity, openVault } from '../outbox/index.js';
import { explain, hasCode } from '../protocol/errors.js';
import type { Line } from '../protocol/line.js';
import { ours } from '../protocol/line.js';
import { upgradeNeedsKey } from '../store/migrations/v1/leftovers.js';
import { conversationChannel } from './conversation/channel.js';
import { mailboxChannel } from './mailbox/channel.js';
import { teamChannel } from './team/channel.js';
import { watchChannel } from './watch/channel.js';

export const CHANNELS = {
  mailbox: mailboxChannel,
  team: teamChannel,
  conversation: conversationChannel,
  watch: watchChannel,
};

export const mailOf = (call: Call, vault?: Vault): MailContext => withNames({ call, vault, channels: CHANNELS });

function needsKey({ session }: Call, expectsMail: boolean): boolean {
  const { account } = session;
  if (
    account.fact('profile')?.nonce ||
    upgradeNeedsKey(account) ||
    account.conversations.any() ||
    account.teams.all().length > 0
  )
    return true;
  // This key may have been restored here, with mail waiting for it.
  return (expectsMail || isRecoveryDue(account)) && session.settings.passphraseSource !== undefined;
}

/** Opens the key only if there may be private mail, now or, with `expectsMail`, soon. A locked key leaves the watched rooms working. */
export async function openMail(call: Call, expectsMail = false): Promise<{ mail: MailContext; notices: Line[] }> {
  if (!hasIdentity(call.session) || !needsKey(call, expectsMail)) return { mail: mailOf(call), notices: [] };
  try {
    const vault = await openVault(call);
    const ifFailed = ours`Could not look for mail that this key got from another home; the next call tries again`;
    const notices = isRecoveryDue(vault.account)
      ? await aside(call, (own) => recover(mailOf(own, vault)), ifFailed)
      : [];
    return { mail: mailOf(call, vault), notices };
  } catch (error) {
    if (!hasCode(error, 'NO_PASSPHRASE', 'WRONG_PASSPHRASE', 'INVALID_FILE', 'STATE_DAMAGED', 'FILE_ERROR'))
      throw error;
    return { mail: mailOf(call), notices: [ours`The mailbox and direct messages were not checked. ${explain(error)}`] };
  }
}
