import { isName } from '../../protocol/names.js';
import type { Account } from '../../store/account.js';
import { DELIVERY_MARK, type LogEntry } from '../../store/log.js';

/** Where a conversation or a team is backed up, or a code waits. */
export const isSealedNote = (destination: string) => /^note:p-[0-9a-f]{32}\//.test(destination);

/** A write in which nobody chose a word: a receipt, a second copy, an invitation, a backup, or what opens or renews a room. */
export function isUpkeepLine({ conversations }: Account, { destination, room = '', text = '' }: LogEntry): boolean {
  return (
    destination.endsWith(DELIVERY_MARK) ||
    isSealedNote(destination) ||
    /^e2e1 \S+ \S+ \S+$|^(?:room|mailbox) (?:open|kept)$/.test(text) ||
    (destination === room && isName(room) && conversations.inRoom(room) !== undefined)
  );
}
