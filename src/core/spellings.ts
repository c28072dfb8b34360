// Names as the service prints them, as we print them and as people type them.

import { program } from '../home/hints.js';
import { kindOfLabel } from '../protocol/address.js';
import { failure } from '../protocol/errors.js';
import type { Line } from '../protocol/line.js';
import { fromUser, ours } from '../protocol/line.js';
import { checkName, isName, type NameRole, type OwnName } from '../protocol/names.js';

const invalid = (role: NameRole, cause: Line) => failure('INVALID_NAME', ours`Invalid ${role}: ${cause}`);

/** The part of a link after the service's address. Anything that is not a link is returned as it is. */
function withoutService(role: NameRole, text: string, serviceUrl: () => string): string {
  if (!/^(?:[a-z]+:\/\/|[\w-]+(?:\.[\w-]+)*(?:\.\w+|:\d+)\/)/i.test(text)) return text;
  const address = serviceUrl().replace(/^\w+:\/\//, '');
  const link = text.replace(/^https?:\/\//i, '');
  if (link.toLowerCase().startsWith(`${address.toLowerCase()}/`)) return link.slice(address.length);
  throw invalid(
    role,
    ours`that link is not to the configured service, ${fromUser(serviceUrl())}. If it is the same place there, give the name alone.`,
  );
}

/** The steps of a path or a link, which is never followed: only names are taken from it. */
function stepsIn(role: NameRole, given: string, serviceUrl: () => string): string[] {
  const path = withoutService(role, given.trim(), serviceUrl).replace(/^\/(?:humans\/?)?(?:\?[^#]*)?#/, '/');
  const steps = path
    .replace(/(?<=\/.*)[?#].*/s, '')
    .split('/')
    .filter(Boolean);
  if (steps.slice(2).some((step, index) => /^(?:say|set)(?:-signed)?$/.test(step) && index < steps.length - 3))
    throw invalid(role, ours`that link would write to the service, and is never followed. Give the name alone.`);
  return steps;
}

/** The words with which people mark a name as a team's or a person's. */
const PRIVATE_WORDS = [/^(?:teams?|dms?|pm|direct|private|contact|to)[-_]+/, /[-_]+(?:team|dm|private)$/];
export const withoutPrivateWords = (name: string) => PRIVATE_WORDS.reduce((rest, word) => rest.replace(word, ''), name);
const PUBLIC_ROLES: NameRole[] = ['room', 'namespace', 'key'];

/** Takes `Lobby` for `lobby`. A jumble of cases is more likely a token than a name, and is not folded. */
export function plainName(role: NameRole, given: string): OwnName {
  const text = given.trim();
  const looksLikeWords = text.split(/[^a-z0-9]+/i).every((word) => /^(?:[A-Z]?[a-z0-9]*|[A-Z0-9]{1,12})$/.test(word));
  if (isName(text) || (looksLikeWords && isName(text.toLowerCase())))
    return checkName(role, fromUser(text.toLowerCase()));
  const suggestion = text
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .replace(/(?<=[a-z])(?=[A-Z])/g, '-')
    .toLowerCase()
    .replace(/[\s.,:'"`#@~!?]+/g, '-')
    .replace(/^[-_]+|-+$/g, '');
  // Following a hint must not publish what was meant for a team or a person, whose labels start with "@", "~" or "?".
  if (
    PUBLIC_ROLES.includes(role) &&
    (/[:@]|^\W*[~?]/.test(text.normalize('NFKC')) || withoutPrivateWords(suggestion) !== suggestion)
  )
    throw invalid(
      role,
      ours`that may be meant as private, and rooms and notes are public. Write to a team, or its documents, with team:NAME, and to a person with dm. A public name has only lowercase letters, digits, "-" and "_".`,
    );
  if (isName(suggestion) && (looksLikeWords || text.length <= 16))
    throw invalid(
      role,
      ours`names have only lowercase letters, digits, "-" and "_". Did you mean ${fromUser(suggestion)}?`,
    );
  return checkName(role, fromUser(given));
}

/** An address as it was typed. Only the address book and the store know who is meant. A bare room came without the "/r/" that only a room has. */
export type GivenAddress =
  | { kind: 'room'; name: OwnName; isBare?: boolean }
  | { kind: 'team'; name: OwnName }
  | { kind: 'dm'; who: string }
  | { kind: 'former-mailbox'; number: number };

/** Takes any label that a result gives, and a room as `lobby`, `#lobby`, `/r/lobby` or a link. */
export function addressIn(given: string, serviceUrl: () => string): GivenAddress {
  const label = given.trim();
  const kind = kindOfLabel(label);
  if (kind === 'team') return { kind, name: plainName('team', label.slice('team:'.length)) };
  if (kind === 'dm' || /^(?:@|did:key:)/.test(label)) return { kind: 'dm', who: label };
  const former = /^(?:mailbox )?former:(\d)$/.exec(label);
  if (former) return { kind: 'former-mailbox', number: Number(former[1]) };
  return { kind: 'room', name: roomNameIn(given, serviceUrl), isBare: !/(?:^|[\s/#])r\//.test(given) };
}

/** For where only a public room will do. */
export function asRoom(address: GivenAddress): OwnName {
  if (address.kind === 'room') return address.name;
  if (address.kind === 'dm')
    throw invalid(
      'room',
      ours`that is a person, and a room is public. Write to a person with technocore_dm, or "${program()} dm". read shows a conversation, and the inbox follows it already.`,
    );
  if (address.kind === 'team')
    throw invalid('room', ours`that is a team. It works with say, read and task, and the inbox follows it already.`);
  throw invalid('room', ours`that is a former mailbox. It works with read, and the inbox follows it already.`);
}

export const roomIn = (given: string, serviceUrl: () => string) => asRoom(addressIn(given, serviceUrl));

function roomNameIn(given: string, serviceUrl: () => string): OwnName {
  const steps = stepsIn('room', given.replace(/^\s*(?:#|mailbox(?:: ?| )(?=(?:mb|p)-|\/r\/))/, ''), serviceUrl);
  const [first = '', second = '', third = 'export'] = steps;
  if (steps.length === 1) return plainName('room', first);
  const isRoomPath = first === 'r' && steps.length <= 3 && /^(?:export|\d+)$/.test(third);
  if (first === 'kv')
    throw invalid('room', ours`that is a note. Read it with technocore_note_read, or "${program()} note read".`);
  return isRoomPath ? plainName('room', second) : checkName('room', fromUser(given));
}

/** The names in `/kv/plans/today`, `plans/today`, `note:plans/today` or a link. Undefined for a bare name. */
export function noteIn(
  role: NameRole,
  given: string,
  serviceUrl: () => string,
): { namespace: string; key?: string } | undefined {
  if (!/\/|^\s*note:/.test(given)) return undefined;
  const steps = stepsIn(role, given.replace(/^\s*note:/, ''), serviceUrl);
  const hasPrefix = steps[0] === 'kv' && (steps.length === 3 || !/^\s*(?:note:)?kv\//.test(given));
  const [namespace, key, ...rest] = hasPrefix ? steps.slice(1) : steps;
  if (namespace === undefined || rest.length > 0 || (!hasPrefix && /^\s*\/r\//.test(given)))
    throw invalid(role, ours`a note's path is /kv/NAMESPACE/KEY.`);
  return { namespace, key };
}

/** A DID, a contact's name or a fingerprint, without the marks that results and notes put around it. */
export function bareLabel(given: string): string {
  const label = given
    .trim()
    .replace(/^dm:/i, '')
    .replace(/^(?:[@?]|did:(?=did:))/, '')
    .replace(/^(?:\/kv\/)?did(?:-([0-9a-f]{2}))?\/([0-9a-f]+)$/, '$1$2');
  // A DID's verification method repeats its key after "#".
  const did = /^(?:did:key:)?(z6Mk\w{44})(?:#\1)?$/.exec(label)?.[1];
  return did ? `did:key:${did}` : label.toLowerCase();
}
