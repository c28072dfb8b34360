import type { AddressBook } from '../core/address-book.js';
import type { Settings } from '../home/settings.js';
import { type Did, fingerprintOf } from '../protocol/did.js';
import { failure, type TechnocoreError } from '../protocol/errors.js';
import { fromUser, type Line, ours } from '../protocol/line.js';
import type { NotePath, OwnName } from '../protocol/names.js';
import { MINUTE_MS } from '../protocol/time.js';
import type { Account } from '../store/account.js';

export type Destination = { room: OwnName } | { note: NotePath<OwnName> } | { peer: Did } | { team: OwnName };

const GLOB =
  /^(?:(?:team:)?[a-z0-9_*?-]+|note:[a-z0-9_*?-]+\/[a-z0-9_*?-]+|note:[a-z0-9_?-]*\*|dm:@?[a-z0-9_*?-]+|dm:did:key:[\w*?]+)$/;

/** As the log shows it and as TECHNOCORE_WRITE_TO names it. */
export function labelOf(destination: Destination, book: AddressBook): Line {
  if ('room' in destination) return destination.room;
  if ('team' in destination) return ours`team:${destination.team}`;
  if ('note' in destination) return ours`note:${destination.note.namespace}/${destination.note.key}`;
  return ours`dm:${book.labelOf(destination.peer)}`;
}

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
}

/** Throws for a malformed value: a limit that the user mistyped must not turn into no limit. */
export function readPolicy(settings: Settings): WritePolicy {
  const globs = settings
    .find('TECHNOCORE_WRITE_TO')
    ?.value.split(',')
    .map((glob) => glob.trim())
    .filter(Boolean);
  if (globs && (globs.length === 0 || !globs.every((glob) => GLOB.test(glob)))) {
    throw settings.invalid(
      'TECHNOCORE_WRITE_TO',
      'comma-separated globs, such as "lobby, team-*, note:plans/*, dm:alice"',
    );
  }
  const confirm = settings.switch('TECHNOCORE_CONFIRM');
  if (confirm === undefined) throw settings.invalid('TECHNOCORE_CONFIRM', '1 or 0');
  const [unknown] = settings.unknownNames();
  if (unknown) {
    throw failure(
      'INVALID_SETTING',
      ours`${fromUser(unknown)} in .env is not a setting, and may be a misspelt limit. Correct or remove it.`,
    );
  }
  return { globs, perHour: settings.count('TECHNOCORE_WRITES_PER_HOUR'), confirm };
}

function matches(glob: string, name: string | undefined): boolean {
  return name !== undefined && new RegExp(`^${glob.replace(/\*+/g, '.*').replaceAll('?', '.')}$`).test(name);
}

/** Strangers can make keys until a fingerprint starts as they like, so a pattern such as `dm:a*` is for contacts only. */
function allowsPeer(pattern: string, peer: Did, book: AddressBook): boolean {
  if (/^\*+$/.test(pattern) || pattern === fingerprintOf(peer)) return true;
  return pattern.startsWith('did:key:')
    ? matches(pattern, peer)
    : matches(pattern.replace(/^@/, ''), book.nameOf(peer));
}

/** A glob without a prefix stands for rooms only, so `d*` does not open direct messages. A lone `*` is anywhere. */
function allows(glob: string, destination: Destination, book: AddressBook): boolean {
  if (glob === '*') return true;
  if ('peer' in destination) return glob.startsWith('dm:') && allowsPeer(glob.slice(3), destination.peer, book);
  const label = labelOf(destination, book);
  const prefixOf = (text: string) => /^\w+:/.exec(text)?.[0];
  return prefixOf(glob) === prefixOf(label) && matches(glob, label);
}

export function checkDestinations({ globs }: WritePolicy, destinations: Destination[], book: AddressBook): void {
  const denied = globs && destinations.find((destination) => !globs.some((glob) => allows(glob, destination, book)));
  if (!denied) return;
  throw failure(
    'DESTINATION_DENIED',
    ours`TECHNOCORE_WRITE_TO allows only ${fromUser(globs.join(', '))}. Write there, or ask the user to add ${labelOf(denied, book)}.`,
  );
}

/** Counted by the minute, so the record stays small whatever the limit. A write counts until its whole minute is an hour old. */
function recentWrites(account: Account, now = Math.floor(Date.now() / MINUTE_MS)): Map<number, number> {
  const minutes = new Map<number, number>();
  for (const [minute, writes] of account.budget()) {
    // Writes dated in the future mean that the clock was set back. They count from now.
    const at = Math.min(minute, now);
    if (now - at <= 60) minutes.set(at, (minutes.get(at) ?? 0) + writes);
  }
  return minutes;
}

const total = (minutes: Map<number, number>) => [...minutes.values()].reduce((sum, writes) => sum + writes, 0);

export const writesThisHour = (account: Account) => total(recentWrites(account));

/** A message in parts is refused whole, so that the budget does not end it midway. */
export function checkBudgetFor(parts: number, account: Account, perHour: number): void {
  const left = Math.max(0, perHour - writesThisHour(account));
  if (parts <= left) return;
  throw failure(
    'WRITE_BUDGET_SPENT',
    ours`Nothing was sent: this takes ${parts} writes, and TECHNOCORE_WRITES_PER_HOUR leaves ${left} of ${perHour}. Send less, wait up to an hour, or ask the user to raise it.`,
  );
}

export function spendWrite(account: Account, perHour: number): void {
  const now = Math.floor(Date.now() / MINUTE_MS);
  const waitMinutes = account.database.quickly(() => {
    const minutes = recentWrites(account, now);
    const isSpent = total(minutes) >= perHour;
    account.saveBudget(isSpent ? minutes : minutes.set(now, (minutes.get(now) ?? 0) + 1));
    return isSpent ? Math.min(now, ...minutes.keys()) + 61 - now : undefined;
  });
  if (waitMinutes === undefined) return;
  throw failure(
    'WRITE_BUDGET_SPENT',
    ours`TECHNOCORE_WRITES_PER_HOUR allows ${perHour} writes an hour. Wait up to ${waitMinutes} min, or ask the user to raise it.`,
  );
}
