import { parentPort } from 'node:worker_threads';
import { type Batch, checkBatch, fastestVerifier } from './archive-check.js';

const verify = fastestVerifier();
parentPort?.on('message', (batch: Batch) => parentPort?.postMessage(checkBatch(batch, verify)));
