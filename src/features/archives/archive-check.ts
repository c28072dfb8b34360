import { verifyQuickly } from '../../core/verifier.js';
import { isPrivateLabel } from '../../protocol/address.js';
import { isName } from '../../protocol/names.js';
import { judge, type RoomRecord, type Verdict } from '../../protocol/record.js';
import { shortSignature } from '../../protocol/signature.js';
import type { Pieces } from './json-splitter.js';
import { contentsOf, type SavedRecord } from './saved-records.js';

export interface Batch extends Pieces {
  /** The room that the user gave. */
  room: string | undefined;
  /** For each piece, the room that a heading above it named. */
  headings: (string | undefined)[];
}

export type SeqRun = [from: number, to: number];

export interface RoomResult {
  records: number;
  /** The seqs that an archive holds, in no order. */
  runs: SeqRun[];
}

export interface BatchResult {
  /** Of each record that verifies: enough of its signature to tell it from others, and its seq or 0. */
  verified: [signature: string, seq: number][];
  unsigned: number;
  uncheckable: number;
  other: number;
  rounded: number;
  /** The first signed record that names no room, where none was given either. */
  roomlessLine?: number;
  failedLines: number[];
  unparsableLines: number[];
  rooms: Map<string | undefined, RoomResult>;
}

/** Whether a nonce is spelled as a floating-point number would be, which is what jq and JavaScript leave of a long one. */
const looksRounded = (nonce = '') =>
  Number(nonce) > Number.MAX_SAFE_INTEGER && (/[.e]/i.test(nonce) || String(Number(nonce)) === nonce);

function verdictOn(room: string | undefined, record: RoomRecord): Verdict {
  if (record.sig === undefined || (room !== undefined && isName(room))) return judge(room ?? '', record, verifyQuickly);
  // A conversation is saved decrypted, and its signatures are of the ciphertext. Any other odd name is refused: with a
  // "|" in it, the signature of a note or of a longer text would pass for this one.
  return isPrivateLabel(room ?? '') ? 'uncheckable' : 'unverified';
}

function checkRecord({ record, line, keptAs }: SavedRecord, room: string | undefined, result: BatchResult): void {
  if (room === undefined && record.sig !== undefined) {
    result.roomlessLine ??= line;
    return;
  }
  const verdict = verdictOn(room, record);
  if (verdict === 'verified') result.verified.push([shortSignature(record.sig), record.seq]);
  else if (verdict === 'unverified') {
    result.failedLines.push(line);
    if (looksRounded(record.nonce)) result.rounded++;
  } else result[verdict]++;

  const inRoom = result.rooms.get(room) ?? { records: 0, runs: [] };
  if (inRoom.records++ === 0) result.rooms.set(room, inRoom);
  if (keptAs !== 'archive' || record.seq === 0) return;
  const run = inRoom.runs.at(-1);
  if (run?.[1] === record.seq - 1) run[1] = record.seq;
  else if (run?.[0] === record.seq + 1) run[0] = record.seq;
  else inRoom.runs.push([record.seq, record.seq]);
}

export function checkBatch({ texts, lines, room, headings }: Batch): BatchResult {
  const result: BatchResult = {
    verified: [],
    unsigned: 0,
    uncheckable: 0,
    other: 0,
    rounded: 0,
    failedLines: [],
    unparsableLines: [],
    rooms: new Map(),
  };
  for (const [index, text] of texts.entries()) {
    const { records, damagedLines, other } = contentsOf(text, lines[index] ?? 0);
    for (const line of damagedLines) result.unparsableLines.push(line);
    result.other += other;
    for (const saved of records) {
      if (saved.keptAs === 'log' && room !== undefined && saved.room !== room) result.other++;
      else checkRecord(saved, saved.room ?? room ?? headings[index], result);
    }
  }
  return result;
}
