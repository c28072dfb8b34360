import { once } from 'node:events';
import { statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { lineBatches } from '../../home/lines.js';
import { invalidArgument } from '../../protocol/errors.js';
import { ours } from '../../protocol/line.js';
import { type BatchResult, checkBatch } from './archive-check.js';

const BYTES_PER_WORKER = 512 * 1024;
const MAX_WORKERS = 3;
/** Enough that a worker has more to do while this thread is busy with a batch of its own. */
const QUEUE_DEPTH = 4;

export interface ArchiveReport {
  verified: number;
  unsigned: number;
  uncheckable: number;
  replayed: number;
  failed: number;
  unparsable: number;
  /** Entries of `log --json` that are not receipts for this room. */
  other: number;
  failedLines: number[];
  unparsableLines: number[];
}

export interface VerifyOptions {
  /** A record does not name its room, and the signature covers it. Receipts from `log --json` need none. */
  room?: string;
  onProgress?: (fraction: number) => void;
}

class Tally {
  readonly #firstSeqs = new Map<string, number>();
  readonly #counts = { verified: 0, unsigned: 0, uncheckable: 0, replayed: 0, other: 0, roomless: 0 };
  readonly #failed: number[][] = [];
  readonly #unparsable: number[][] = [];

  add(result: BatchResult): void {
    for (const kind of ['unsigned', 'uncheckable', 'other', 'roomless'] as const) this.#counts[kind] += result[kind];
    for (const [signature, seq] of result.verified) {
      const first = this.#firstSeqs.get(signature) ?? seq;
      this.#firstSeqs.set(signature, first);
      this.#counts[first === seq ? 'verified' : 'replayed']++;
    }
    this.#failed.push(result.failedLines);
    this.#unparsable.push(result.unparsableLines);
  }

  report(): ArchiveReport {
    const { roomless, ...counts } = this.#counts;
    if (roomless > 0) throw invalidArgument(ours`These records do not name their room. Give it with --room.`);
    const failedLines = this.#failed.flat().sort((a, b) => a - b);
    const unparsableLines = this.#unparsable.flat().sort((a, b) => a - b);
    return { ...counts, failed: failedLines.length, unparsable: unparsableLines.length, failedLines, unparsableLines };
  }
}

function startHelper(tally: Tally) {
  // The host program's flags, such as --input-type, may not suit a worker.
  const worker = new Worker(new URL('verify-worker.cjs', import.meta.url), {
    execArgv: [],
    resourceLimits: { maxYoungGenerationSizeMb: 8 },
  });
  const helper = { worker, queued: 0, failure: undefined as Error | undefined };
  worker.on('error', (error) => (helper.failure = error));
  worker.on('message', (result: BatchResult) => {
    helper.queued--;
    tally.add(result);
  });
  return helper;
}

export async function checkFile(path: string, { room, onProgress }: VerifyOptions): Promise<ArchiveReport> {
  const { size } = statSync(path);
  const tally = new Tally();
  const length = Math.min(MAX_WORKERS, availableParallelism() - 1, Math.floor(size / BYTES_PER_WORKER));
  const helpers = Array.from({ length }, () => startHelper(tally));
  try {
    let firstLine = 1;
    for await (const { lines, bytesRead } of lineBatches(path)) {
      const batch = { lines, firstLine, room };
      firstLine += lines.length;
      const helper = helpers.find(({ queued }) => queued < QUEUE_DEPTH);
      if (helper) {
        helper.queued++;
        helper.worker.postMessage(batch);
      } else tally.add(checkBatch(batch));
      if (size > 0) onProgress?.(bytesRead / size);
    }
    for (const helper of helpers) {
      while (helper.queued > 0 && !helper.failure) await once(helper.worker, 'message');
      if (helper.failure) throw helper.failure;
    }
    return tally.report();
  } finally {
    for (const { worker } of helpers) void worker.terminate();
  }
}
