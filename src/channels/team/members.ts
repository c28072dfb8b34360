// Members, as a person or a model names them.

import type { AddressBook } from '../../core/address-book.js';
import { fingerprintOf } from '../../protocol/did.js';
import { MAX_MESSAGE_LENGTH } from '../../protocol/sweep.js';
import type { Team } from '../../store/teams.js';
import type { Member } from './protocol/roster.js';
import { memberOf } from './protocol/roster.js';
import type { TeamState } from './protocol/state.js';
import { tagsOf } from './protocol/writing.js';

/** Present members come first, since one may have a former member's name. A contact's name is the last resort. */
export function findMember(book: AddressBook, { roster }: TeamState, typed: string): Member | undefined {
  const wanted = typed.trim().replace(/^@?(?:[\w-]+\/)?/, '');
  const all = [...roster.members, ...roster.former];
  const named = all.find(
    ({ did, name }) => [did, fingerprintOf(did)].some((id) => id === wanted) || name === wanted.toLowerCase(),
  );
  const known = named ?? book.find(wanted);
  return named ?? all.find(({ did }) => did === known);
}

const MENTION = /(?<![\w./-])@(?:([\w-]+)\/)?([\w-]+)(?![\w/-]|\.\w)/g;
const EVERYONE = ['all', 'everyone', 'team', 'here'];

/** The tags of the other members whom a text addresses, or undefined if it is for all. A long one may only quote code. */
export function addressedIn(book: AddressBook, team: Team, state: TeamState, text: string): string[] | undefined {
  const mentions = text.length > MAX_MESSAGE_LENGTH ? [] : [...text.toLowerCase().matchAll(MENTION)];
  const names = mentions.flatMap(([, prefix = team.name, name = '']) =>
    prefix === team.name || prefix === team.ownersName ? name : [],
  );
  if (names.some((name) => [...EVERYONE, team.name].includes(name))) return undefined;
  const members = [...new Set(names)].flatMap((name) => findMember(book, state, name) ?? []);
  const tags = tagsOf(members.filter(({ did }) => did !== book.me && memberOf(state.roster, did)));
  return tags.length > 0 ? [...new Set(tags)] : undefined;
}
