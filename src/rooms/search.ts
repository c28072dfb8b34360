import type { AddressBook } from '../core/address-book.js';
import { bareLabel } from '../core/spellings.js';
import { fingerprintOf, isFingerprint } from '../protocol/did.js';
import { invalidArgument } from '../protocol/errors.js';
import { neutralise } from '../protocol/fence.js';
import { ours } from '../protocol/line.js';
import { isName } from '../protocol/names.js';
import { Untrusted } from '../protocol/untrusted.js';
import { foldAsRead, readingsOf } from './as-read.js';
import type { Mentionable, MentionTest } from './mentions.js';
import type { ReadOptions } from './page.js';
import type { Outcome } from './page-builder.js';

export interface Filter extends Pick<ReadOptions, 'from' | 'contains'> {
  mentionsUs?: MentionTest;
  /** Leaves out our own messages, and those whose parts are still arriving. */
  answersOnly?: boolean;
  /** Is told of each message that does not match, other than our own and muted ones. */
  onPassedOver?: (line: Mentionable) => void;
}

/** In two steps, since only `present` checks a signature, and that is done for matches alone. */
export interface Select {
  matches(line: Mentionable): boolean;
  show(line: Mentionable, present: () => Outcome): Outcome;
}

export const EVERYTHING: Select = { matches: () => true, show: (_, present) => present() };

export const isSearch = ({ from, contains, mentions }: ReadOptions) => Boolean(from || contains || mentions);

function senderTest(book: AddressBook, from: string): (sender: string) => boolean {
  const did = book.find(from);
  if (did) return (sender) => sender === did;
  const label = bareLabel(from);
  if (isFingerprint(label)) return (sender) => sender.startsWith('did:') && fingerprintOf(sender) === label;
  const nick = from.trim().toLowerCase().replace(/^~/, '');
  const mates: string[] = from.includes('~') ? [] : book.matesCalled(label).map(({ did }) => did);
  if (isName(nick) || mates.length > 0) return (sender) => sender === nick || mates.includes(sender);
  throw invalidArgument(ours`from must be a full did:key, a fingerprint, a contact or a nick.`);
}

/** Programs write the same JSON with a space after each colon and comma, or without. */
const foldAsJson = (text: string) => foldAsRead(text).replace(/([:,]) |^ /g, '$1');

/** Matches the text as it is written, as it reads without JSON's escapes, or as a result quoted it. */
function textTest(contains: string): (text: string) => boolean {
  const fold = /"[:,]/.test(contains) ? foldAsJson : foldAsRead;
  const needle = fold(contains);
  // Nothing would be left of a search for invisible characters, and every text would match.
  if (needle.trim() === '') return (text) => text.includes(contains);
  const holds = (text: string) => readingsOf(text).some((reading) => fold(reading).includes(needle));
  if (!/["\\]/.test(contains)) return holds;
  // Quoting every line of a room would be slow, and only those with the needle's plain pieces can match.
  const pieces = contains.split(/\\u[0-9a-f]{0,4}|\\.?|"/i).map(foldAsRead);
  return (text) => {
    if (holds(text)) return true;
    const folded = foldAsRead(text);
    return pieces.every((piece) => folded.includes(piece)) && holds(neutralise(new Untrusted(text)));
  };
}

export function searching(book: AddressBook, filter: Filter): Select {
  const { from, contains, mentionsUs = () => true, answersOnly, onPassedOver } = filter;
  const isSender = from ? senderTest(book, from) : () => true;
  const holdsText = contains ? textTest(contains) : () => true;
  const shown = ['verified', 'unsigned', ...(from?.trim().startsWith('?') ? ['uncheckable'] : [])];
  return {
    matches(line) {
      const isMatch = mentionsUs(line) && isSender(line.from) && holdsText(line.text);
      if (line.from === book.me) return isMatch && !answersOnly;
      if (!isMatch && onPassedOver && !book.isMuted(line.from)) onPassedOver(line);
      return isMatch;
    },
    show(line, present) {
      // Asking for a muted sender by name shows them.
      if (!from && book.isMuted(line.from)) return 'muted';
      const message = present();
      if (typeof message !== 'object') return message;
      if (from && !shown.includes(message.status)) return 'unproven';
      return answersOnly && message.incomplete ? undefined : message;
    },
  };
}
