import { fingerprintOf, isFingerprint } from '../protocol/did.js';
import { isName } from '../protocol/names.js';
import { fold } from '../protocol/sweep.js';
import { invalidArgument } from './arguments.js';
import type { AddressBook } from './contacts.js';
import type { Select } from './page-builder.js';
import type { ReadOptions } from './types.js';

function senderTest(book: AddressBook, from: string): (sender: string) => boolean {
  const did = book.find(from);
  if (did) return (sender) => sender === did;
  if (isFingerprint(from)) return (sender) => sender.startsWith('did:') && fingerprintOf(sender) === from;
  const nick = from.replace(/^~/, '');
  if (isName(nick)) return (sender) => sender === nick;
  throw invalidArgument('from must be a full did:key, a fingerprint, a contact or a nick.');
}

export function textTest(contains: string | undefined): (text: string) => boolean {
  const needle = fold(contains ?? '');
  return (text) => !needle || fold(text).includes(needle);
}

/** Puts the cheap tests before `present`, so that only matches have their signatures checked. */
export function searching(book: AddressBook, { from, contains }: ReadOptions, present: Select): Select {
  const isSender = from ? senderTest(book, from) : () => true;
  const holdsText = textTest(contains);
  return (record) => {
    if (!isSender(record.from) || !holdsText(record.text)) return undefined;
    // Asking for a muted sender by name shows them.
    if (!from) return book.isMuted(record.from) ? 'muted' : present(record);
    const message = present(record);
    return typeof message === 'object' && !['verified', 'unsigned'].includes(message.status) ? 'unproven' : message;
  };
}
