import type { Call } from '../../core/call.js';
import type { Deadline } from '../../service/deadline.js';
import { fetchLimits, type ServiceLimits } from '../../service/documents.js';

/** Keeps the inbox's polling within part of the service's read budget, so other calls from this address still work. */
class ReadPacer {
  readonly #burst: number;
  readonly #perMs: number;
  #spent = 0;
  #at = performance.now();

  constructor(readonly limits: ServiceLimits) {
    this.#burst = limits.readsPerMinute / 2;
    this.#perMs = (limits.readsPerMinute * 0.75) / 60_000;
  }

  /** Counts reads, and returns how long to wait before making them. */
  spend(reads: number): number {
    const now = performance.now();
    this.#spent = Math.max(0, this.#spent - (now - this.#at) * this.#perMs) + reads;
    this.#at = now;
    return Math.max(0, this.#spent - this.#burst) / this.#perMs;
  }

  pace(deadline: Deadline): Promise<void> {
    return deadline.pause(this.spend(1));
  }
}

const pacers = new WeakMap<object, ReadPacer>();

export async function pacerOf(call: Call): Promise<ReadPacer> {
  const pacer = pacers.get(call.session) ?? new ReadPacer(await fetchLimits(call.within(2000)));
  pacers.set(call.session, pacer);
  return pacer;
}
