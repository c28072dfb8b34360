import type { Name } from '../protocol/names.js';
import { OwnedRows } from './owned-rows.js';
import type { Row } from './row.js';
import { column, nullable, rowOf } from './row.js';

const MAX_POSITIONS = 1000;

export const POSITION = {
  seq: column.number,
  generation: nullable(column.number),
  /** A digest of the record at `seq`. */
  mark: nullable(column.text),
  ts: nullable(column.text),
};

const positionRow = rowOf({
  ...POSITION,
  /** The seq that we had reached before the room was recreated. A cursor up to it has yet to learn of that. */
  recreatedAfter: nullable(column.number),
});

/** How far a room has been read, with enough of that record to notice another one in its place. */
export type Position = Row<typeof positionRow>;

const watchRow = rowOf({
  room: column.ownName,
  ...POSITION,
  mentions: nullable(column.flag),
  from: nullable(column.text),
  contains: nullable(column.text),
  /** The person asked that a stranger's message ring the bell too. */
  rings: nullable(column.flag),
  /** What an agent that had seen private mail chose, and so may have copied from there: the filters, or also the room's name. */
  privateWords: nullable(column.oneOf('filters', 'name')),
});

/** Its position is where watching began. */
export type Watch = Row<typeof watchRow>;

/** What is known of the rooms of one service, whichever identity is in use. */
export class Rooms extends OwnedRows {
  watches(): Watch[] {
    return this.database.all(watchRow, 'SELECT * FROM watches WHERE service = ? ORDER BY rowid', this.owner);
  }

  saveWatch({ room, seq, mark, ts, mentions, from, contains, rings, privateWords }: Watch): void {
    const row = { service: this.owner, room, seq, mark, ts, mentions, from, contains, rings, privateWords };
    const known = this.database.number('SELECT rowid FROM watches WHERE service = ? AND room = ?', this.owner, room);
    if (known) this.database.update('watches', known, row);
    else this.database.put('watches', row);
  }

  removeWatch(room: Name): boolean {
    return this.database.run('DELETE FROM watches WHERE service = ? AND room = ?', this.owner, room).changes > 0;
  }

  /** Where a plain read last left this room. */
  positionIn(room: Name): Position | undefined {
    return this.database.get(positionRow, 'SELECT * FROM positions WHERE service = ? AND room = ?', this.owner, room);
  }

  savePosition(room: Name, position: Position): void {
    this.database.put('positions', { service: this.owner, room, ...position });
    this.#keepNewest('positions');
  }

  /** The first position at or after this cursor that a later read left behind without seeing whether it still held. */
  uncheckedFrom(room: Name, since: number): Position | undefined {
    const sql = `SELECT *, NULL AS generation, NULL AS recreatedAfter FROM uncheckedPositions
      WHERE service = ? AND room = ? AND seq >= ? ORDER BY seq LIMIT 1`;
    return this.database.get(positionRow, sql, this.owner, room, since);
  }

  saveUnchecked(room: Name, { seq, mark, ts }: Position): void {
    this.database.put('uncheckedPositions', { service: this.owner, room, seq, mark, ts });
    this.#keepNewest('uncheckedPositions');
  }

  dropUnchecked(room: Name): void {
    this.database.run('DELETE FROM uncheckedPositions WHERE service = ? AND room = ?', this.owner, room);
  }

  #keepNewest(table: 'positions' | 'uncheckedPositions'): void {
    this.database.run(
      `DELETE FROM ${table} WHERE rowid <= (SELECT rowid FROM ${table} ORDER BY rowid DESC LIMIT 1 OFFSET ${MAX_POSITIONS})`,
    );
  }
}
