import { program } from '../../home/hints.js';
import { joined, type Line, ours } from '../../protocol/line.js';
import { DAY_MS, elapsedSince, HOUR_MS, LIFE_MS, MINUTE_MS } from '../../protocol/time.js';
import type { Account } from '../../store/account.js';
import type { Renewable, RenewableKey } from '../../store/renewables.js';

export const WARN_AFTER_MS = 5 * DAY_MS;
const MAX_LISTED = 1000;

export type Warning = Renewable & { stage: NonNullable<Renewable['warned']> };

/** As `keep` takes it. */
export const renewableLabel = ({ namespace, name }: RenewableKey): Line =>
  namespace ? ours`${namespace}/${name}` : name;

export function duration(ms: number): Line {
  if (ms < HOUR_MS) return ours`${Math.max(0, Math.round(ms / MINUTE_MS))} min`;
  return ms < 2 * DAY_MS ? ours`${Math.round(ms / HOUR_MS)} h` : ours`${Math.round(ms / DAY_MS)} d`;
}

export const ago = (at: number) => ours`${duration(elapsedSince(at))} ago`;

/** No write and no `keep` brings it back. A room's ownership goes with it, and one that held a message cannot be claimed again. */
export const isGone = ({ lost, namespace, stage }: Warning) => lost || (!namespace && stage === 'expired');

/** What the store says will soon expire, has expired or was taken from us. It asks the service nothing. */
export function warningsFor({ renewables }: Account): Warning[] {
  return renewables
    .atRisk(Date.now() - WARN_AFTER_MS, MAX_LISTED)
    .filter(({ lost, kept, namespace }) => !lost || kept || !namespace)
    .map((renewable) => ({
      ...renewable,
      stage: renewable.lost ? 'lost' : Date.now() - renewable.writtenAt >= LIFE_MS ? 'expired' : 'soon',
    }));
}

export function describeWarning(warning: Warning): Line {
  const { namespace, stage, writtenAt } = warning;
  const what = ours`${namespace ? 'note' : 'room'} ${renewableLabel(warning)}`;
  if (stage === 'soon') return ours`${what} expires in ${duration(writtenAt + LIFE_MS - Date.now())}`;
  if (namespace)
    return stage === 'lost' ? ours`${what} was changed by someone else, and is not renewed` : ours`${what} has expired`;
  return stage === 'lost'
    ? ours`${what} is no longer ours`
    : ours`${what} has expired, with its ownership, unless others have posted`;
}

/** One line for the first few, with what to do about them. */
export function warningLine(warnings: Warning[], shown: number): Line {
  const rest = warnings.length > shown && ours`and ${warnings.length - shown} more (status lists them)`;
  const list = joined([...warnings.slice(0, shown).map(describeWarning), rest], '; ');
  const renewable = warnings.filter((warning) => !isGone(warning));
  const advice = [
    renewable.length > 0 && ours`A new write renews a note or a room.`,
    renewable.some(({ kept }) => !kept) && ours`After the user's "${program()} keep NAME", that happens by itself.`,
    renewable.some(({ kept }) => kept) &&
      ours`What is kept is renewed only while a server or "listen" runs and may write there unasked.`,
    warnings.some((warning) => isGone(warning) && warning.kept) &&
      ours`The user's "${program()} keep NAME --remove" ends this warning.`,
  ];
  return joined([ours`${list}.`, ...advice], ' ');
}
