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
/** Words in their own right, though each is close to "internal". */
const NO_SLIPS = ['external', 'interval', 'eternal'];
const MOST_ADDED_WORDS = 2;
/** In a shorter name, one slip may well be another word. */
const TELLING_LENGTH = 5;

/** Without separators and doubled letters. */
const skeletonOf = (name: string) => name.replace(/[-_]/g, '').replace(/([a-z])\1+/g, '$1');

const isPrivateWord = (word: string) =>
  PERSON_WORDS.includes(word) || TEAM_WORDS.includes(nearest(word, [...TEAM_WORDS, ...NO_SLIPS]) ?? '');
const isAddedWord = (word: string) => isPrivateWord(word) || FILLERS.includes(word) || !!nearest(word, ['channel']);

/** `name`, and all that it can be without words such as "team" at either end, with a separator or glued on. */
function withoutAddedWords(name: string, most = MOST_ADDED_WORDS): string[] {
  const shorter = [...name].flatMap((char, at) => {
    const [start, end] = [name.slice(0, at), name.slice(at + Number(char === '-' || char === '_'))];
    return [isAddedWord(start) && end, isAddedWord(end) && start];
  });
  return [name, ...shorter.flatMap((rest) => (rest && most > 0 ? withoutAddedWords(rest, most - 1) : []))];
}

/** Each word, and each run of neighbouring words. */
const stretchesOf = (words: string[]) =>
  words.flatMap((_, from) => words.slice(from).map((_, more) => words.slice(from, from + more + 1).join('-')));

/**
 * The private address that `room` may have been meant as. `known` has each address under each of its names.
 * It errs towards a match, even in a short name: a refusal costs one more call, and a post stays public.
 */
export function meantAs(room: string, known: [name: string, address: Address][]): Address | undefined {
  if (room === 'lobby') return known.find(([name]) => name === room)?.[1];
  const names = known.map(([name]) => name);
  const firstOf = (kind: Address['kind']) => known.find(([, address]) => address.kind === kind)?.[0];
  const [cores, bare, words] = [withoutAddedWords(room), withoutPrivateWords(room), room.split(/[-_]+/)];
  // Beside a word such as "team", the name may stand among any further words.
  const forms = [...cores, ...(words.some(isPrivateWord) ? stretchesOf(words) : [])];
  const likeliestFirst = [
    ...forms,
    ...forms.map((form) => names.find((name) => skeletonOf(name) === skeletonOf(form))),
    ...forms.map((form) => nearest(form, names, { leastSlips: 1 })),
    // After a word such as "team-", the start of a name is enough.
    bare !== room && bare.length >= 3 && names.find((name) => name.startsWith(bare)),
    cores.some((core) => TEAM_WORDS.includes(core)) && firstOf('team'),
    ['dm', 'dms'].includes(room) && firstOf('dm'),
  ];
  return likeliestFirst.map((wanted) => known.find(([name]) => name === wanted)?.[1]).find(Boolean);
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
