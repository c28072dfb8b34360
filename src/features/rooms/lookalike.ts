// A private label without its prefix is also a valid name for a public room.

import { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import { attempt } from '../../core/session.js';
import { isFingerprint } from '../../protocol/did.js';
import { failure } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import { labelOf } from '../teams/state.js';

function teamNamed({ session }: Call, name: string): Line | undefined {
  const team = attempt(() => session.store.account(session.didIfKnown()).teams.find(name));
  return team && labelOf(team);
}

function personNamed({ session }: Call, name: string): Line | undefined {
  if (!isFingerprint(name)) return undefined;
  const book = new AddressBook(session);
  const did = book.find(name);
  return did && ours`dm:${book.labelOf(did)}`;
}

/** A post cannot be taken back, so words that may be meant as private are not published on a guess. */
export function refuseLookalike(call: Call, room: OwnName): void {
  const team = teamNamed(call, room);
  if (!team && !personNamed(call, room)) return;
  const privately = team ? ours`For your team, give ${team}` : ours`For the person with that fingerprint, use dm`;
  throw failure(
    'INVALID_NAME',
    ours`Nothing was posted: ${room} would be a public room. ${privately}; for the public room, give /r/${room}.`,
  );
}

/** For a read of the public room, where the private place may have been meant. */
export function lookalikeNotices(call: Call, name: string): Line[] {
  const label = teamNamed(call, name) ?? personNamed(call, name);
  return label ? [ours`This is a public room, where anyone can post. Your private messages are in ${label}.`] : [];
}
