import { TechnocoreError } from './errors.js';

export type RoomClass = 'p' | 'mb' | 'd' | 'e';

export const EVENTS_ROOM = 'events';
export const OWNERS_NAMESPACE = 'room-owners';
export const ALLOW_NAMESPACE = 'room-allow';
export const COUNTER_NAMESPACE = 'room-nonce';

export function isName(value: string): boolean {
  return /^[a-z0-9][a-z0-9_-]{0,47}$/.test(value);
}

export function checkName(role: 'room' | 'nick' | 'namespace' | 'key' | 'contact name', value: string): string {
  if (typeof value === 'string' && isName(value)) return value;
  throw new TechnocoreError(
    'INVALID_NAME',
    `Invalid ${role}. Use 1 to 48 lowercase letters, digits, "-" or "_", starting with a letter or digit.`,
  );
}

/** Classes are the leading markers of a name: `mb-p-x` has two, `x-p-y` has none. */
export function hasClass(name: string, roomClass: RoomClass): boolean {
  const markers = /^(?:(?:p|mb|d|e)-)*/.exec(name)?.[0] ?? '';
  return markers.split('-').includes(roomClass);
}
