// All the background work that there is.

import { CHANNELS, openMail } from '../../channels/index.js';
import { mailboxesOf } from '../../channels/mailbox/mailboxes.js';
import type { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import type { Job } from '../../mail/jobs.js';
import { erasureJobs } from '../../mail/recovery.js';
import type { JobList } from '../../mail/runner.js';
import { Scheduler } from '../../mail/scheduler.js';
import { needsSettling, settleOverdue } from '../../outbox/index.js';
import { given, ours } from '../../protocol/line.js';
import { elapsedSince, HOUR_MS, LIFE_MS } from '../../protocol/time.js';
import { renewableLabel, warningsFor } from './expiry.js';
import { checkRenewable, destinationOfRenewable, isDueForRenewal, renew } from './renewals.js';

/** Well within the twelve hours that a room with one message lasts. */
const FETCH_EVERY_MS = 4 * HOUR_MS;
const RECHECK_LOST_MS = 6 * HOUR_MS;

function renewalJobs({ account }: AddressBook): Job[] {
  const renewals = account.renewables
    .kept()
    .filter(isDueForRenewal)
    .map(
      (renewable): Job => ({
        name: `renew ${renewableLabel(renewable)}`,
        ifFailed: ours`${renewableLabel(renewable)} could not be renewed`,
        writesTo: [destinationOfRenewable(renewable)],
        run: (call) => renew(call, account, renewable),
      }),
    );
  // One wrong answer must not end the renewals for good.
  const lost = warningsFor(account).filter(({ lost, writtenAt }) => lost && elapsedSince(writtenAt) < 2 * LIFE_MS);
  const rechecks = lost.map(
    (renewable): Job => ({
      name: `recheck ${renewableLabel(renewable)}`,
      ifFailed: ours`Whether ${renewableLabel(renewable)} is still lost could not be checked`,
      restMs: RECHECK_LOST_MS,
      run: async (call) =>
        given([
          (await checkRenewable(call, account, renewable)) &&
            renewable.warned === 'lost' &&
            ours`${renewableLabel(renewable)} is ours after all.`,
        ]),
    }),
  );
  return [...renewals, ...rechecks];
}

function settlingJobs({ me, account }: AddressBook): Job[] {
  if (!me || !account.attempts.all().some(needsSettling)) return [];
  return [
    {
      name: 'settle',
      ifFailed: ours`The outcome of an earlier post could not be looked up`,
      run: (call) => settleOverdue(call, account, me),
    },
  ];
}

export const allJobs: JobList = (book) => [
  ...Object.values(CHANNELS).flatMap((channel) => channel.jobs?.(book) ?? []),
  ...renewalJobs(book),
  ...settlingJobs(book),
  ...erasureJobs(book),
];

/** Stores mail that nobody has asked for, before the service forgets it. */
function fetchingJobs({ account, session }: AddressBook): Job[] {
  const { cursors } = account;
  const isNeverRead =
    mailboxesOf(account).some(({ room }) => !cursors.find('mailbox', room)) ||
    session.store.rooms.watches().some(({ room }) => !cursors.find('watch', room));
  if (!isNeverRead && elapsedSince(cursors.oldestCheck() || Date.now()) < FETCH_EVERY_MS) return [];
  const run = async (call: Call) => {
    const scheduler = new Scheduler((await openMail(call)).mail);
    await scheduler.check(Infinity);
    const [failed] = scheduler.visits.failures.values();
    if (failed) throw failed.failure;
  };
  return [{ name: 'fetch', ifFailed: ours`Mail could not be fetched between calls`, restMs: FETCH_EVERY_MS, run }];
}

/** For a server, which fetches nothing otherwise until it is called. */
export const serverJobs: JobList = (book) => [...fetchingJobs(book), ...allJobs(book)];
