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

/** Adds to the hour's count, unless that has reached `perHour`. Then it returns how many minutes to wait. */
function spend(account: Account, perHour: number, amount: number): number | undefined {
  const now = Math.floor(Date.now() / MINUTE_MS);
  return account.database.quickly(() => {
    const minutes = recentWrites(account, now);
    const isSpent = total(minutes) >= perHour;
    account.saveBudget(isSpent ? minutes : minutes.set(now, (minutes.get(now) ?? 0) + amount));
    return isSpent ? Math.min(now, ...minutes.keys()) + 61 - now : undefined;
  });
}

export const budgetSpent = (perHour: number, waitMinutes = 60) =>
  failure(
    'WRITE_BUDGET_SPENT',
    ours`TECHNOCORE_WRITES_PER_HOUR allows ${perHour} writes an hour. Wait up to ${waitMinutes} min, or ask the user to raise it.`,
  );

export function spendWrite(account: Account, perHour: number): void {
  const waitMinutes = spend(account, perHour, 1);
  if (waitMinutes !== undefined) throw budgetSpent(perHour, waitMinutes);
}

/** Background work never takes the last fifth. */
export const backgroundShare = (perHour: number) => Math.floor(perHour * 0.8);

const DELIVERY_LINES_PER_HOUR = 600;

export function spendOnDelivery(account: Account): void {
  if (spend(account.ownBudget('delivery'), DELIVERY_LINES_PER_HOUR, 1) !== undefined)
    throw failure(
      'WRITE_BUDGET_SPENT',
      ours`Receipts and resent lines are limited to ${DELIVERY_LINES_PER_HOUR} an hour. They go on later.`,
    );
}

const BYTES_PER_HOUR = 4 * 1024 * 1024;

export const spendBytes = (account: Account, part: Buffer) => spend(account.ownBudget('bytes'), Infinity, part.length);

/** A message in parts is refused whole, so that the budget does not end it midway. */
export function checkByteBudget(account: Account, parts: Buffer[]): void {
  const needed = parts.reduce((sum, { length }) => sum + length, 0);
  const left = Math.max(0, BYTES_PER_HOUR - writesThisHour(account.ownBudget('bytes')));
  if (needed > left)
    throw failure(
      'WRITE_BUDGET_SPENT',
      ours`Nothing was sent: files and long texts may take 4 MiB an hour. This takes ${Math.ceil(needed / 1024)} KiB, and ${Math.floor(left / 1024)} are left. Send less, or wait up to an hour.`,
    );
}
