import { elapsedSince, MINUTE_MS } from '../protocol/time.js';
import { OwnedRows } from './owned-rows.js';
import type { Row } from './row.js';
import { column, rowOf } from './row.js';

const budgetRow = rowOf({
  spent: column.number,
  at: column.number,
  perMinute: column.number,
  polls: column.number,
  /** When those two limits were read from the service. Until then they are its defaults. */
  learnedAt: column.number,
  pausedAt: column.number,
  pauseMs: column.number,
});

/** Our copy of the service's count of this address's reads, which drains at `perMinute`. */
export type ReadBudgetState = Row<typeof budgetRow>;

const FRESH: ReadBudgetState = { spent: 0, at: 0, perMinute: 120, polls: 4, learnedAt: 0, pausedAt: 0, pauseMs: 0 };
const RETRY_STORE_MS = 5000;

/** Shared by all processes of a home. Where the store is absent or cannot be written, each process counts alone. */
export class ReadBudget extends OwnedRows {
  #state = FRESH;
  #failedAt = -Infinity;

  get #isShared(): boolean {
    return performance.now() - this.#failedAt > RETRY_STORE_MS;
  }

  read(): ReadBudgetState {
    try {
      const sql = 'SELECT * FROM readBudgets WHERE service = ?';
      if (this.#isShared) this.#state = this.database.get(budgetRow, sql, this.owner) ?? this.#state;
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
      this.database.put('readBudgets', { service: this.owner, ...saved });
    };
    if (this.#isShared && !this.database.ifPossible(save) && this.database.exists) this.#failedAt = performance.now();
    this.#state = saved ?? edited();
    return this.#state;
  }
}
