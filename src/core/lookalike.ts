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
import { PRIVATE_WORDS, withoutPrivateWords } from './spellings.js';

const TEAM_WORDS = ['team', 'teams', 'private'];

/** Without separators and doubled letters. */
const skeletonOf = (name: string) => name.replace(/[-_]/g, '').replace(/([a-z])\1+/g, '$1');

/** The private address that `room` may have been meant as. `known` has each address under each of its names. */
export function meantAs(room: string, known: [name: string, address: Address][]): Address | undefined {
  const names = known.map(([name]) => name);
  // One slip in a short name may well be another word. But a refusal costs one more call, and a post stays public.
  const misspelt = (word: string) => nearest(word, names, { leastSlips: 1 });
  const [first = '', ...rest] = room.split(/[-_]+/);
  const shortened = [
    ...PRIVATE_WORDS.map((word) => room.replace(word, '')),
    withoutPrivateWords(room),
    room.replace(/^(?:team|dm)|[-_]*(?:team|chat|room|channel|group)$/, ''),
    nearest(first, TEAM_WORDS) && !first.includes('team') ? rest.join('-') : room,
  ].filter((bare) => bare && bare !== room);
  const meant = [
    room,
    // After a word such as "team-", any likeness counts.
    ...shortened.map(misspelt),
    ...shortened.map((bare) => names.find((name) => bare.length >= 3 && name.startsWith(bare))),
    names.find((name) => skeletonOf(name) === skeletonOf(room)),
    room !== 'lobby' && misspelt(room),
    TEAM_WORDS.includes(room) && known.find(([, { kind }]) => kind === 'team')?.[0],
    room === 'dm' && known.find(([, { kind }]) => kind === 'dm')?.[0],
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
  const address = meantAs(room, [
    ...teams.flatMap(({ name, ownersName = name }) =>
      [name, ownersName].map((each): [string, Address] => [each, toTeam(name)]),
    ),
    ...people.filter(([, did]) => did !== book.me).map(([name, did]): [string, Address] => [name, toPeer(did)]),
  ]);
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
