// A private address without its prefix, or with a slip in it, is also a valid name for a public room.

import { kindOfLabel, toPeer, toTeam } from '../protocol/address.js';
import { fingerprintOf, isFingerprint } from '../protocol/did.js';
import { failure, tryTo } from '../protocol/errors.js';
import type { KnownName } from '../protocol/likeness.js';
import { likenessOf } from '../protocol/likeness.js';
import type { Line } from '../protocol/line.js';
import { ours } from '../protocol/line.js';
import type { OwnName } from '../protocol/names.js';
import type { WriteLog } from '../store/log.js';
import { hasEnded, membersOf } from '../store/teams.js';
import { AddressBook } from './address-book.js';
import type { Call } from './call.js';
import type { GivenAddress } from './spellings.js';
import { withoutPrivateWords } from './spellings.js';

function knownNames(book: AddressBook, fingerprint: string): KnownName[] {
  const teams = tryTo(() => book.account.teams.all()) ?? [];
  const sender = isFingerprint(fingerprint) && book.find(fingerprint);
  const people = [
    ...book.named.map((did) => [book.shortName(did), did] as const),
    ...teams.filter((team) => !hasEnded(team)).flatMap(membersOf),
    ...(sender ? [[fingerprint, sender] as const] : []),
  ];
  return [
    ...teams.flatMap(({ name, ownersName = name }) =>
      [name, ownersName].map((each): KnownName => [each, toTeam(name)]),
    ),
    ...people
      .filter(([, did]) => did !== book.me)
      .flatMap(([name, did]) => [name, fingerprintOf(did)].map((each): KnownName => [each, toPeer(did)])),
  ];
}

/** The label of the private address that may have been meant, or a pattern for one if there are several. */
function privateLookalike(
  { session }: Call,
  name: OwnName,
  wasWrittenTo: (log: WriteLog) => boolean,
): Line | undefined {
  const book = new AddressBook(session);
  const likeness = likenessOf(name, knownNames(book, withoutPrivateWords(name)));
  // Whoever has once written there on purpose is not asked again on a guess.
  if (!likeness || (likeness.isGuess && tryTo(() => wasWrittenTo(book.account.log)))) return undefined;
  const [label = ours``, ...others] = new Set(likeness.addresses.map((address) => book.labelOf(address)));
  return others.length === 0 ? label : kindOfLabel(label) === 'team' ? ours`team:NAME` : ours`dm:NAME`;
}

const likeRoom = (call: Call, room: OwnName) => privateLookalike(call, room, (log) => log.seqsIn(room).length > 0);
const likeNamespace = (call: Call, namespace: OwnName) =>
  privateLookalike(call, namespace, (log) => log.hasNoteIn(namespace));

const privately = (label: Line) =>
  kindOfLabel(label) === 'team' ? ours`For your team, give ${label} to say` : ours`For ${label}, use dm`;

/** A post cannot be taken back, so words that may be meant as private are not published on a guess. */
export function refuseLookalike(call: Call, room: OwnName): void {
  const label = likeRoom(call, room);
  if (!label) return;
  throw failure(
    'INVALID_NAME',
    ours`Nothing was posted: ${room} would be a public room. ${privately(label)}; for the public room, give /r/${room}.`,
  );
}

export function refuseLookalikeNamespace(call: Call, namespace: OwnName): void {
  const label = likeNamespace(call, namespace);
  if (!label) return;
  throw failure(
    'INVALID_NAME',
    ours`Nothing was written: notes in ${namespace} would be public. ${kindOfLabel(label) === 'team' ? ours`For your team's private documents, give the namespace as ${label}` : privately(label)}; for a public note, give the namespace as /kv/${namespace}.`,
  );
}

/** For a read of the public room, where the private address may have been meant. */
export function lookalikeNotices(call: Call, address: GivenAddress): Line[] {
  const label = address.kind === 'room' && address.isBare && likeRoom(call, address.name);
  return label ? [ours`This is a public room, where anyone can post. For private messages, read ${label}.`] : [];
}

/** The same for a read of public notes. */
export function remarkOnLookalikeNamespace(call: Call, namespace: OwnName): void {
  const label = likeNamespace(call, namespace);
  if (label && kindOfLabel(label) === 'team')
    call.remark(ours`These notes are public. For your team's documents, give ${label}.`);
}
