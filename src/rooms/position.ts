// A room can be deleted and made again. On old servers, and after a reset, its numbering then starts over, and only the
// record at a cursor can show that.

import type { RoomRecord } from '../protocol/record.js';
import { markOf } from '../protocol/record.js';
import type { Position } from '../store/rooms.js';

export function positionOf(seq: number, record: RoomRecord | undefined): Position {
  const isThere = record?.seq === seq;
  return { seq, mark: isThere ? markOf(record) : undefined, ts: isThere ? record.ts.slice(0, 40) : undefined };
}

/** Whether these records hold another one in the place of the one that was seen. */
export function contradicts({ seq, mark, ts }: Position, records: RoomRecord[]): boolean {
  const found = mark && records.find((record) => record.seq === seq);
  const now = found && positionOf(seq, found);
  return Boolean(now && (now.mark !== mark || (ts ?? now.ts) !== now.ts));
}

export function differ(generation: number | undefined, other: number | undefined): boolean {
  return generation !== undefined && other !== undefined && generation !== other;
}

/** The last seq that we saw of the room's previous life, if it has had one. */
export function recreatedAfter(known: Position | undefined, generation: number | undefined): number | undefined {
  return known?.seq && differ(known.generation, generation) ? known.seq : known?.recreatedAfter;
}
