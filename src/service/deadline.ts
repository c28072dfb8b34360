import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

/** How long one user action may go on, and its cancellation. */
export class Deadline {
  readonly #endsAt: number;

  constructor(
    durationMs: number,
    readonly signal?: AbortSignal,
  ) {
    this.#endsAt = performance.now() + durationMs;
    // An inbox has a dozen requests listening at once.
    if (signal) setMaxListeners(0, signal);
  }

  get remainingMs(): number {
    return Math.max(0, this.#endsAt - performance.now());
  }

  /** For a step that must leave time for the rest, or stop sooner. */
  atMost(durationMs: number, signal = this.signal): Deadline {
    return new Deadline(Math.min(durationMs, this.remainingMs), signal);
  }

  /** Whether a pause of this length would still leave time for a request. */
  allows(pauseMs: number): boolean {
    return pauseMs + 1000 < this.remainingMs;
  }

  async pause(ms: number): Promise<void> {
    if (ms > 0) await sleep(ms, undefined, { signal: this.signal });
  }
}

/** Grows threefold from 50 ms up to `maxMs`, with jitter so that processes do not retry in step. */
export function backoffMs(failures: number, maxMs = 3000): number {
  return Math.min(maxMs, 50 * 3 ** (failures - 1)) * (0.75 + Math.random() / 2);
}
