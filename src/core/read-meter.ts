import { elapsedSince, HOUR_MS, MINUTE_MS } from '../protocol/time.js';
import type { Deadline } from '../service/deadline.js';
import { fetchLimits } from '../service/documents.js';
import type { Link, Meter } from '../service/link.js';
import type { ReadBudget, ReadBudgetState } from '../store/read-budget.js';

/** How much of the read budget each kind of work must leave for what matters more. A caller's own read may use it all. */
const RESERVES = { poll: 0.15, check: 0.25, background: 0.5 };
export type ReadKind = keyof typeof RESERVES;
const LONGEST_PAUSE_MS = 5 * MINUTE_MS;
const LONGEST_WAIT_MS = 10_000;

const pauseLeft = ({ pausedAt, pauseMs }: ReadBudgetState) => Math.max(0, pauseMs - elapsedSince(pausedAt));

/** Keeps all processes of a home within the service's limit on reads, which it counts for each address. */
export class ReadMeter implements Meter {
  #learning?: Promise<void>;

  constructor(private readonly budget: () => ReadBudget) {}

  get polls(): number {
    return this.budget().read().polls;
  }

  async beforeRead(deadline: Deadline): Promise<void> {
    const pauseMs = pauseLeft(this.budget().change(({ spent }) => ({ spent: spent + 1 })));
    // After a longer pause, the service's own refusal tells the caller more than we could.
    if (pauseMs <= LONGEST_WAIT_MS && deadline.allows(pauseMs)) await deadline.pause(pauseMs);
  }

  onRateLimit(retryAfterMs: number): void {
    this.budget().change(({ perMinute }) => ({
      spent: perMinute,
      learnedAt: 0,
      pausedAt: Date.now(),
      pauseMs: Math.min(retryAfterMs, LONGEST_PAUSE_MS),
    }));
  }

  async #learn(link: Link): Promise<void> {
    const limits = await fetchLimits({ service: link.service, deadline: link.deadline.atMost(2000) });
    // What was spent stays the same share of a lower limit, so that a pause is not made longer by this.
    this.budget().change(({ spent }) => ({
      ...limits,
      spent: Math.min(spent, limits.perMinute),
      learnedAt: Date.now(),
    }));
  }

  /** Whether work of this kind may read now. The service is asked for its limits only once the defaults would bind, or it has refused a read. */
  async allows(link: Link, work: ReadKind): Promise<boolean> {
    const hasSpare = (state: ReadBudgetState) =>
      !pauseLeft(state) && state.spent + 1 <= state.perMinute * (1 - RESERVES[work]);
    const state = this.budget().read();
    const isInDoubt = !hasSpare(state) || state.pausedAt > state.learnedAt;
    if (!isInDoubt || pauseLeft(state) || elapsedSince(state.learnedAt) < HOUR_MS) return hasSpare(state);
    this.#learning ??= this.#learn(link).finally(() => (this.#learning = undefined));
    await this.#learning;
    return hasSpare(this.budget().read());
  }
}
