// A private address without its prefix, or with a slip in it, is also a valid name for a public room.

import type { Address } from '../protocol/address.js';
import { kindOfLabel, toPeer, toTeam } from '../protocol/address.js';
import { isFingerprint } from '../protocol/did.js';
import { failure, tryTo } from '../protocol/errors.js';
import type { Line } from '../protocol/line.js';
import { ours } from '../protocol/line.js';
import type { OwnName } from '../protocol/names.js';
import { nearest } from '../protocol/near-miss.js';
import { hasEnded, membersOf } from '../store/teams.js';
import { AddressBook } from './address-book.js';
import type { Call } from './call.js';
import type { GivenAddress } from './spellings.js';
import { withoutPrivateWords } from './spellings.js';

const TEAM_WORDS = ['team', 'teams', 'private', 'priv', 'internal'];
const PERSON_WORDS = ['dm', 'dms', 'pm', 'msg', 'direct', 'contact'];
const FILLERS = ['md', 'dn', 'to', 'chat', 'room', 'channel', 'group', 'the', 'my', 'our'];
const NO_SLIPS = ['external', 'interval', 'eternal'];
const MOST_ADDED_WORDS = 2;
/** In a shorter name, one slip may well be another word. */
const TELLING_LENGTH = 5;

/** Without separators and doubled letters. */
const skeletonOf = (name: string) => name.replace(/[-_]/g, '').replace(/([a-z])\1+/g, '$1');

const isPrivateWord = (word: string) => [...TEAM_WORDS, ...PERSON_WORDS].includes(word);
const isLikePrivateWord = (word: string) =>
  isPrivateWord(word) || (!NO_SLIPS.includes(word) && !!nearest(word, TEAM_WORDS));
const isAddedWord = (word: string) => isLikePrivateWord(word) || FILLERS.includes(word) || !!nearest(word, ['channel']);

/** All that `name` can be without words such as "team" at either end. `isGlued` says which of them need no separator. */
function withoutAddedWords(name: string, isGlued: (word: string) => boolean, most = MOST_ADDED_WORDS): string[] {
  if (most === 0) return [];
  return [...name]
    .flatMap((char, at) => {
      const isSeparator = char === '-' || char === '_';
      const [start, end] = [name.slice(0, at), name.slice(at + Number(isSeparator))];
      const goes = isSeparator ? isAddedWord : isGlued;
      return [goes(start) ? end : '', goes(end) ? start : ''];
    })
    .flatMap((rest) => (rest ? [rest, ...withoutAddedWords(rest, isGlued, most - 1)] : []));
}

/** Each word, and each run of neighbouring words. */
const stretchesOf = (words: string[]) =>
  words.flatMap((_, from) => words.slice(from).map((_, more) => words.slice(from, from + more + 1).join('-')));

/** The private address that `room` may have been meant as. `known` has each address under each of its names. */
export function meantAs(room: string, known: [name: string, address: Address][]): Address | undefined {
  if (room === 'lobby') return known.find(([name]) => name === room)?.[1];
  const names = known.map(([name]) => name);
  const tellingNames = names.filter(({ length }) => length >= TELLING_LENGTH);
  const firstOf = (kind: Address['kind']) => known.find(([, address]) => address.kind === kind)?.[0];
  const forms = [room, ...withoutAddedWords(room, isAddedWord)];
  // "tools" is no "to ops" with a slip.
  const plainForms = [room, ...withoutAddedWords(room, isPrivateWord)];
  const [bare, words] = [withoutPrivateWords(room), room.split(/[-_]+/)];
  const meant = [
    ...forms,
    ...forms.map((form) => names.find((name) => skeletonOf(name) === skeletonOf(form))),
    ...withoutAddedWords(room, (word) => FILLERS.includes(word)).map((form) => nearest(form, tellingNames)),
    // Even in a short name: a refusal costs one more call, and a post stays public.
    ...plainForms.map((form) => nearest(form, names, { leastSlips: 1 })),
    // Among further words, one slip: in the name, or in a word such as "team".
    ...(words.some(isPrivateWord) ? stretchesOf(words) : []).map((form) => nearest(form, names, { leastSlips: 1 })),
    ...(words.some(isLikePrivateWord) ? stretchesOf(words) : []),
    // After a word such as "team-", the start of a name is enough.
    bare !== room && bare.length >= 3 && names.find((name) => name.startsWith(bare)),
    plainForms.some((form) => TEAM_WORDS.includes(form)) && firstOf('team'),
    ['dm', 'dms'].includes(room) && firstOf('dm'),
  ];
  return meant.map((wanted) => known.find(([name]) => name === wanted)?.[1]).find(Boolean);
}

function privateLookalike({ session }: Call, room: OwnName): Line | undefined {
  const book = new AddressBook(session);
  const teams = tryTo(() => book.account.teams.all()) ?? [];
  const fingerprint = withoutPrivateWords(room);
  const sender = isFingerprint(fingerprint) && book.find(fingerprint);
  const people = [
    ...book.named.map((did) => [book.shortName(did), did] as const),
    ...teams.filter((team) => !hasEnded(team)).flatMap(membersOf),
    ...(sender ? [[fingerprint, sender] as const] : []),
  ];
  const known = [
    ...teams.flatMap(({ name, ownersName = name }) =>
      [name, ownersName].map((each): [string, Address] => [each, toTeam(name)]),
    ),
    ...people.filter(([, did]) => did !== book.me).map(([name, did]): [string, Address] => [name, toPeer(did)]),
  ];
  // Whoever has once posted there on purpose is not asked again because of a short name that is merely like it.
  const isFamiliar = known.length > 0 && tryTo(() => book.account.log.seqsIn(room).length);
  const address = meantAs(
    room,
    known.filter(([name]) => !isFamiliar || name.length >= TELLING_LENGTH || room.includes(name)),
  );
  return address && book.labelOf(address);
}

const privately = (label: Line) =>
  kindOfLabel(label) === 'team' ? ours`For your team, give ${label} to say` : ours`For ${label}, use dm`;

/** A post cannot be taken back, so words that may be meant as private are not published on a guess. */
export function refuseLookalike(call: Call, room: OwnName): void {
  const label = privateLookalike(call, room);
  if (!label) return;
  throw failure(
    'INVALID_NAME',
    ours`Nothing was posted: ${room} would be a public room. ${privately(label)}; for the public room, give /r/${room}.`,
  );
}

export function refuseLookalikeNamespace(call: Call, namespace: OwnName): void {
  const label = privateLookalike(call, namespace);
  if (!label) return;
  throw failure(
    'INVALID_NAME',
    ours`Nothing was written: notes in ${namespace} would be public. ${kindOfLabel(label) === 'team' ? ours`For your team's private documents, give the namespace as ${label}` : privately(label)}; for a public note, give the namespace as /kv/${namespace}.`,
  );
}

/** For a read of the public room, where the private address may have been meant. */
export function lookalikeNotices(call: Call, address: GivenAddress): Line[] {
  const label = address.kind === 'room' && address.isBare && privateLookalike(call, address.name);
  return label ? [ours`This is a public room, where anyone can post. Your private messages are in ${label}.`] : [];
}

/** The same for a read of public notes. */
export function remarkOnLookalikeNamespace(call: Call, namespace: OwnName): void {
  const label = privateLookalike(call, namespace);
  if (label && kindOfLabel(label) === 'team')
    call.remark(ours`These notes are public. Your team's documents are in ${label}.`);
}
