import { once } from 'node:events';
import { statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { expectManyChecks } from '../../core/verifier.js';
import { lineBatches } from '../../home/lines.js';
import { type BatchResult, checkBatch } from './archive-check.js';
import { JsonSplitter } from './json-splitter.js';
import { headingIn } from './saved-records.js';
import { type ArchiveReport, Tally } from './verify-tally.js';

export type { ArchiveReport };

const BYTES_PER_WORKER = 512 * 1024;
const MAX_WORKERS = 3;
/** Enough that a worker has more to do while this thread is busy with a batch of its own. */
const QUEUE_DEPTH = 4;

export interface VerifyOptions {
  /** The room of the records for which the file names none. A signature covers its room. */
  room?: string;
  onProgress?: (fraction: number) => void;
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
  const tally = new Tally(room);
  if (size > BYTES_PER_WORKER) expectManyChecks();
  const length = Math.min(MAX_WORKERS, availableParallelism() - 1, Math.floor(size / BYTES_PER_WORKER));
  const helpers = Array.from({ length }, () => startHelper(tally));
  try {
    const splitter = new JsonSplitter();
    let heading: string | undefined;
    for await (const { bytesRead, ...text } of lineBatches(path)) {
      const pieces = splitter.split(text);
      // Batches are checked in any order, so what one line says of the next ones is settled here.
      const headings = room === undefined ? pieces.texts.map((json) => (heading = headingIn(json) ?? heading)) : [];
      const batch = { ...pieces, room, headings };
      // Near the end, a long queue would leave this thread waiting with nothing to do.
      const depth = size - bytesRead > BYTES_PER_WORKER ? QUEUE_DEPTH : QUEUE_DEPTH / 2;
      const helper = helpers.find(({ queued }) => queued < depth);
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
