import type { Call } from '../core/call.js';
import { isPrivateLabel } from '../protocol/address.js';
import type { Did } from '../protocol/did.js';
import type { Line } from '../protocol/line.js';
import { ours, timeLine } from '../protocol/line.js';
import type { Name } from '../protocol/names.js';
import { DAY_MS, elapsedSince, HOUR_MS, MINUTE_MS } from '../protocol/time.js';
import type { Account } from '../store/account.js';
import type { Attempt } from '../store/attempts.js';
import type { LogEntry } from '../store/log.js';
import { findAttempt } from './find-attempt.js';
import { receiptFor } from './signed-post.js';

/** After this long, the same text may be a new message, such as another "yes", and no retry. */
const SAME_MESSAGE_MS = HOUR_MS;
const LOOK_MS = 8000;
const LOOKS_AT_ONCE = 3;

export const isOverdue = ({ request, triedAt }: Attempt) => !request || elapsedSince(triedAt) > SAME_MESSAGE_MS;
/** For a day, a repeat of a text that had landed is told so. */
export const isRemembered = ({ request, triedAt }: Attempt) => request !== undefined && elapsedSince(triedAt) < DAY_MS;
export const needsSettling = (attempt: Attempt) => isOverdue(attempt) && (attempt.inDoubt || !isRemembered(attempt));

/** Finds out what became of an attempt, and returns its entry in the log. */
export async function settle(call: Call, account: Account, did: Did, attempt: Attempt): Promise<LogEntry | undefined> {
  const { id, room, text } = attempt;
  const entry = account.log.find(id);
  if (entry?.outcome === 'done' || !attempt.inDoubt) return entry;
  const finding = await findAttempt(call.within(LOOK_MS), did, attempt);
  account.database.transaction(() => {
    const base = { id, room, text, destination: entry?.destination ?? room, mark: entry?.mark };
    if (typeof finding === 'object')
      account.log.record({ ...base, ...receiptFor(call, attempt, finding.record), outcome: 'done' });
    else if (finding === 'forgotten') account.log.record({ ...base, outcome: 'unknown', code: 'OUTCOME_UNKNOWN' });
    else account.log.record({ ...base, outcome: 'refused', code: 'NOT_POSTED' });
  });
  return account.log.find(id);
}

/** It only reads, so it also runs while writing is off. Returns what became of each message to the room. */
export async function settleOverdue(call: Call, account: Account, did: Did, room: Name, label: Line): Promise<Line[]> {
  const { attempts, log, database } = account;
  const overdue = attempts.all().filter((attempt) => attempt.room === room && needsSettling(attempt));
  const unknown = overdue.filter(({ id, inDoubt }) => inDoubt && log.find(id)?.outcome !== 'done');
  const chosen = overdue.filter((attempt) => unknown.indexOf(attempt) < LOOKS_AT_ONCE);
  const entries = await Promise.all(chosen.map((attempt) => settle(call, account, did, attempt)));
  // The parts of a long message were signed within moments, and the last speaks for all.
  const fates = new Map<number, Line>();
  for (const [index, attempt] of chosen.entries()) {
    const { outcome, seq } = entries[index] ?? {};
    database.transaction(() => {
      // Another process may have given it up meanwhile, and its request may now belong to a new attempt.
      if (attempts.remove(attempt) && seq && isRemembered(attempt)) attempts.save({ ...attempt, inDoubt: false });
    });
    const landed = isPrivateLabel(label) ? ours`had landed, whole or in part` : ours`had landed as seq ${seq ?? 0}`;
    const fate = seq ? landed : outcome === 'refused' ? ours`had not landed` : ours`may have landed`;
    const line = ours`A message of ${timeLine(attempt.signedAt)} to ${label} that was left open ${fate}.`;
    if (attempt.inDoubt) fates.set(Math.floor(attempt.signedAt / MINUTE_MS), line);
  }
  return [...fates.values()];
}
