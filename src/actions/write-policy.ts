import type { Settings } from '../home/settings.js';
import type { IdentityState } from '../home/state.js';
import { TechnocoreError } from '../protocol/errors.js';

/** The names of one destination: `lobby`, `note:plans/x`, or `dm:` with a contact's name, fingerprint and DID. */
export type Destination = [label: string, ...aliases: string[]];

const GLOB =
  /^(?:[a-z0-9_*?-]+|note:[a-z0-9_*?-]+\/[a-z0-9_*?-]+|note:[a-z0-9_?-]*\*|dm:@?[a-z0-9_*?-]+|dm:did:key:[\w*?]+)$/;

export function writingOff(settings: Settings): TechnocoreError | undefined {
  const allowed = settings.switch('TECHNOCORE_ALLOW_WRITE');
  if (allowed) return undefined;
  const { value, file } = settings.find('TECHNOCORE_ALLOW_WRITE') ?? {};
  const cause =
    allowed === undefined
      ? `: TECHNOCORE_ALLOW_WRITE is ${JSON.stringify(value)}, which is not 1, true, yes or on`
      : '';
  const place = value ? (file ?? 'the environment') : settings.envFile;
  return new TechnocoreError(
    'WRITE_DISABLED',
    `Writing is off${cause}. Only the user can turn it on: set TECHNOCORE_ALLOW_WRITE=1 in ${place}, then restart the server.`,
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
    throw new TechnocoreError(
      'INVALID_SETTING',
      `${unknown} in .env is not a setting, and may be a misspelt limit. Correct or remove it.`,
    );
  }
  return { globs, perHour: settings.count('TECHNOCORE_WRITES_PER_HOUR'), confirm };
}

/** A glob without a prefix stands for rooms only, so `d*` does not open direct messages. A lone `*` is anywhere. */
function matches(glob: string, name: string): boolean {
  if (glob === '*') return true;
  const pattern = glob.replace('dm:@', 'dm:').replace(/\*+/g, '.*').replaceAll('?', '.');
  return glob.includes(':') === name.includes(':') && new RegExp(`^${pattern}$`).test(name);
}

export function checkDestinations({ globs }: WritePolicy, destinations: Destination[]): void {
  const denied =
    globs && destinations.find((names) => !globs.some((glob) => names.some((name) => matches(glob, name))));
  if (!denied) return;
  throw new TechnocoreError(
    'DESTINATION_DENIED',
    `TECHNOCORE_WRITE_TO allows only ${globs.join(', ')}. Write there, or ask the user to add ${denied[0]}.`,
  );
}

/** Counts by the minute, so the file stays small whatever the limit. A write counts until its whole minute is an hour old. */
export async function spendWrite(state: IdentityState, perHour: number): Promise<void> {
  const waitMinutes = await state.budget.update((budget) => {
    const now = Math.floor(Date.now() / 60_000);
    // Writes dated in the future mean that the clock was set back. They count from now.
    const minutes = new Map<number, number>();
    for (const [minute, count] of budget.minutes) {
      const at = Math.min(minute, now);
      if (now - at <= 60) minutes.set(at, (minutes.get(at) ?? 0) + count);
    }
    budget.minutes = [...minutes];
    if ([...minutes.values()].reduce((sum, count) => sum + count, 0) >= perHour)
      return Math.min(now, ...minutes.keys()) + 61 - now;
    budget.minutes = [...minutes.set(now, (minutes.get(now) ?? 0) + 1)];
    return undefined;
  });
  if (waitMinutes === undefined) return;
  throw new TechnocoreError(
    'WRITE_BUDGET_SPENT',
    `TECHNOCORE_WRITES_PER_HOUR allows ${perHour} writes an hour. Wait up to ${waitMinutes} min, or ask the user to raise it.`,
  );
}
