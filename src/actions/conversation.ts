import { hash } from 'node:crypto';
import { type Conversation, ConversationStore } from '../home/conversations.js';
import { fingerprintOf } from '../protocol/did.js';
import { unseal } from '../protocol/e2e.js';
import { TechnocoreError } from '../protocol/errors.js';
import { Untrusted } from '../protocol/untrusted.js';
import type { Call } from './call.js';
import type { AddressBook } from './contacts.js';
import { toMessage } from './message.js';
import type { Select } from './page-builder.js';
import { searching, textTest } from './search.js';
import type { Session } from './session.js';
import type { ReadOptions } from './types.js';

const suffixOf = (conversation: Conversation) => `/${hash('sha256', conversation.room).slice(0, 6)}`;

/** `dm:alice` for the first conversation with a peer, and a suffix for others. The room's name is the peer's text. */
export function labelOf(conversation: Conversation, all: Conversation[], book: AddressBook): string {
  const isFirst = all.find(({ peer }) => peer === conversation.peer)?.room === conversation.room;
  return `dm:${book.labelOf(conversation.peer)}${isFirst ? '' : suffixOf(conversation)}`;
}

/**
 * Decrypts the lines that the peer or we signed. The ciphertext is bound to no sender, so the signature is all that
 * keeps a third key out. Notes what it learns in `conversation`.
 */
export function decrypting(session: Session, book: AddressBook, conversation: Conversation): Select {
  const key = Buffer.from(conversation.key, 'base64url');
  const outsidersLines = new Set<string>();
  return (record) => {
    const { from, seq } = record;
    const isOurs = from === book.me;
    const mayBePeer = conversation.claimants?.includes(from) ?? from === conversation.peer;
    if (!isOurs && !mayBePeer) {
      if (conversation.claimants) outsidersLines.add(record.text);
      return 'outsider';
    }
    const message = toMessage(session, book, conversation.room, record);
    if (message.nonce === undefined || (conversation.claimants && outsidersLines.has(record.text))) return 'outsider';
    const plaintext = unseal(key, record.text);
    if (!plaintext) return 'undecryptable';

    if (!isOurs) {
      // Whoever copied the invitation has no key, so cannot be the first to write a line that decrypts.
      Object.assign(conversation, { peer: from, claimants: undefined });
      const { latest } = conversation;
      if (!latest || BigInt(message.nonce) > BigInt(latest.nonce)) {
        Object.assign(conversation, { latest: { nonce: message.nonce, seq }, activeAt: Date.now() });
      } else if (seq > latest.seq) Object.assign(message, { status: 'replay', contact: undefined });
    }
    return plaintext.length === 0 ? 'placeholder' : { ...message, text: new Untrusted(plaintext.toString()) };
  };
}

/** Lets `read` show a conversation again. */
export async function conversationReader(call: Call, book: AddressBook, label: string, options: ReadOptions) {
  const [, who = '', suffix] = /^dm:([^/]*)(\/.*)?$/.exec(label) ?? [];
  const { identity } = await call.unlock();
  const all = new ConversationStore(call.session.stateOf(identity.did), identity).read();
  const conversation = all.find(
    (candidate) =>
      (candidate.peer === book.find(who) || fingerprintOf(candidate.peer) === who) &&
      (!suffix || suffix === suffixOf(candidate)),
  );
  if (!conversation)
    throw new TechnocoreError('NOT_FOUND', 'There is no such conversation. Use a label that the inbox gave.');

  const decrypt = decrypting(call.session, book, conversation);
  const holdsText = textTest(options.contains);
  const select = searching(book, { from: options.from }, (record) => {
    const message = decrypt(record);
    return typeof message === 'object' && !holdsText(message.text.reveal()) ? undefined : message;
  });
  return { room: conversation.room, select };
}
