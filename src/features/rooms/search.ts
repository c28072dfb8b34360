import type { AddressBook } from '../../core/address-book.js';
import { bareLabel } from '../../core/spellings.js';
import { fingerprintOf, isFingerprint } from '../../protocol/did.js';
import { invalidArgument } from '../../protocol/errors.js';
import { neutralise } from '../../protocol/fence.js';
import { ours } from '../../protocol/line.js';
import { isName } from '../../protocol/names.js';
import { fold } from '../../protocol/sweep.js';
import { Untrusted } from '../../protocol/untrusted.js';
import type { ReadOptions } from './page.js';
import type { Outcome } from './page-builder.js';

export type Filter = Pick<ReadOptions, 'from' | 'contains'>;

/** `present` checks the signature, so it runs only for what passes the cheap tests. */
export type Select = (line: { from: string; text: string }, present: () => Outcome) => Outcome;

export const isSearch = ({ from, contains }: Filter) => Boolean(from || contains);

function senderTest(book: AddressBook, from: string): (sender: string) => boolean {
  const did = book.find(from);
  if (did) return (sender) => sender === did;
  const label = bareLabel(from);
  if (isFingerprint(label)) return (sender) => sender.startsWith('did:') && fingerprintOf(sender) === label;
  const nick = from.trim().toLowerCase().replace(/^~/, '');
  if (isName(nick)) return (sender) => sender === nick;
  throw invalidArgument(ours`from must be a full did:key, a fingerprint, a contact or a nick.`);
}

/** Matches the text itself, or the quoted form in which a result showed it. */
function textTest(contains: string): (text: string) => boolean {
  const needle = fold(contains);
  if (!/["\\]/.test(contains)) return (text) => fold(text).includes(needle);
  // Quoting every line of a room would be slow, and only those with the needle's plain pieces can match.
  const pieces = contains.split(/\\u[0-9a-f]{0,4}|\\.?|"/i).map(fold);
  return (text) => {
    const folded = fold(text);
    return (
      folded.includes(needle) ||
      (pieces.every((piece) => folded.includes(piece)) && fold(neutralise(new Untrusted(text))).includes(needle))
    );
  };
}

export function searching(book: AddressBook, { from, contains }: Filter): Select {
  const isSender = from ? senderTest(book, from) : () => true;
  const holdsText = contains ? textTest(contains) : () => true;
  const shown = ['verified', 'unsigned', ...(from?.trim().startsWith('?') ? ['uncheckable'] : [])];
  return (line, present) => {
    if (!isSender(line.from) || !holdsText(line.text)) return undefined;
    // Asking for a muted sender by name shows them.
    if (!from) return book.isMuted(line.from) ? 'muted' : present();
    const message = present();
    return typeof message === 'object' && !shown.includes(message.status) ? 'unproven' : message;
  };
}
