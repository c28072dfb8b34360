// Whether a public name looks like a private one. It errs towards yes: a refusal costs one more call, and a post stays public.

import type { Address } from './address.js';
import { nearest } from './near-miss.js';

const TEAM_WORDS = ['team', 'teams', 'private', 'priv', 'internal'];
const PERSON_WORDS = ['dm', 'dms', 'pm', 'msg', 'direct', 'contact', 'private'];
const FILLERS = ['md', 'dn', 'to', 'chat', 'room', 'channel', 'group', 'the', 'my', 'our'];
/** Words in their own right, though each is close to "internal". */
const NO_SLIPS = ['external', 'interval', 'eternal'];
const MOST_ADDED_WORDS = 2;
/** Among other words, a shorter one with a slip is most likely just another word. */
const TELLING_LENGTH = 5;

/** An address may stand under several names. */
export type KnownName = [name: string, address: Address];

export interface Likeness {
  addresses: Address[];
  /** It is more than a known name with words such as "team" added. */
  isGuess: boolean;
}

const wordsOf = (name: string) => name.split(/[-_]+/);

/** Without separators and doubled letters. */
const skeletonOf = (name: string) => name.replace(/[-_]/g, '').replace(/([a-z])\1+/g, '$1');

const isPrivateWord = (word: string) =>
  PERSON_WORDS.includes(word) || TEAM_WORDS.includes(nearest(word, [...TEAM_WORDS, ...NO_SLIPS]) ?? '');
const isAddedWord = (word: string) => isPrivateWord(word) || FILLERS.includes(word) || !!nearest(word, ['channel']);

/** `name`, and all that it can be without words such as "team" at either end, with a separator or glued on. */
function coresOf(name: string, most = MOST_ADDED_WORDS): string[] {
  const shorter = [...name].flatMap((char, at) => {
    const [start, end] = [name.slice(0, at), name.slice(at + Number(char === '-' || char === '_'))];
    return [isAddedWord(start) && end, isAddedWord(end) && start];
  });
  return [name, ...shorter.flatMap((rest) => (rest && most > 0 ? coresOf(rest, most - 1) : []))];
}

/** Each word, and each run of neighbouring words. */
function stretchesOf(name: string): string[] {
  const words = wordsOf(name);
  return words.flatMap((_, from) => words.slice(from).map((_, more) => words.slice(from, from + more + 1).join('-')));
}

/** Such as "sarah" of "sarah-chen". */
const partsOf = (name: string) => stretchesOf(name).filter((part) => !isAddedWord(part));

export function likenessOf(given: string, known: KnownName[]): Likeness | undefined {
  if (known.length === 0 || (given === 'lobby' && !known.some(([name]) => name === given))) return undefined;
  const [cores, stretches] = [coresOf(given), stretchesOf(given)];
  const forms = [...cores, ...stretches, ...wordsOf(given).flatMap((word) => coresOf(word))];
  const [skeletons, saysPrivate] = [new Set(forms.map(skeletonOf)), stretches.some(isPrivateWord)];
  const withSlip = forms.filter((form) => cores.includes(form) || form.length >= TELLING_LENGTH || saysPrivate);
  const isOfKind = (kind: Address['kind'], words: string[]) => (_: string, address: Address) =>
    address.kind === kind && forms.some((form) => words.includes(form));
  const surestFirst: ((name: string, address: Address) => unknown)[] = [
    (name) => name === given,
    (name) => cores.includes(name),
    (name) => skeletons.has(skeletonOf(name)),
    (name) => withSlip.some((form) => nearest(form, [name], { leastSlips: 1 })),
    (name) => cores.some((core) => nearest(core, partsOf(name))),
    (name) => `${wordsOf(name).sort()}` === `${wordsOf(given).sort()}`,
    // Its start, as "chris" is of "christopher". After an added word, less is enough.
    (name) =>
      cores.some((core) => core.length >= (core === given ? 4 : 3) && !isAddedWord(core) && name.startsWith(core)),
    isOfKind('team', TEAM_WORDS),
    isOfKind('dm', PERSON_WORDS),
  ];
  for (const [rank, matches] of surestFirst.entries()) {
    const addresses = known.filter(([name, address]) => matches(name, address)).map(([, address]) => address);
    if (addresses.length > 0) return { addresses, isGuess: rank > 1 };
  }
  return undefined;
}
