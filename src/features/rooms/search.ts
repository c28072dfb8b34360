import type { AddressBook } from '../../core/address-book.js';
import { fingerprintOf, isFingerprint } from '../../protocol/did.js';
import { invalidArgument } from '../../protocol/errors.js';
import { ours } from '../../protocol/line.js';
import { isName } from '../../protocol/names.js';
import { fold } from '../../protocol/sweep.js';
import type { ReadOptions } from './page.js';
import type { Outcome } from './page-builder.js';

export type Filter = Pick<ReadOptions, 'from' | 'contains'>;

/** `present` checks the signature, so it runs only for what passes the cheap tests. */
export type Select = (line: { from: string; text: string }, present: () => Outcome) => Outcome;

export const isSearch = ({ from, contains }: Filter) => Boolean(from || contains);

function senderTest(book: AddressBook, from: string): (sender: string) => boolean {
  const did = book.find(from);
  if (did) return (sender) => sender === did;
  if (isFingerprint(from)) return (sender) => sender.startsWith('did:') && fingerprintOf(sender) === from;
  const nick = from.replace(/^~/, '');
  if (isName(nick)) return (sender) => sender === nick;
  throw invalidArgument(ours`from must be a full did:key, a fingerprint, a contact or a nick.`);
}

export function searching(book: AddressBook, { from, contains }: Filter): Select {
  const isSender = from ? senderTest(book, from) : () => true;
  const needle = fold(contains ?? '');
  return (line, present) => {
    if (!isSender(line.from) || (needle && !fold(line.text).includes(needle))) return undefined;
    // Asking for a muted sender by name shows them.
    if (!from) return book.isMuted(line.from) ? 'muted' : present();
    const message = present();
    return typeof message === 'object' && !['verified', 'unsigned'].includes(message.status) ? 'unproven' : message;
  };
}
