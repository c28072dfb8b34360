// What the settings and a pause allow at this moment.

import { AddressBook } from '../core/address-book.js';
import type { Call, Caller } from '../core/call.js';
import type { Session } from '../core/session.js';
import { program } from '../home/hints.js';
import { isPaused } from '../home/pause.js';
import type { Destination } from '../protocol/address.js';
import { explain, failure, tryTo } from '../protocol/errors.js';
import type { Line } from '../protocol/line.js';
import { ours } from '../protocol/line.js';
import type { Account } from '../store/account.js';
import { hasIdentity } from './keys.js';
import { writesThisHour } from './write-budget.js';
import type { WritePolicy } from './write-policy.js';
import { checkDestinations, isPreapproved, readPolicy, writingOff } from './write-policy.js';

/**
 * A host may keep a server running long after the user changed a `.env`, so the files are read again, and a write must
 * pass both what they said at the start and what they say now.
 */
export function currentLimits(session: Session) {
  const versions = [session.settings, session.settings.reread(), ...session.settings.withUnlistedLimits()];
  return { off: versions.map(writingOff).find(Boolean), policies: () => versions.map(readPolicy) };
}

type Writer = Pick<Caller, 'isBackground' | 'isRenewal' | 'project'>;

export function checkNotPaused(session: Session, { isRenewal, project }: Writer): void {
  if (isRenewal || !isPaused(session.settings.home)) return;
  const wayOn = project ? ours`Only they can end the pause.` : ours`"${program()} resume" ends the pause.`;
  throw failure('WRITE_DISABLED', ours`The user has paused writing, so this was not sent. ${wayOn}`);
}

/** Work that nobody asked for serves what the person has approved already. */
export const isUpkeep = ({ isBackground, isRenewal }: Writer) => Boolean(isBackground || isRenewal);

/** Whether a write with none of the caller's words may be tried, where nobody can be asked. */
export function mayWriteUnattended(session: Session, destinations: Destination[], writer: Writer): boolean {
  return (
    tryTo(() => {
      const [{ off, policies }, book] = [currentLimits(session), new AddressBook(session)];
      const all = policies();
      checkNotPaused(session, writer);
      for (const policy of all) checkDestinations(policy, destinations, book);
      const needsPerson = !isUpkeep(writer) && all.some(({ confirm }) => confirm);
      return !off && (!needsPerson || destinations.every((to) => isPreapproved(all, to, book)));
    }) ?? false
  );
}

export interface Limits extends WritePolicy {
  /** Why nothing can be written, if so. */
  refusal?: Line;
  /** Only renewals are written, and nothing rings. */
  isPaused: boolean;
  /** Of this hour's writes. */
  left: number;
}

export function describeLimits(session: Session, account: Account): Limits {
  const paused = { isPaused: isPaused(session.settings.home) };
  try {
    const { off, policies } = currentLimits(session);
    const all = policies();
    const perHour = Math.min(...all.map(({ perHour }) => perHour));
    const book = new AddressBook(session);
    const inAll = (glob: string) => all.every(({ preapproved }) => preapproved.includes(glob));
    return {
      ...paused,
      refusal: off && ours`off (only the user can turn it on)`,
      globs: all.findLast(({ globs }) => globs)?.globs,
      perHour,
      confirm: all.some(({ confirm }) => confirm),
      preapproved: [
        ...(all[0]?.preapproved ?? []).filter(inAll),
        ...(account.fact('preapproved') ?? []).map((to) => book.labelOf(to)),
      ],
      left: Math.max(0, perHour - writesThisHour(account)),
    };
  } catch (error) {
    const refusal = ours`refused. ${explain(error)}`;
    return { ...paused, refusal, globs: undefined, perHour: 0, confirm: false, preapproved: [], left: 0 };
  }
}

/** While writing is off, a person at a terminal can still make one write by typing the passphrase. */
export function checkLimits({ session, caller }: Call, destinations: Destination[]) {
  const { off, policies } = currentLimits(session);
  if (off && !(caller.askPassphrase && hasIdentity(session))) throw off;
  checkNotPaused(session, caller);
  const all = policies();
  const book = new AddressBook(session);
  for (const policy of all) checkDestinations(policy, destinations, book);
  return {
    needsPassphrase: off !== undefined,
    confirm: all.some(({ confirm }) => confirm),
    isPreapproved: (to: Destination) => isPreapproved(all, to, book),
    perHour: Math.min(...all.map(({ perHour }) => perHour)),
  };
}
