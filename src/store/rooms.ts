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

export interface Watch {
  room: OwnName;
  /** Where watching began. */
  seq: number;
}

/** What is known of the rooms of one service, whichever identity is in use. */
export class Rooms {
  constructor(
    private readonly database: Database,
    private readonly service: string,
  ) {}

  watches(): Watch[] {
    return this.database.all('SELECT room, seq FROM watches WHERE service = ? ORDER BY rowid', this.service);
  }

  saveWatch({ room, seq }: Watch): void {
    this.database.run(
      'INSERT INTO watches VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET seq = excluded.seq',
      this.service,
      room,
      seq,
    );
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
