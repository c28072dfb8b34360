import {
  appendFileSync,
  closeSync,
  createReadStream,
  existsSync,
  fstatSync,
  fsyncSync,
  openSync,
  readSync,
} from 'node:fs';
import { createInterface } from 'node:readline';
import * as z from 'zod/mini';
import { tryParseObject } from '../protocol/json.js';
import { makeParentFolder, PRIVATE_FILE } from './files.js';
import type { Format } from './state-file.js';

/** One write. A later entry with the same `id` replaces an earlier one. With a `seq` it is a receipt. */
export interface JournalEntry {
  version: 1;
  id: string;
  at: string;
  /** `tried` stays only if the process died before it learned more. */
  outcome: 'tried' | 'done' | 'refused' | 'unknown';
  destination: string;
  code?: string;
  room?: string;
  seq?: number;
  ts?: string;
  from?: string;
  text?: string;
  nonce?: string;
  sig?: string;
  replaced?: string;
}

const text = z.optional(z.string());
const format: Format<JournalEntry> = z.object({
  version: z.literal(1),
  id: z.string(),
  at: z.string(),
  outcome: z.enum(['tried', 'done', 'refused', 'unknown']),
  destination: z.string(),
  code: text,
  room: text,
  seq: z.optional(z.number()),
  ts: text,
  from: text,
  text,
  nonce: text,
  sig: text,
  replaced: text,
});

/** Never reads more than the last byte, so its cost does not grow with the journal. */
export function appendToJournal(path: string, entry: Omit<JournalEntry, 'version' | 'at'>): void {
  makeParentFolder(path);
  const file = openSync(path, 'a+', PRIVATE_FILE);
  try {
    const { size } = fstatSync(file);
    const last = Buffer.from('\n');
    if (size > 0) readSync(file, last, 0, 1, size - 1);
    // A full disk can leave half a line, which must not take this one with it.
    const separator = last.toString() === '\n' ? '' : '\n';
    appendFileSync(file, `${separator}${JSON.stringify({ version: 1, at: new Date().toISOString(), ...entry })}\n`);
    if (entry.outcome === 'done') fsyncSync(file);
  } finally {
    closeSync(file);
  }
}

const linesOf = (path: string) =>
  existsSync(path) ? createInterface({ input: createReadStream(path), crlfDelay: Infinity }) : [];

export async function findReceipt(path: string, id: string): Promise<JournalEntry | undefined> {
  let receipt: JournalEntry | undefined;
  for await (const line of linesOf(path)) {
    const parsed = line.includes(id) ? format.safeParse(tryParseObject(line)) : undefined;
    if (parsed?.success && parsed.data.id === id && parsed.data.outcome === 'done') receipt = parsed.data;
  }
  return receipt;
}

/** The newest `limit` writes, oldest first, and the numbers of any lines that could not be read. */
export async function readJournal(
  path: string,
  limit: number,
): Promise<{ entries: JournalEntry[]; damagedLines: number[] }> {
  let entries = new Map<string, JournalEntry>();
  const damagedLines: number[] = [];
  let lineNumber = 0;
  for await (const line of linesOf(path)) {
    lineNumber++;
    const parsed = format.safeParse(tryParseObject(line));
    if (parsed.success) {
      entries.delete(parsed.data.id);
      entries.set(parsed.data.id, parsed.data);
    } else if (line.trim()) damagedLines.push(lineNumber);
    if (entries.size > 2 * limit) entries = new Map([...entries].slice(-limit));
  }
  return { entries: [...entries.values()].slice(-limit), damagedLines };
}
