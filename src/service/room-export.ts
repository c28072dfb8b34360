import { MAX_LINE_BYTES, parseRecord, type RoomRecord } from '../protocol/record.js';

const NEWLINE = 0x0a;
const MIN_RECORD_BYTES = '{"seq":1,"ts":"","from":"","text":""}'.length;
/** A crash leaves a broken line or two. Thousands are not an export, and each costs a thrown parse error. */
const MAX_BROKEN_LINES = 1000;

export const MAX_LATER_RECORDS = 20_000;
const MAX_LATER_CHARACTERS = 8_000_000;

export interface ExportLine {
  record: RoomRecord;
  /** Exactly as the service stored it, without the newline. */
  source?: string;
  end: number;
}

/** A downloaded export. It stays as bytes and is bisected, so a page parses little more than its own lines. */
export class RoomExport {
  readonly body: Buffer;
  /** Records that pages have brought since the download. */
  readonly #later: RoomRecord[] = [];
  #laterCharacters = 0;
  /** When a page last showed that the room goes on from here, as `performance.now()`. */
  checkedAt = -Infinity;
  /** The last whole record. A truncated download ends early, and only a page of the room can reveal that. */
  lastSeq: number;

  constructor(
    body: Buffer,
    readonly generation: number | undefined,
  ) {
    this.body = body.subarray(0, body.lastIndexOf(NEWLINE) + 1);
    this.lastSeq = this.#lineAt(this.#bisect((line) => this.#lineAt(line.end) !== undefined))?.record.seq ?? 0;
  }

  get bytes(): number {
    return this.body.length;
  }

  /** The first record that starts at or after this line start. */
  #lineAt(offset: number): ExportLine | undefined {
    for (let start = offset, broken = 0; start < this.bytes && broken < MAX_BROKEN_LINES; broken++) {
      const end = this.body.indexOf(NEWLINE, start) + 1;
      if (end - start > MIN_RECORD_BYTES && end - start <= MAX_LINE_BYTES) {
        const source = this.body.toString('utf8', start, end - 1);
        const record = parseRecord(source);
        if (record) return { record, source, end };
      }
      start = end;
    }
    return undefined;
  }

  /** The offset just after the last line that `isBefore` accepts. */
  #bisect(isBefore: (line: ExportLine) => boolean): number {
    let low = 0;
    let high = this.bytes;
    while (low < high) {
      const middle = (low + high) >>> 1;
      const start = middle === 0 ? 0 : this.body.lastIndexOf(NEWLINE, middle - 1) + 1;
      const line = this.#lineAt(start);
      if (line && isBefore(line)) low = line.end;
      else high = start;
    }
    return low;
  }

  /** Adds those of the records that follow on without a gap, so that a reader who is behind needs no second export. */
  extend(records: RoomRecord[]): void {
    for (const record of records) {
      if (this.#later.length >= MAX_LATER_RECORDS || this.#laterCharacters > MAX_LATER_CHARACTERS) return;
      if (record.seq !== this.lastSeq + 1) continue;
      this.#laterCharacters += record.text.length;
      this.#later.push(record);
      this.lastSeq++;
    }
  }

  *after(seq: number): Generator<Omit<ExportLine, 'end'>> {
    let line = this.#lineAt(this.#bisect(({ record }) => record.seq <= seq));
    for (; line; line = this.#lineAt(line.end)) yield line;
    const skipped = Math.max(0, this.#later.length - (this.lastSeq - seq));
    for (const record of this.#later.slice(skipped)) yield { record };
  }
}
