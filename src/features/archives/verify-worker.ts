import { parentPort } from 'node:worker_threads';
import { type Batch, checkBatch } from './archive-check.js';

parentPort?.on('message', (batch: Batch) => parentPort?.postMessage(checkBatch(batch)));
