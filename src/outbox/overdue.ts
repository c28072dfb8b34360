import type { Call } from '../core/call.js';
import type { Did } from '../protocol/did.js';
import { type Line, ours, timeLine } from '../protocol/line.js';
import { elapsedSince, HOUR_MS } from '../protocol/time.js';
import { asFailure, ServiceFailure } from '../service/failure.js';
import type { Account } from '../store/account.js';
import type { Attempt } from '../store/attempts.js';
import type { LogEntry } from '../store/log.js';
import { findAttempt } from './find-attempt.js';
import { receiptFor } from './signed-post.js';

/** After this long, the same text is more likely a new message, such as another "yes", than a retry. */
const RETRY_MS = HOUR_MS;
const LOOK_MS = 8000;
const SETTLED_PER_CALL = 3;

export const isOverdue = ({ request, triedAt }: Attempt) => !request || elapsedSince(triedAt) > RETRY_MS;

/** Finds out what became of an attempt that nobody will retry, and logs it. While the service fails, it waits its turn again. */
export async function settle(call: Call, account: Account, did: Did, attempt: Attempt): Promise<LogEntry | undefined> {
  const { id, room, text } = attempt;
  const entry = account.log.find(id);
  const isOpen = entry?.outcome !== 'done' && attempt.inDoubt;
  const finding = isOpen ? await findAttempt(call.within(LOOK_MS), did, attempt).catch(asFailure) : undefined;
  account.database.transaction(() => {
    // Another process may have settled it meanwhile, and its request may now belong to a new attempt.
    if (!account.attempts.remove(attempt)) return;
    const base = { id, room, text, destination: entry?.destination ?? room };
    if (finding instanceof ServiceFailure)
      account.attempts.save({ ...attempt, request: undefined, triedAt: Date.now() });
    else if (typeof finding === 'object')
      account.log.record({ ...base, ...receiptFor(call, attempt, finding.record), outcome: 'done' });
    else if (finding === 'forgotten') account.log.record({ ...base, outcome: 'unknown', code: 'OUTCOME_UNKNOWN' });
    else if (finding) account.log.record({ ...base, outcome: 'refused', code: 'NOT_POSTED' });
  });
  return account.log.find(id);
}

/** It only reads, so it also runs while writing is off. Returns what became of each, since a repeat would now be a new post. */
export async function settleOverdue(call: Call, did: Did): Promise<Line[]> {
  const account = call.session.store.account(did);
  const overdue = account.attempts.all().filter(isOverdue).slice(0, SETTLED_PER_CALL);
  const untold = overdue.filter(({ inDoubt }) => inDoubt);
  const entries = await Promise.all(overdue.map((attempt) => settle(call, account, did, attempt)));
  return untold.flatMap((attempt) => {
    const { outcome, seq = 0 } = entries[overdue.indexOf(attempt)] ?? {};
    if (account.attempts.all().some(({ id }) => id === attempt.id)) return [];
    const fate =
      outcome === 'done'
        ? ours`had landed as seq ${seq}`
        : outcome === 'refused'
          ? ours`had not landed`
          : ours`may have landed`;
    return ours`A message of ${timeLine(attempt.signedAt)} that was left open ${fate}. Repeating its text now sends a new one.`;
  });
}
