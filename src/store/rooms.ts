import type { Name, OwnName } from '../protocol/names.js';
import type { Database } from './database.js';

const MAX_POSITIONS = 1000;

/** How far a room has been read, with enough of that record to notice another one in its place. */
export interface Position {
  seq: number;
  generation?: number;
  /** A digest of the record at `seq`. */
  mark?: string;
  ts?: string;
  /** The seq that we had reached before the room was recreated. A cursor up to it has yet to learn of that. */
  recreatedAfter?: number;
}

/** Its position is where watching began. */
export interface Watch extends Position {
  room: OwnName;
  mentions?: boolean;
  from?: string;
  contains?: string;
  /** The person asked that a stranger's message ring the bell too. */
  rings?: boolean;
}

/** What is known of the rooms of one service, whichever identity is in use. */
export class Rooms {
  constructor(
    private readonly database: Database,
    private readonly service: string,
  ) {}

  watches(): Watch[] {
    const sql =
      'SELECT room, seq, mark, ts, mentions, "from", contains, rings FROM watches WHERE service = ? ORDER BY rowid';
    return this.database.all(sql, this.service);
  }

  saveWatch({ room, seq, mark, ts, mentions, from, contains, rings }: Watch): void {
    const row = { service: this.service, room, seq, mark, ts, mentions, from, contains, rings };
    const known = this.database.get<{ id: number }>(
      'SELECT rowid AS id FROM watches WHERE service = ? AND room = ?',
      this.service,
      room,
    );
    if (known) this.database.update('watches', known.id, row);
    else this.database.put('watches', row);
  }

  removeWatch(room: Name): boolean {
    return this.database.run('DELETE FROM watches WHERE service = ? AND room = ?', this.service, room).changes > 0;
  }

  /** Where a plain read last left this room. */
  positionIn(room: Name): Position | undefined {
    const sql = 'SELECT seq, generation, mark, ts, recreatedAfter FROM positions WHERE service = ? AND room = ?';
    return this.database.get(sql, this.service, room);
  }

  savePosition(room: Name, position: Position): void {
    this.database.put('positions', { service: this.service, room, ...position });
    this.database.run(
      `DELETE FROM positions WHERE rowid <= (SELECT rowid FROM positions ORDER BY rowid DESC LIMIT 1 OFFSET ${MAX_POSITIONS})`,
    );
  }
}
