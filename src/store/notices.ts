import { isRunning } from '../home/processes.js';
import type { Line } from '../protocol/line.js';

import { OwnedRows } from './owned-rows.js';
import { column, nullable, rowOf } from './row.js';

const noticeRow = rowOf({ line: column.line, pid: nullable(column.number) });

/** What the next inbox result has to tell, of things that happened outside any call. */
export class Notices extends OwnedRows {
  oldest(limit: number): Line[] {
    const all = this.database.all(noticeRow, 'SELECT * FROM notices WHERE account = ? ORDER BY rowid', this.owner);
    return all
      .filter(({ pid = process.pid }) => pid === process.pid || !isRunning(pid))
      .slice(0, limit)
      .map(({ line }) => line);
  }

  /** With `pid`, they are for that process alone, while it runs. */
  add(lines: Line[], pid?: number): void {
    for (const line of lines) this.database.put('notices', { account: this.owner, line, pid });
  }

  has(line: Line): boolean {
    return this.database.number('SELECT 1 FROM notices WHERE account = ? AND line = ?', this.owner, line) > 0;
  }

  remove(lines: Line[]): void {
    for (const line of lines) this.database.run('DELETE FROM notices WHERE account = ? AND line = ?', this.owner, line);
  }
}
