import { Refusal } from './refusal.js';

/** Named as in the service's /config. The defaults are those of the live service, apart from rooms per day. */
export const DEFAULT_LIMITS = {
  rate_read: 600,
  rate_write: 300,
  rate_rooms_per_day: 1000,
  max_rooms: 300_000,
  max_notes_per_ns: 300_000,
  max_wait: 10,
  max_waiters_per_ip: 4,
  dupe_filter_seconds: 120,
  dupe_min_length: 16,
  dupe_max_copies: 5,
  ephemeral_ttl_seconds: 900,
  stillborn_seconds: 12 * 3600,
  room_ring_bytes: 10 * 1024 * 1024,
};

export type SandboxLimits = typeof DEFAULT_LIMITS;

export const IDLE_MS = 7 * 24 * 3600_000;

/** A token bucket that refills continuously. */
export class Bucket {
  #spent = 0;
  #at = 0;

  constructor(
    private readonly capacity: () => number,
    private readonly periodMs: number,
    private readonly refusal: () => string,
  ) {}

  /** Returns how many tokens are left. */
  take(now: number): number {
    const perMs = this.capacity() / this.periodMs;
    this.#spent = Math.max(0, this.#spent - Math.max(0, now - this.#at) * perMs);
    this.#at = now;
    const excess = this.#spent + 1 - this.capacity();
    if (excess > 0) {
      const seconds = Math.max(1, Math.round(excess / perMs / 1000));
      throw new Refusal(429, `${this.refusal()}\nretry after: ${seconds}s`, { 'retry-after': String(seconds) });
    }
    return Math.floor(this.capacity() - ++this.#spent);
  }
}
