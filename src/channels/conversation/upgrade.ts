// The end of the migration from version 1, which needs the service: that version kept no messages.

import type { MailContext } from '../../mail/channel.js';
import { contentFor } from '../../mail/filer.js';
import type { Vault } from '../../outbox/index.js';
import type { Name } from '../../protocol/names.js';
import { openFeed } from '../../rooms/feed.js';
import type { Account } from '../../store/account.js';
import type { Conversation } from '../../store/conversations.js';
import { sorter } from './intake.js';

export const lacksEarlierLines = (account: Account, room: Name) => account.fact('version1Lines')?.[room] !== undefined;

/** Stores, as already read, the lines that were delivered before the upgrade and that the room still holds. */
export async function fetchEarlierLines(
  { call, account, witness }: MailContext,
  vault: Vault,
  conversation: Conversation,
): Promise<void> {
  const { room, thread } = conversation;
  const feed = await openFeed(call, room, { since: 0, whole: true, known: conversation });
  const entries = feed.hasStartedOver ? [] : [...feed.entries];
  if (entries.some((entry) => 'notFetched' in entry)) return;
  account.database.transaction(() => {
    const { [room]: earlier, ...others } = account.fact('version1Lines') ?? {};
    if (!earlier) return;
    const sort = sorter(vault, witness, { ...conversation, deliveredNonce: undefined }, false);
    for (const entry of entries) {
      if (!('record' in entry) || entry.record.seq > earlier.seq) continue;
      const number = earlier.base + entry.record.seq;
      const sorted = sort(entry.record);
      if (sorted === 'unwanted') continue;
      account.mail.add(
        thread,
        { room, first: number, last: number, ...contentFor(entry.record, sorted, thread) },
        false,
      );
    }
    account.setFact('version1Lines', others);
  });
}
