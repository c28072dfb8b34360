import { LIFE_MS } from '../protocol/time.js';
import { OwnedRows } from './owned-rows.js';
import type { Row } from './row.js';
import { column, nullable, rowOf } from './row.js';

const runRow = rowOf({
  name: column.text,
  ranAt: column.number,
  /** How many runs in a row have failed, the code of the last, and what the user was told. */
  failures: column.number,
  code: nullable(column.text),
  notice: nullable(column.line),
});
export type JobRun = Row<typeof runRow>;

/** How each background job last went, for all processes to see. */
export class JobRuns extends OwnedRows {
  all(): JobRun[] {
    return this.database.all(runRow, 'SELECT * FROM jobs WHERE account = ?', this.owner);
  }

  save(run: JobRun): void {
    this.database.put('jobs', { account: this.owner, ...run });
    this.database.run('DELETE FROM jobs WHERE ranAt < ?', run.ranAt - 2 * LIFE_MS);
  }
}
