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
import { elapsedSince, HOUR_MS } from '../../protocol/time.js';
import { fetchView } from '../../service/rooms.js';
import type { Conversation } from '../../store/conversations.js';
import { conversationIntake } from './intake.js';
import { isIdle } from './invitations.js';
import { changeLedger, Ledger } from './ledger.js';
import { fetchEarlierLines, lacksEarlierLines } from './upgrade.js';

/** A page shows whatever a deleted room has gained. What was written and deleted again needs a second request, now and then. */
async function isStillGone({ call, book }: MailContext, conversation: Conversation): Promise<boolean> {
  const { room, seq, generation } = conversation;
  const { lines, goneAt } = new Ledger(book, conversation).state;
  if (lines > 0 || elapsedSince(goneAt) > 6 * HOUR_MS) return false;
  const view = await fetchView(call, room, { since: seq - 1, limit: 1 });
  return view.records.length === 0 && view.lastSeq >= seq - 1 && view.generation === generation;
}

export async function fetchConversation(
  mail: MailContext,
  vault: Vault,
  conversation: Conversation,
): Promise<NotFetched | undefined> {
  const { call, account, focus } = mail;
  if (lacksEarlierLines(account, conversation.room)) await fetchEarlierLines(mail, vault, conversation);
  if (!focus && conversation.seq > 0 && isIdle(conversation) && (await isStillGone(mail, conversation)))
    return undefined;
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
