import { OwnedRows } from './owned-rows.js';
import type { Row } from './row.js';
import { column, nullable, rowOf } from './row.js';

const attemptRow = rowOf({
  /** That of its entry in the log. */
  id: column.text,
  /** A keyed digest of the request, by which a repeat finds it. Absent once a repeat would be a new message. */
  request: nullable(column.text),
  /** When a caller last asked for it. */
  triedAt: column.number,
  /** False if every send was turned away, or once the log has its receipt and we have tried to say so. */
  inDoubt: column.flag,
  room: column.name,
  text: column.text,
  nonce: column.nonce,
  sig: column.text,
  signedAt: column.number,
  /** A seq that the room had already reached before the first send. */
  floor: column.number,
});

/** A signed message whose outcome the caller may not have learned. */
export type Attempt = Row<typeof attemptRow>;

const nonceRow = rowOf({ nonce: column.nonce, usedAt: column.number });

/** What makes one identity's signed posts land once: its open attempts, and its last nonce in each room. */
export class Attempts extends OwnedRows {
  all(): Attempt[] {
    return this.database.all(attemptRow, `SELECT * FROM attempts WHERE account = ? ORDER BY triedAt`, this.owner);
  }

  find(request: string): Attempt | undefined {
    return this.database.get(
      attemptRow,
      `SELECT * FROM attempts WHERE account = ? AND request = ?`,
      this.owner,
      request,
    );
  }

  save(attempt: Attempt): void {
    this.database.put('attempts', { account: this.owner, ...attempt });
  }

  /** False if it was gone already. */
  remove({ id }: Attempt): boolean {
    return this.database.run('DELETE FROM attempts WHERE id = ?', id).changes > 0;
  }

  removeRoom(room: string): void {
    this.database.run('DELETE FROM attempts WHERE account = ? AND room = ?', this.owner, room);
  }

  lastNonce(room: string): Row<typeof nonceRow> | undefined {
    return this.database.get(nonceRow, 'SELECT * FROM nonces WHERE account = ? AND room = ?', this.owner, room);
  }

  saveNonce(room: string, nonce: string, usedAt = Date.now()): void {
    this.database.put('nonces', { account: this.owner, room, nonce, usedAt });
  }

  /** For a nonce of ours that was learned late, and may be an old one. */
  raiseNonce(room: string, nonce: string): void {
    if (BigInt(nonce) > BigInt(this.lastNonce(room)?.nonce ?? -1)) this.saveNonce(room, nonce, 0);
  }
}
