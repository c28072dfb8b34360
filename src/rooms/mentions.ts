import type { Call } from '../core/call.js';
import { getDid } from '../outbox/index.js';
import type { Did } from '../protocol/did.js';
import { fingerprintOf } from '../protocol/did.js';
import { tryTo } from '../protocol/errors.js';
import type { Name } from '../protocol/names.js';
import { withoutEscapes } from './as-read.js';

/** Every DID's key starts with "z6Mk", so this many characters tell about a hundred million keys apart. */
const MIN_PREFIX = 10;
/** With their case, this many tell three million apart. */
const MIN_EXACT_PREFIX = 8;
const MIN_FINGERPRINT = 8;
const MIN_SUFFIX = 4;
/** With nothing to say that it is a key, a shorter end could be a word or part of an id. */
const MIN_BARE_SUFFIX = 6;
/** A shorter number on its own is more likely a count or a year. */
const MIN_BARE_DIGITS = 6;

const KEY = /(z6mk[a-z0-9]*)(?:\s?(?:…|\.{2,3})(\s?)([a-z0-9]*))?/gi;
const CITATION =
  /(?<lead>#|>>|\b(?:re|seq|msg|message|(?:in[_ -]?)?reply(?:ing)?[_ -]?to)(?:_?seq)?["'\s:=#-]{0,4})?(?<!\d[.,-]?)(?<seq>\d{1,15})(?![a-z\d]|[.,]\d)/gi;
/** What else has a number. */
const OTHER_NUMBERED =
  /\b(?:agent|node|bot|worker|pr|issue|bug|ticket|task|job|build|run|round|epoch|block|step|day|rank|proposal|check-?in|heartbeat):? ?$/i;

export interface Mentionable {
  seq: number;
  from: string;
  text: string;
}

/** Give it a room's records in order: it learns our own posts from them, to know the replies to those. */
export type MentionTest = (line: Mentionable) => boolean;

/** `ownSeqs` are those of our posts in the room. */
export function mentionTest(did: Did, ownSeqs: Iterable<number>): MentionTest {
  const exactKey = did.slice('did:key:'.length);
  const key = exactKey.toLowerCase();
  const fingerprint = fingerprintOf(did);
  // The note's path splits the fingerprint after two digits.
  const address = new RegExp(
    `(?:(?<![0-9a-f])|%2f)${fingerprint.slice(0, 2)}(?:/|%2f)?${fingerprint.slice(2, MIN_FINGERPRINT)}([0-9a-f]*)`,
    'gi',
  );
  // It looks back from the key's last characters, since those are quick to find. Dots after a word may end another key.
  const ending = new RegExp(
    String.raw`${key.slice(-MIN_SUFFIX)}(?![a-z0-9])(?<=((?<![a-z0-9.])(?:@|…|\.{2,3}))?([a-z0-9]+))`,
    'gi',
  );
  const ours = new Set(ownSeqs);

  const isOurAddress = ([, rest = '']: RegExpMatchArray) => fingerprint.startsWith(rest.toLowerCase(), MIN_FINGERPRINT);
  const isOurKey = ([, start = '', gap, end = '']: RegExpMatchArray) => {
    const folded = start.toLowerCase();
    // After a long start, dots may only trail off into the next word.
    if (start.length >= MIN_PREFIX) return key.startsWith(folded) || folded.startsWith(key);
    if (!key.startsWith(folded)) return false;
    const keptCase = start.startsWith('z6Mk');
    if (end.length >= MIN_SUFFIX && (keptCase ? exactKey.endsWith(end) : key.endsWith(end.toLowerCase()))) return true;
    const hasOtherEnd = end !== '' && !gap;
    return start.length >= MIN_EXACT_PREFIX && exactKey.startsWith(start) && !hasOtherEnd;
  };
  // Very few characters tell keys apart only with their case.
  const isOurEnd = ([, lead, word = '']: RegExpMatchArray) =>
    word.length >= MIN_BARE_SUFFIX ? key.endsWith(word.toLowerCase()) : lead !== undefined && did.endsWith(word);
  const citesUs = ({ seq, text }: Mentionable) => {
    for (const { groups = {}, index } of text.matchAll(CITATION)) {
      const { lead, seq: digits = '' } = groups;
      if (!ours.has(Number(digits)) || Number(digits) >= seq) continue;
      if ((!lead || lead === '#') && OTHER_NUMBERED.test(text.slice(Math.max(0, index - 12), index))) continue;
      const standsAlone = digits.length >= MIN_BARE_DIGITS && !/[a-z-]/i.test(text[index - 1] ?? '');
      if (lead || standsAlone) return true;
    }
    return false;
  };

  return (line) => {
    if (line.from === did) return !ours.add(line.seq);
    const plain = withoutEscapes(line.text);
    const text = /[\uff01-\uff5e]/.test(plain) ? plain.normalize('NFKC') : plain;
    // Searching first is quicker, since most texts have no match.
    const has = (pattern: RegExp, isOurs: (match: RegExpMatchArray) => boolean) =>
      text.search(pattern) >= 0 && [...text.matchAll(pattern)].some(isOurs);
    return (
      has(address, isOurAddress) ||
      has(ending, isOurEnd) ||
      has(KEY, isOurKey) ||
      (ours.size > 0 && citesUs({ ...line, text }))
    );
  };
}

/** Without a room, only our names count. */
export function mentionsIn({ session }: Call, did: Did, room: Name | undefined): MentionTest {
  return mentionTest(did, (room && tryTo(() => session.store.account(did).log.seqsIn(room))) ?? []);
}

/** It needs the passphrase only if this key file has never been opened here. */
export const loadMentions = async (call: Call, room: Name | undefined) => mentionsIn(call, await getDid(call), room);
