import { elapsedSince, MINUTE_MS } from '../protocol/time.js';
import type { Database } from './database.js';

/** Our copy of the service's count of this address's reads, which drains at `perMinute`. */
export interface ReadBudgetState {
  spent: number;
  at: number;
  perMinute: number;
  polls: number;
  /** When those two limits were read from the service. Until then they are its defaults. */
  learnedAt: number;
  pausedAt: number;
  pauseMs: number;
}

const FRESH: ReadBudgetState = { spent: 0, at: 0, perMinute: 120, polls: 4, learnedAt: 0, pausedAt: 0, pauseMs: 0 };
const RETRY_STORE_MS = 5000;

/** Shared by all processes of a home. Where the store is absent or cannot be written, each process counts alone. */
export class ReadBudget {
  #state = FRESH;
  #failedAt = -Infinity;

  constructor(
    private readonly database: Database,
    private readonly service: string,
  ) {}

  get #isShared(): boolean {
    return performance.now() - this.#failedAt > RETRY_STORE_MS;
  }

  read(): ReadBudgetState {
    try {
      const sql = `SELECT ${Object.keys(FRESH)} FROM readBudgets WHERE service = ?`;
      if (this.#isShared) this.#state = this.database.get(sql, this.service) ?? this.#state;
    } catch {
      this.#failedAt = performance.now();
    }
    const { spent, at, perMinute } = this.#state;
    return { ...this.#state, at: Date.now(), spent: Math.max(0, spent - (elapsedSince(at) * perMinute) / MINUTE_MS) };
  }

  change(edit: (state: ReadBudgetState) => Partial<ReadBudgetState>): ReadBudgetState {
    const edited = () => {
      const state = this.read();
      return { ...state, ...edit(state) };
    };
    let saved: ReadBudgetState | undefined;
    const save = () => {
      saved = edited();
      this.database.put('readBudgets', { service: this.service, ...saved });
    };
    if (this.#isShared && !this.database.ifPossible(save) && this.database.exists) this.#failedAt = performance.now();
    this.#state = saved ?? edited();
    return this.#state;
  }
}
