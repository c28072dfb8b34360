import { fingerprintOf } from '../protocol/did.js';
import { judge, type RoomRecord, timeOf } from '../protocol/record.js';
import { shortSignature } from '../protocol/signature.js';
import { Untrusted } from '../protocol/untrusted.js';
import type { AddressBook } from './contacts.js';
import type { Session } from './session.js';
import type { Message } from './types.js';
import { verifyQuickly } from './verifier.js';

/** Notes a verified signature, and returns the lowest seq under which it has been seen. */
export function firstSighting(session: Session, signature: string, seq: number): number {
  const first = Math.min(seq, session.signatures.get(signature) ?? seq);
  session.signatures.set(signature, first);
  return first;
}

/** Checks the signature, and marks every string that the check does not vouch for as untrusted. */
export function toMessage(session: Session, book: AddressBook, room: string, record: RoomRecord): Message {
  const { seq, from, nonce, sig } = record;
  const status = judge(room, record, verifyQuickly);
  const message: Message = { seq, time: timeOf(record), status, text: new Untrusted(record.text) };
  if (status === 'unsigned') return { ...message, nick: new Untrusted(from) };
  if (status === 'unverified') return message;

  const fingerprint = fingerprintOf(from);
  session.senders.set(fingerprint, from);
  if (status === 'uncheckable') return { ...message, did: from, fingerprint };
  if (firstSighting(session, shortSignature(sig), seq) < seq)
    return { ...message, status: 'replay', did: from, fingerprint, nonce };
  return { ...message, did: from, fingerprint, contact: book.nameOf(from), nonce };
}
