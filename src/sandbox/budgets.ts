import type { SandboxLimits } from './limits.js';
import { Refusal } from './refusal.js';

type Budget = 'read' | 'write' | 'rooms_per_day';

/** The rate limits, each a bucket of tokens that refills continuously. All clients share them, as one address does. */
export class Budgets {
  readonly #buckets = new Map<Budget, { spent: number; at: number }>();

  constructor(private readonly limits: SandboxLimits) {}

  /** Returns how many tokens are left. */
  take(budget: Budget, now: number): number {
    const capacity = this.limits[`rate_${budget}`];
    const [periodMs, refusal] =
      budget === 'rooms_per_day'
        ? [24 * 3600_000, 'room-creation budget spent: this address has opened all its rooms for the day.']
        : [60_000, `rate limited: the ${budget} budget for your IP (${capacity}/min) is spent.`];
    const perMs = capacity / periodMs;
    const last = this.#buckets.get(budget) ?? { spent: 0, at: now };
    const spent = Math.max(0, last.spent - Math.max(0, now - last.at) * perMs) + 1;
    const isRefused = spent > capacity;
    this.#buckets.set(budget, { spent: isRefused ? spent - 1 : spent, at: now });
    if (!isRefused) return Math.floor(capacity - spent);
    const seconds = Math.max(1, Math.round((spent - capacity) / perMs / 1000));
    throw new Refusal(429, `${refusal}\nretry after: ${seconds}s`, { 'retry-after': String(seconds) });
  }
}
