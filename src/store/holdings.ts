import type { OwnName } from '../protocol/names.js';
import { DAY_MS } from '../protocol/time.js';
import type { Database } from './database.js';

/** A week after the service has deleted it, there is nothing more to say of it. */
const REMEMBERED_MS = 14 * DAY_MS;

/** A note that we wrote or a room that we own, which the service deletes after seven idle days. */
export interface Holding {
  id: number;
  /** Absent for a room. */
  namespace?: OwnName;
  name: OwnName;
  /** A note's value. */
  value?: string;
  writtenAt: number;
  /** 1 if the user wants it renewed. */
  kept: 0 | 1;
  /** 1 once someone else has changed the note, or the room is no longer ours. */
  lost: 0 | 1;
  /** The last warning that the inbox has delivered. */
  warned?: 'soon' | 'expired' | 'lost';
}

export type HoldingKey = Pick<Holding, 'namespace' | 'name'>;

const FIELDS = "id, nullif(namespace, '') AS namespace, name, value, writtenAt, kept, lost, warned";

export class Holdings {
  constructor(
    private readonly database: Database,
    private readonly account: string,
  ) {}

  find({ namespace, name }: HoldingKey): Holding | undefined {
    return this.database.get(
      `SELECT ${FIELDS} FROM holdings WHERE account = ? AND namespace = ? AND name = ?`,
      this.account,
      namespace ?? '',
      name,
    );
  }

  kept(): Holding[] {
    return this.database.all(
      `SELECT ${FIELDS} FROM holdings WHERE account = ? AND kept ORDER BY writtenAt`,
      this.account,
    );
  }

  /** Those that are lost, or were last written before this time. Newest first. */
  atRisk(writtenBefore: number, limit: number): Holding[] {
    return this.database.all(
      `SELECT * FROM (SELECT ${FIELDS} FROM holdings WHERE account = ? AND writtenAt BETWEEN ? AND ?
         UNION SELECT ${FIELDS} FROM holdings WHERE account = ? AND lost AND writtenAt > ?
         UNION SELECT ${FIELDS} FROM holdings WHERE account = ? AND kept AND (lost OR writtenAt < ?))
       ORDER BY kept DESC, writtenAt DESC LIMIT ?`,
      ...[this.account, Date.now() - REMEMBERED_MS, writtenBefore],
      ...[this.account, writtenBefore],
      ...[this.account, writtenBefore, limit],
    );
  }

  /** Notes a write of ours, which starts its seven days anew. */
  written({ namespace, name }: HoldingKey, value?: string, at = Date.now()): void {
    this.database.quickly(() => {
      this.database.run(
        `INSERT INTO holdings (account, namespace, name, value, writtenAt, kept, lost) VALUES (?, ?, ?, ?, ?, 0, 0)
         ON CONFLICT DO UPDATE SET value = excluded.value, writtenAt = excluded.writtenAt, lost = 0, warned = NULL`,
        ...[this.account, namespace ?? '', name, value, at],
      );
      // Rooms stay, so that a post to one that we have lost can say so.
      const sql = "DELETE FROM holdings WHERE account = ? AND writtenAt < ? AND NOT kept AND namespace != ''";
      this.database.run(sql, this.account, at - 4 * REMEMBERED_MS);
    });
  }

  update({ id }: Holding, changes: Partial<Holding>): void {
    this.database.update('holdings', id, changes);
  }

  remove({ id }: Holding): void {
    this.database.run('DELETE FROM holdings WHERE id = ?', id);
  }
}
