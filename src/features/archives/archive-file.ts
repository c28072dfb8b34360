import { appendFileSync, closeSync, fstatSync, fsyncSync, openSync, readSync, truncateSync } from 'node:fs';
import { PRIVATE_FILE } from '../../home/files.js';
import { failure } from '../../protocol/errors.js';
import { fromUser, ours } from '../../protocol/line.js';
import { MAX_LINE_BYTES, parseRecord, type RoomRecord } from '../../protocol/record.js';

const RECORD_START = '{"seq":';

/** A room's JSONL archive, open for appending. The file itself is the cursor. */
export class ArchiveFile {
  /** The last records in it, oldest first. */
  readonly tail: RoomRecord[];
  readonly #file: number;
  #repair?: () => void;

  constructor(path: string) {
    this.#file = openSync(path, 'a+', PRIVATE_FILE);
    const stats = fstatSync(this.#file);
    // Windows opens a folder without complaint.
    if (stats.isDirectory()) {
      this.close();
      throw failure('FILE_ERROR', ours`${fromUser(path)} is a folder. Give --output a file.`);
    }
    const { size } = stats;
    const bytes = Buffer.alloc(Math.min(size, 2 * MAX_LINE_BYTES));
    readSync(this.#file, bytes, 0, bytes.length, size - bytes.length);
    const wholeLines = bytes.subarray(0, bytes.lastIndexOf('\n') + 1);
    const rest = bytes.toString('utf8', wholeLines.length);
    const lines = wholeLines
      .toString()
      .replace(/^\ufeff/, '')
      .split('\n')
      .filter((line) => line.trim());
    const torn = rest !== '' && !parseRecord(rest);
    this.tail = [...lines, rest].flatMap((line) => parseRecord(line) ?? []);

    // Only what a killed export can leave is ever cut off.
    const foreignEnd = torn && !RECORD_START.startsWith(rest.slice(0, RECORD_START.length));
    if (foreignEnd || (lines.length > 0 && this.tail.length === 0)) {
      this.close();
      throw failure(
        'INVALID_FILE',
        ours`${fromUser(path)} is not a UTF-8 room archive and was left as it is. Choose another --output.`,
      );
    }
    // Windows cannot truncate through a handle that was opened for appending.
    if (torn) this.#repair = () => truncateSync(path, size - bytes.length + wholeLines.length);
    else if (rest) this.#repair = () => appendFileSync(this.#file, '\n');
  }

  append(lines: string[]): void {
    this.#repair?.();
    this.#repair = undefined;
    if (lines.length === 0) return;
    appendFileSync(this.#file, `${lines.join('\n')}\n`);
    fsyncSync(this.#file);
  }

  close(): void {
    closeSync(this.#file);
  }
}
