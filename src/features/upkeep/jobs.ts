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
import { toPeer } from '../../protocol/address.js';
import { failure } from '../../protocol/errors.js';
import type { Line } from '../../protocol/line.js';
import { fromUser, given, ours } from '../../protocol/line.js';
import type { Name } from '../../protocol/names.js';
import { elapsedSince, HOUR_MS, LIFE_MS } from '../../protocol/time.js';
import { teamLabel } from '../../store/teams.js';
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
        isRenewal: true,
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

/** For a room that the user has had us write to. */
function labelOfRoom(book: AddressBook, room: Name): Line {
  const peer = book.account.conversations.inRoom(room)?.peer;
  const team = book.account.teams.all().find((each) => each.room === room);
  return peer ? book.labelOf(toPeer(peer)) : team ? teamLabel(team) : fromUser(room);
}

function settlingJobs(book: AddressBook): Job[] {
  const { me, account } = book;
  const rooms = new Set(
    account.attempts
      .all()
      .filter(needsSettling)
      .map(({ room }) => room),
  );
  const ifFailed = ours`The outcome of an earlier post could not be looked up`;
  return me
    ? [...rooms].map((room) => ({
        name: `settle ${room}`,
        ifFailed,
        run: (call) => settleOverdue(call, account, me, room, labelOfRoom(book, room)),
      }))
    : [];
}

/** Stores mail that nobody has asked for, before the service forgets it. */
function fetchingJobs({ account, session }: AddressBook): Job[] {
  const { cursors } = account;
  const isNeverRead =
    mailboxesOf(account).some(({ room }) => !cursors.find('mailbox', room)) ||
    session.store.rooms.watches().some(({ room }) => !cursors.find('watch', room));
  if (!isNeverRead && elapsedSince(cursors.oldestCheck() || Date.now()) < FETCH_EVERY_MS) return [];
  const run = async (call: Call) => {
    const { mail, notices } = await openMail(call);
    const scheduler = new Scheduler(mail);
    await scheduler.check(Infinity);
    const { fault } = scheduler.visits;
    if (fault) throw failure(fault, ours`A room could not be read.`);
    return notices.length > 0 && !mail.vault
      ? [ours`Private mail could not be fetched between calls, since the key did not open.`]
      : [];
  };
  return [
    {
      name: 'fetch',
      ifFailed: ours`Mail could not be fetched between calls`,
      restMs: FETCH_EVERY_MS,
      isForIdleServer: true,
      run,
    },
  ];
}

export const allJobs: JobList = (book) => [
  ...Object.values(CHANNELS).flatMap((channel) => channel.jobs?.(book, CHANNELS) ?? []),
  ...renewalJobs(book),
  ...settlingJobs(book),
  ...erasureJobs(book),
  ...fetchingJobs(book),
];
