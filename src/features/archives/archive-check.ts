import { verifyQuickly } from '../../core/verifier.js';
import { isRecord, judge, parseLine } from '../../protocol/record.js';
import { shortSignature } from '../../protocol/signature.js';

export interface Batch {
  lines: string[];
  firstLine: number;
  room: string | undefined;
}

export interface BatchResult {
  /** Of each record that verifies: enough of its signature to tell it from others, and its seq. */
  verified: [signature: string, seq: number][];
  unsigned: number;
  uncheckable: number;
  other: number;
  /** Lines that name no room, where none was given either. */
  roomless: number;
  failedLines: number[];
  unparsableLines: number[];
}

export function checkBatch({ lines, firstLine, room }: Batch): BatchResult {
  const result: BatchResult = {
    verified: [],
    unsigned: 0,
    uncheckable: 0,
    other: 0,
    roomless: 0,
    failedLines: [],
    unparsableLines: [],
  };
  for (const [index, line] of lines.entries()) {
    if (!line.trim()) continue;
    const fields = parseLine(line);
    // Lines from `log --json` name their own room, and only some of them are receipts.
    const logged = typeof fields?.outcome === 'string' ? fields : undefined;
    const signedFor = room ?? logged?.room;
    if (logged && (logged.seq === undefined || logged.room !== signedFor)) result.other++;
    else if (!isRecord(fields)) result.unparsableLines.push(firstLine + index);
    else if (typeof signedFor !== 'string') result.roomless++;
    else {
      const verdict = judge(signedFor, fields, verifyQuickly);
      if (verdict === 'verified') result.verified.push([shortSignature(fields.sig), fields.seq]);
      else if (verdict === 'unverified') result.failedLines.push(firstLine + index);
      else result[verdict]++;
    }
  }
  return result;
}
