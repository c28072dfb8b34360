// Text that another client has sealed to our key. It names no author and mailboxes are public, so anyone can sign a copy
// as their own and ask the agent what it says. A stranger's own text looks the same as a copy whose original never reached
// us, so only a contact's is shown.

import { hash } from 'node:crypto';
import type { Message } from '../../core/message.js';
import type { Witness } from '../../core/witness.js';
import { readSealedText } from '../../outbox/index.js';
import { ciphertextOf } from '../../protocol/e2e.js';
import type { RoomRecord } from '../../protocol/record.js';
import { Untrusted } from '../../protocol/untrusted.js';
import type { Account } from '../../store/account.js';

/** Stored with an `e2e1` line, so that a copy is known. It differs between mailboxes: only within one does the original come first. */
export function sealedDigest({ id }: Account, room: string, { text }: RoomRecord): string | undefined {
  const bytes = ciphertextOf(text);
  return (
    bytes && hash('sha256', Buffer.concat([Buffer.from(`sealed|${id}|${room}|`), bytes]), 'base64url').slice(0, 22)
  );
}

/** Shows the records of one of our mailboxes. The plaintext is never stored. */
export function mailboxPresenter(witness: Witness, room: string): (record: RoomRecord) => Message {
  const { account, session } = witness.book;
  // For records that the inbox has not stored yet.
  const earliest = new Map<string, RoomRecord>();
  return (record) => {
    const message = witness.toMessage(room, record);
    const digest = sealedDigest(account, room, record);
    if (!digest) return message;
    const content = readSealedText(session, record.text);
    if (typeof content === 'string') return { ...message, sealed: content };
    if (record.seq < (earliest.get(digest)?.seq ?? Infinity)) earliest.set(digest, record);
    const original = account.history.withDigest(digest) ?? earliest.get(digest);
    if (original?.from !== record.from) return { ...message, sealed: 'copy' };
    if (message.text.origin !== 'inside' || !message.sig) return { ...message, sealed: 'stranger' };
    return { ...message, sealed: 'opened', sig: undefined, text: new Untrusted(content.text, 'inside') };
  };
}
