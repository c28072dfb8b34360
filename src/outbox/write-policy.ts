import { isDeepStrictEqual } from 'node:util';
import type { AddressBook } from '../core/address-book.js';
import type { Settings } from '../home/settings.js';
import type { Destination } from '../protocol/address.js';
import { kindOfLabel, labelOf } from '../protocol/address.js';
import { type Did, fingerprintOf } from '../protocol/did.js';
import { failure, type TechnocoreError } from '../protocol/errors.js';
import { fromUser, ours } from '../protocol/line.js';

const GLOB =
  /^(?:(?:team:)?[a-z0-9_*?-]+|note:[a-z0-9_*?-]+\/[a-z0-9_*?-]+|note:[a-z0-9_?-]*\*|dm:@?[a-z0-9_*?-]+(?:\/[a-z0-9_*?-]+)?|dm:did:key:[\w*?]+)$/;

export function writingOff(settings: Settings): TechnocoreError | undefined {
  const allowed = settings.switch('TECHNOCORE_ALLOW_WRITE');
  if (allowed) return undefined;
  const { value, file } = settings.find('TECHNOCORE_ALLOW_WRITE') ?? {};
  const cause =
    allowed === undefined
      ? ours`: TECHNOCORE_ALLOW_WRITE is ${fromUser(JSON.stringify(value))}, which is not 1, true, yes or on`
      : ours``;
  const place = fromUser(value ? (file ?? 'the environment') : settings.envFile);
  return failure(
    'WRITE_DISABLED',
    ours`Writing is off${cause}. Only the user can turn it on: set TECHNOCORE_ALLOW_WRITE=1 in ${place}, then restart the server.`,
  );
}

export interface WritePolicy {
  /** Undefined means anywhere. */
  globs: string[] | undefined;
  perHour: number;
  confirm: boolean;
  /** Globs for the destinations that need no approval. */
  preapproved: string[];
}

function readGlobs(settings: Settings, name: 'TECHNOCORE_WRITE_TO' | 'TECHNOCORE_PREAPPROVED'): string[] | undefined {
  const globs = settings
    .find(name)
    ?.value.split(',')
    .map((glob) => glob.trim())
    .filter(Boolean);
  const isEmptyLimit = name === 'TECHNOCORE_WRITE_TO' && globs?.length === 0;
  if (!isEmptyLimit && (globs ?? []).every((glob) => GLOB.test(glob))) return globs;
  throw settings.invalid(name, 'comma-separated globs, such as "lobby, team-*, note:plans/*, dm:alice"');
}

/** Throws for a malformed value: a limit that the user mistyped must not turn into no limit. */
export function readPolicy(settings: Settings): WritePolicy {
  const globs = readGlobs(settings, 'TECHNOCORE_WRITE_TO');
  const preapproved = readGlobs(settings, 'TECHNOCORE_PREAPPROVED') ?? [];
  const confirm = settings.switch('TECHNOCORE_CONFIRM');
  if (confirm === undefined) throw settings.invalid('TECHNOCORE_CONFIRM', '1 or 0');
  const [unknown] = settings.unknownNames();
  if (unknown) {
    throw failure(
      'INVALID_SETTING',
      ours`${fromUser(unknown)} in .env is not a setting, and may be a misspelt limit. Correct or remove it.`,
    );
  }
  return { globs, perHour: settings.count('TECHNOCORE_WRITES_PER_HOUR'), confirm, preapproved };
}

function matches(glob: string, name: string | undefined): boolean {
  return name !== undefined && new RegExp(`^${glob.replace(/\*+/g, '.*').replaceAll('?', '.')}$`).test(name);
}

/** Strangers can make keys until a fingerprint starts as they like, so a pattern such as `dm:a*` is for contacts only. */
function allowsPeer(pattern: string, peer: Did, book: AddressBook): boolean {
  if (/^\*+$/.test(pattern) || pattern === fingerprintOf(peer)) return true;
  if (pattern.startsWith('did:key:')) return matches(pattern, peer);
  // Nor did the user choose a team-mate's name, which only a pattern such as `dm:ops/*` matches.
  const name = book.nameOf(peer);
  return pattern.includes('/') === name?.includes('/') && matches(pattern.replace(/^@/, ''), name);
}

/** A glob without a prefix stands for rooms only, so `d*` does not open direct messages. A lone `*` is anywhere. */
function allows(glob: string, destination: Destination, book: AddressBook): boolean {
  if (glob === '*') return true;
  if (kindOfLabel(glob) !== destination.kind) return false;
  return destination.kind === 'dm'
    ? allowsPeer(glob.slice('dm:'.length), destination.name, book)
    : matches(glob, labelOf(destination));
}

export function checkDestinations({ globs }: WritePolicy, destinations: Destination[], book: AddressBook): void {
  const denied = globs && destinations.find((destination) => !globs.some((glob) => allows(glob, destination, book)));
  if (!denied) return;
  throw failure(
    'DESTINATION_DENIED',
    ours`TECHNOCORE_WRITE_TO allows only ${fromUser(globs.join(', '))}. Write there, or ask the user to add ${book.labelOf(denied)}.`,
  );
}

/** By the setting in each of these policies, or by the person's "always". */
export function isPreapproved(policies: WritePolicy[], to: Destination, book: AddressBook): boolean {
  return (
    policies.every(({ preapproved }) => preapproved.some((glob) => allows(glob, to, book))) ||
    (book.account.fact('preapproved') ?? []).some((other) => isDeepStrictEqual(other, to))
  );
}
