import { TechnocoreError } from './errors.js';
import type { Line } from './line.js';

export type RoomClass = 'p' | 'mb' | 'd' | 'e';

declare const fitsInAPath: unique symbol;

/** A room, namespace or key that is safe in a URL. A stranger may have chosen its words. */
export type Name = string & { readonly [fitsInAPath]: true };
/** A name that we or the user chose, so a result may show it outside the fence. */
export type OwnName = Name & Line;
export type NameRole = 'room' | 'nick' | 'namespace' | 'key' | 'contact name' | 'team' | 'member';

export interface NotePath<Part extends Name = Name> {
  namespace: Part;
  key: Part;
}

export const EVENTS_ROOM = 'events' as OwnName;
export const OWNERS_NAMESPACE = 'room-owners' as OwnName;
export const ALLOW_NAMESPACE = 'room-allow' as OwnName;
export const COUNTER_NAMESPACE = 'room-nonce' as OwnName;

/** For a team whose owner's name for it cannot be adopted. */
export const UNNAMED_TEAM = 'team' as OwnName;

export function isName(value: string): value is Name {
  return /^[a-z0-9][a-z0-9_-]{0,47}$/.test(value);
}

/** For a name that we made or that the caller gave. It takes a `Line`, since being well formed does not make a name ours. */
export function checkName(role: NameRole, value: Line): OwnName {
  if (isName(value)) return value as OwnName;
  throw new TechnocoreError(
    'INVALID_NAME',
    `Invalid ${role}. Use 1 to 48 lowercase letters, digits, "-" or "_", starting with a letter or digit.`,
  );
}

/** Too short to hold an instruction. */
const MAX_ADOPTED_LENGTH = 16;

/** Someone else's name for a team or a member, if we can use it as our own. */
export const adoptName = (value: string) =>
  isName(value) && value.length <= MAX_ADOPTED_LENGTH ? (value as OwnName) : undefined;

/** `wanted`, or with a number after it if that is taken. */
export function freeName<Wanted extends Name>(wanted: Wanted, isTaken: (name: Wanted) => boolean): Wanted {
  let name = wanted;
  for (let count = 2; isTaken(name); count++) name = `${wanted.slice(0, 44)}-${count}` as Wanted;
  return name;
}

/** Classes are the leading markers of a name: `mb-p-x` has two, `x-p-y` has none. */
export function hasClass(name: string, roomClass: RoomClass): boolean {
  const markers = /^(?:(?:p|mb|d|e)-)*/.exec(name)?.[0] ?? '';
  return markers.split('-').includes(roomClass);
}

/** Anyone can name a mailbox in a note. It must not be an open room, or a `d-` room that a post would spoil. */
export function isMailbox(name: string): boolean {
  return (hasClass(name, 'mb') || hasClass(name, 'p')) && !hasClass(name, 'd');
}
