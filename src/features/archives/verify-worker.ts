import { parentPort } from 'node:worker_threads';
import { expectManyChecks } from '../../core/verifier.js';
import { type Batch, checkBatch } from './archive-check.js';

expectManyChecks();
parentPort?.on('message', (batch: Batch) => parentPort?.postMessage(checkBatch(batch)));
