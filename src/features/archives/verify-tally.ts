import { invalidArgument } from '../../protocol/errors.js';
import { ours } from '../../protocol/line.js';
import { Untrusted } from '../../protocol/untrusted.js';
import type { BatchResult, RoomResult, SeqRun } from './archive-check.js';

export interface RoomReport {
  /** Absent for the room that was given, and where none is known. */
  room?: Untrusted;
  records: number;
  /** The seqs that an archive lacks between its lowest and its highest. */
  missing: { from: number; to: number }[];
}

export interface ArchiveReport {
  verified: number;
  unsigned: number;
  uncheckable: number;
  replayed: number;
  failed: number;
  unparsable: number;
  /** JSON values that hold no record, and entries of `log --json` for another room than the one given. */
  other: number;
  /** How many seqs are missing, in all rooms together. */
  missing: number;
  /** Records that were checked under another room than the one given, because the file names it. */
  elsewhere: number;
  /** Failed records whose nonce seems to have been rounded when the file was saved. */
  rounded: number;
  failedLines: number[];
  unparsableLines: number[];
  rooms: RoomReport[];
}

function gapsIn(runs: SeqRun[]): RoomReport['missing'] {
  let highest: number | undefined;
  return runs
    .sort((a, b) => a[0] - b[0])
    .flatMap(([from, to]) => {
      const gap = highest !== undefined && from > highest + 1 ? { from: highest + 1, to: from - 1 } : [];
      highest = Math.max(highest ?? to, to);
      return gap;
    });
}

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);
const ascending = (lists: number[][]) => lists.flat().sort((a, b) => a - b);

/** Adds up the results of batches, which arrive in any order. */
export class Tally {
  readonly #firstSeqs = new Map<string, number>();
  readonly #counts = { verified: 0, unsigned: 0, uncheckable: 0, replayed: 0, other: 0, rounded: 0 };
  readonly #failed: number[][] = [];
  readonly #unparsable: number[][] = [];
  readonly #rooms = new Map<string | undefined, RoomResult>();
  #roomlessLine = Infinity;

  constructor(private readonly givenRoom: string | undefined) {}

  add(result: BatchResult): void {
    for (const kind of ['unsigned', 'uncheckable', 'other', 'rounded'] as const) this.#counts[kind] += result[kind];
    for (const [signature, seq] of result.verified) {
      const first = this.#firstSeqs.get(signature) || seq;
      this.#firstSeqs.set(signature, first);
      this.#counts[first === seq || seq === 0 ? 'verified' : 'replayed']++;
    }
    for (const [room, { records, runs }] of result.rooms) {
      const total = this.#rooms.get(room) ?? { records: 0, runs: [] };
      this.#rooms.set(room, total);
      total.records += records;
      for (const run of runs) total.runs.push(run);
    }
    this.#failed.push(result.failedLines);
    this.#unparsable.push(result.unparsableLines);
    this.#roomlessLine = Math.min(this.#roomlessLine, result.roomlessLine ?? Infinity);
  }

  report(): ArchiveReport {
    const failedLines = ascending(this.#failed);
    const unparsableLines = ascending(this.#unparsable);
    if (this.#roomlessLine < Infinity) {
      const [damaged = Infinity] = unparsableLines;
      const cause =
        damaged < this.#roomlessLine ? ours`, perhaps because the JSON from line ${damaged} is damaged` : ours``;
      throw invalidArgument(
        ours`No room is named before the record on line ${this.#roomlessLine}${cause}. Give it with --room.`,
      );
    }
    const rooms = [...this.#rooms]
      .sort(([a = ''], [b = '']) => (a < b ? -1 : 1))
      .map(([name, { records, runs }]) => ({
        ...(name !== undefined && name !== this.givenRoom && { room: new Untrusted(name) }),
        records,
        missing: gapsIn(runs),
      }));
    return {
      ...this.#counts,
      failed: failedLines.length,
      unparsable: unparsableLines.length,
      missing: sum(rooms.flatMap(({ missing }) => missing.map(({ from, to }) => to - from + 1))),
      elsewhere: this.givenRoom === undefined ? 0 : sum(rooms.map(({ room, records }) => (room ? records : 0))),
      failedLines,
      unparsableLines,
      rooms,
    };
  }
}
