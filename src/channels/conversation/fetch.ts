import type { MailContext } from '../../mail/channel.js';
import { fetchInto, storeEcho } from '../../mail/intake.js';
import { messageIdOf } from '../../mail/long-messages.js';
import type { Vault } from '../../outbox/index.js';
import type { RoomKey } from '../../protocol/e2e.js';
import { unseal } from '../../protocol/e2e.js';
import type { NotFetched } from '../../protocol/gaps.js';
import type { Name } from '../../protocol/names.js';
import { parsePart } from '../../protocol/parts.js';
import type { RoomRecord } from '../../protocol/record.js';
import type { Conversation } from '../../store/conversations.js';
import { conversationIntake } from './intake.js';
import { changeLedger } from './ledger.js';
import { fetchEarlierLines, lacksEarlierLines } from './upgrade.js';

export async function fetchConversation(
  mail: MailContext,
  vault: Vault,
  conversation: Conversation,
): Promise<NotFetched | undefined> {
  const { call, account } = mail;
  if (lacksEarlierLines(account, conversation.room)) await fetchEarlierLines(mail, vault, conversation);
  return fetchInto(call, account, conversation, conversationIntake(mail, vault, conversation));
}

/** Stores the records that came with the answer to our post, or reads the room if they do not join on. */
export async function takeOwnEcho(mail: MailContext, vault: Vault, room: Name, recent: RoomRecord[]): Promise<void> {
  const { account } = mail;
  const conversation = account.conversations.inRoom(room);
  if (!conversation) return;
  const isStored =
    !lacksEarlierLines(account, room) &&
    (await storeEcho(account, conversation, recent, conversationIntake(mail, vault, conversation)));
  if (!isStored) await fetchConversation(mail, vault, conversation);
}

/** Keeps a line that we have just posted, and returns its number in the conversation. With one room, that is its seq. */
export async function storeOwnLine(
  mail: MailContext,
  vault: Vault,
  { room, seq, recent }: { room: Name; seq: number; recent: RoomRecord[] },
): Promise<number> {
  await takeOwnEcho(mail, vault, room, recent);
  const conversation = mail.account.conversations.inRoom(room);
  return (conversation && mail.account.history.numberOf(conversation.thread, room, seq)) || seq;
}

/** From the moment that a line has landed, it is ours to post again, whatever becomes of the room. */
export function owe(
  { book }: MailContext,
  vault: Vault,
  roomKey: RoomKey,
  { seq, text }: { seq: number; text: string },
): void {
  const conversation = book.account.conversations.inRoom(roomKey.room);
  const plaintext = unseal(roomKey.key, text);
  if (!conversation || !plaintext) return;
  const part = parsePart(plaintext);
  changeLedger(book, conversation, (ledger) => {
    ledger.noteOwn(vault.did, text, seq, Date.now(), part && messageIdOf(vault, vault.did, part));
    ledger.state.sentAt = Date.now();
  });
}
