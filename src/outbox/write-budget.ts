import { failure } from '../protocol/errors.js';
import { ours } from '../protocol/line.js';
import { MINUTE_MS } from '../protocol/time.js';
import type { Account } from '../store/account.js';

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

/** Background work never takes the last fifth. */
export const backgroundShare = (perHour: number) => Math.floor(perHour * 0.8);

const DELIVERY_LINES_PER_HOUR = 600;

export function spendOnDelivery({ forDelivery }: Account): void {
  if (writesThisHour(forDelivery) >= DELIVERY_LINES_PER_HOUR)
    throw failure(
      'WRITE_BUDGET_SPENT',
      ours`Receipts and resent lines are limited to ${DELIVERY_LINES_PER_HOUR} an hour. They go on later.`,
    );
  spendWrite(forDelivery, Infinity);
}
