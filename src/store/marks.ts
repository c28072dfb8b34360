import type { Database } from './database.js';
import type { Row } from './row.js';
import { column, rowOf } from './row.js';

const markRow = rowOf({ project: column.text, until: column.number });

/** A project that has been shown private mail. */
export type Mark = Row<typeof markRow>;

/** These hold for the whole home, whichever service and key are in use. */
export class Marks {
  constructor(private readonly database: Database) {}

  /** The longest first. */
  current(): Mark[] {
    return this.database.all(markRow, 'SELECT * FROM marks WHERE until > ? ORDER BY until DESC', Date.now());
  }

  save(mark: Mark): void {
    this.database.put('marks', mark);
  }
}
