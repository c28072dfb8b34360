import type { Database } from './database.js';

/** Rows that belong to one service or one account, which is their `owner`. */
export class OwnedRows {
  constructor(
    readonly database: Database,
    protected readonly owner: string,
  ) {}
}
