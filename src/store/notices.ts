import type { Line } from '../protocol/line.js';
import { OwnedRows } from './owned-rows.js';
import { column, rowOf } from './row.js';

const noticeRow = rowOf({ line: column.line });

/** What the next inbox result has to tell, of things that happened outside any call. */
export class Notices extends OwnedRows {
  oldest(limit: number): Line[] {
    const sql = 'SELECT line FROM notices WHERE account = ? ORDER BY rowid LIMIT ?';
    return this.database.all(noticeRow, sql, this.owner, limit).map(({ line }) => line);
  }

  add(lines: Line[]): void {
    for (const line of lines) this.database.put('notices', { account: this.owner, line });
  }

  remove(lines: Line[]): void {
    for (const line of lines) this.database.run('DELETE FROM notices WHERE account = ? AND line = ?', this.owner, line);
  }
}
