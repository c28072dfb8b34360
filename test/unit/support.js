import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, beforeAll, vi } from 'vitest';
import { removeFolder } from '../support/files.js';

export const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
export const NOW = Date.UTC(2026, 5, 1);
export const SERVICE = 'http://127.0.0.1:9';

export const range = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index);
export const recordAt = (seq, text = `message ${seq}`) => ({ seq, ts: '2026-06-01T00:00:00Z', from: 'bot', text });

/** Its options go with each property, since other files in this process set fast-check's global ones. */
const RUNS = {
  seed: Number(process.env.FUZZ_SEED ?? 1),
  numRuns: Number(process.env.FUZZ_RUNS ?? 60),
};
export const holdsAsync = (...args) => fc.assert(fc.asyncProperty(...args), RUNS);
export const holds = (...args) => fc.assert(fc.property(...args), RUNS);

/** Points the settings at loopback and at a scratch folder for as long as the file runs. */
export function useScratchHome() {
  const home = {};
  beforeAll(() => {
    home.path = mkdtempSync(join(tmpdir(), 'technocore-test-'));
    vi.stubEnv('TECHNOCORE_HOME', home.path);
    vi.stubEnv('TECHNOCORE_URL', SERVICE);
  });
  afterAll(() => {
    vi.unstubAllEnvs();
    return removeFolder(home.path);
  });
  return home;
}
