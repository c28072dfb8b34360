import { OwnedRows } from './owned-rows.js';
import type { Row } from './row.js';
import { column, rowOf } from './row.js';

const KEPT = 5000;

const deliveryRow = rowOf({ id: column.number, thread: column.number, since: column.number });

/** Which process was given which mail, so that a host's other sessions can be told. */
export class Deliveries extends OwnedRows {
  add(thread: number, since: number): void {
    const id = this.database.put('deliveries', { thread, since, pid: process.pid, at: Date.now() });
    this.database.run('DELETE FROM deliveries WHERE id <= ?', id - KEPT);
  }

  /** For each thread, the latest delivery to another process since this one started, and where the first of them began. `told` has the ids to leave out. */
  toOthers(told: Map<number, number>, limit: number): Row<typeof deliveryRow>[] {
    const sql = `SELECT max(deliveries.id) AS id, thread, min(since) AS since FROM deliveries JOIN threads ON thread = threads.id
      WHERE account = ? AND pid != ? AND at >= ? AND deliveries.id > ifnull(? ->> ('$.' || thread), 0) GROUP BY thread ORDER BY id LIMIT ?`;
    const startedAt = Date.now() - process.uptime() * 1000;
    return this.database.all(
      deliveryRow,
      sql,
      this.owner,
      process.pid,
      startedAt,
      JSON.stringify(Object.fromEntries(told)),
      limit,
    );
  }
}
