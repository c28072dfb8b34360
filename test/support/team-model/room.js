// A room as the service keeps it. A record is readable by its `keys`, and nothing is encrypted.

export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;
export const RINGS = [10 * 1024 * 1024, 17_895];

/** About what the stored text would take. */
export function bytesOf({ entries, receipt }, keys) {
  const content = entries.reduce((sum, { signed }) => sum + 0.75 * signed.json.length + 70, 0);
  return 300 + 1.6 * (260 + 98 * keys.length + content + 20 * (receipt?.runs.length ?? 0));
}

export class Room {
  records = [];
  head = 0;
  #bytes = 0;
  #marks = 0;

  /** With `restarts`, a room that has expired is numbered from 1 again. */
  constructor(ring, restarts, count) {
    Object.assign(this, { ring, restarts, count });
  }

  #keep(records) {
    this.records = records;
    this.#bytes = records.reduce((sum, { bytes }) => sum + bytes, 0);
  }

  expire(now) {
    const last = this.records.at(-1);
    if (!last || now - last.time < (this.records.length === 1 ? 12 * HOUR : 7 * DAY)) return;
    this.count('expiries');
    this.#keep([]);
    if (this.restarts) this.head = 0;
  }

  reset() {
    this.#keep([]);
    this.head = 0;
  }

  /** Returns the records that are gone. */
  rollBack(lines) {
    const gone = this.records.slice(-lines);
    this.#keep(this.records.slice(0, -lines));
    this.head -= gone.length;
    return gone;
  }

  append(fields, time) {
    const record = { ...fields, seq: ++this.head, time, mark: `${++this.#marks}` };
    this.records.push(record);
    this.#bytes += record.bytes;
    if (this.#bytes <= this.ring) return record;
    this.count('cuts');
    while (this.#bytes > this.ring / 2 && this.records.length > 1) this.#bytes -= this.records.shift().bytes;
    return record;
  }

  /** What follows a cursor, as src/rooms/feed.ts would find it. */
  feed({ seq, mark }) {
    const anchor = this.records[seq - (this.records[0]?.seq ?? 0)];
    const startedOver = this.head < seq || (anchor !== undefined && anchor.mark !== mark);
    const start = startedOver ? 0 : seq;
    const records = this.records.filter((record) => record.seq > start);
    // An empty room does not show how far it had come.
    const isCut = start > 0 && !anchor;
    return { start, startedOver, records, isCut, isLost: startedOver || (seq > 0 && !anchor && records.length === 0) };
  }
}
