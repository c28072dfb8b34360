import { DAY_MS } from '../protocol/time.js';
import { OwnedRows } from './owned-rows.js';
import type { Row } from './row.js';
import { column, nullable, rowOf } from './row.js';

/** A week after the service has deleted it, there is nothing more to say of it. */
const REMEMBERED_MS = 14 * DAY_MS;

const renewableRow = rowOf({
  id: column.number,
  /** Absent for a room. */
  namespace: nullable(column.ownName),
  name: column.ownName,
  /** A note's value. */
  value: nullable(column.text),
  writtenAt: column.number,
  /** The user wants it renewed. */
  kept: column.flag,
  /** Someone else has changed the note, or the room is no longer ours. */
  lost: column.flag,
  /** The last warning that the inbox has delivered. */
  warned: nullable(column.oneOf('soon', 'expired', 'lost')),
});

/** A note that we wrote or a room that we own, which the service deletes after seven idle days. */
export type Renewable = Row<typeof renewableRow>;

export type RenewableKey = Pick<Renewable, 'namespace' | 'name'>;

const FIELDS = "id, nullif(namespace, '') AS namespace, name, value, writtenAt, kept, lost, warned";

export class Renewables extends OwnedRows {
  find({ namespace, name }: RenewableKey): Renewable | undefined {
    return this.database.get(
      renewableRow,
      `SELECT ${FIELDS} FROM renewables WHERE account = ? AND namespace = ? AND name = ?`,
      this.owner,
      namespace ?? '',
      name,
    );
  }

  kept(): Renewable[] {
    return this.database.all(
      renewableRow,
      `SELECT ${FIELDS} FROM renewables WHERE account = ? AND kept ORDER BY writtenAt`,
      this.owner,
    );
  }

  /** Those that are lost, or were last written before this time. Newest first. */
  atRisk(writtenBefore: number, limit: number): Renewable[] {
    return this.database.all(
      renewableRow,
      `SELECT * FROM (SELECT ${FIELDS} FROM renewables WHERE account = ? AND writtenAt BETWEEN ? AND ?
         UNION SELECT ${FIELDS} FROM renewables WHERE account = ? AND lost AND writtenAt > ?
         UNION SELECT ${FIELDS} FROM renewables WHERE account = ? AND kept AND (lost OR writtenAt < ?))
       ORDER BY kept DESC, writtenAt DESC LIMIT ?`,
      ...[this.owner, Date.now() - REMEMBERED_MS, writtenBefore],
      ...[this.owner, writtenBefore],
      ...[this.owner, writtenBefore, limit],
    );
  }

  /** Notes a write of ours, which starts its seven days anew. */
  written({ namespace, name }: RenewableKey, value?: string, at = Date.now()): void {
    this.database.quickly(() => {
      this.database.run(
        `INSERT INTO renewables (account, namespace, name, value, writtenAt, kept, lost) VALUES (?, ?, ?, ?, ?, 0, 0)
         ON CONFLICT DO UPDATE SET value = excluded.value, writtenAt = excluded.writtenAt, lost = 0, warned = NULL`,
        ...[this.owner, namespace ?? '', name, value, at],
      );
      // Rooms stay, so that a post to one that we have lost can say so.
      const sql = "DELETE FROM renewables WHERE account = ? AND writtenAt < ? AND NOT kept AND namespace != ''";
      this.database.run(sql, this.owner, at - 4 * REMEMBERED_MS);
    });
  }

  update({ id }: Renewable, changes: Partial<Renewable>): void {
    this.database.update('renewables', id, changes);
  }

  remove({ id }: Renewable): void {
    this.database.run('DELETE FROM renewables WHERE id = ?', id);
  }
}
