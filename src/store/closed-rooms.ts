import type { Address } from '../protocol/address.js';
import { LIFE_MS } from '../protocol/time.js';
import { OwnedRows } from './owned-rows.js';
import type { Row } from './row.js';
import { column, rowOf } from './row.js';

const closedRow = rowOf({ room: column.name, seq: column.number });
const BACKED_UP = { room: column.name, seq: column.number, backupUntil: column.number };
const peerRow = rowOf({ ...BACKED_UP, kind: column.oneOf('dm'), name: column.did });
const teamRow = rowOf({ ...BACKED_UP, kind: column.oneOf('team'), name: column.ownName });

export type ClosedRoom = Row<typeof closedRow>;

/** The rooms that the user had us forget, and how far each had come, so that its history is not fetched again. */
export class ClosedRooms extends OwnedRows {
  all(): ClosedRoom[] {
    return this.database.all(closedRow, 'SELECT * FROM closedRooms WHERE account = ?', this.owner);
  }

  /** With `address`, the service may still hold a backup of the room. Whose it was is kept only until that is erased or has expired. */
  save({ room, seq }: ClosedRoom, address?: Address): void {
    const backup = address && { kind: address.kind, name: address.name, backupUntil: Date.now() + LIFE_MS };
    this.database.put('closedRooms', { account: this.owner, room, seq, ...backup });
  }

  withBackups(): (ClosedRoom & Address & { backupUntil: number })[] {
    const sql = 'SELECT * FROM closedRooms WHERE account = ? AND backupUntil';
    return this.database.all((row) => peerRow(row) ?? teamRow(row), sql, this.owner);
  }
}
