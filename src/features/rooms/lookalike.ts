// A private label without its prefix is also a valid name for a public room.

import { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import { attempt } from '../../core/session.js';
import { PRIVATE_WORDS } from '../../core/spellings.js';
import { isFingerprint } from '../../protocol/did.js';
import { failure } from '../../protocol/errors.js';
import { fromUser, type Line, ours } from '../../protocol/line.js';
import { checkName, isName, type OwnName } from '../../protocol/names.js';
import { nearest } from '../../protocol/near-miss.js';
import { labelOf } from '../teams/state.js';

function privateLabelsLike({ session }: Call, room: OwnName): Line[] {
  const book = new AddressBook(session);
  const teams = attempt(() => session.store.account(book.me).teams.all()) ?? [];
  const bare = room.replace(PRIVATE_WORDS, '');
  const isMeant = (name: string) => name === room || (bare !== room && nearest(bare, [name]) !== undefined);
  const sender = isFingerprint(bare) ? book.find(bare) : undefined;
  const people = [...book.named.filter((did) => isMeant(book.labelOf(did))), ...(sender ? [sender] : [])];
  const members = teams.filter((team) => Object.keys(JSON.parse(team.members)).some(isMeant));
  return [
    ...teams.filter(({ name }) => isMeant(name)).map(labelOf),
    ...people.map((did) => ours`dm:${book.labelOf(did)}`),
    ...members.map(({ name }) => ours`dm:${name}/${fromUser(bare)}`),
  ];
}

/** A post cannot be taken back, so words that may be meant as private are not published on a guess. */
export function refuseLookalike(call: Call, room: OwnName): void {
  const [label] = privateLabelsLike(call, room);
  if (!label) return;
  const privately = label.startsWith('team:') ? ours`For your team, give ${label}` : ours`For ${label}, use dm`;
  throw failure(
    'INVALID_NAME',
    ours`Nothing was posted: ${room} would be a public room. ${privately}; for the public room, give /r/${room}.`,
  );
}

/** For a read of the public room, where the private place may have been meant. */
export function lookalikeNotices(call: Call, name: string): Line[] {
  const [label] = isName(name) ? privateLabelsLike(call, checkName('room', name)) : [];
  return label ? [ours`This is a public room, where anyone can post. Your private messages are in ${label}.`] : [];
}
