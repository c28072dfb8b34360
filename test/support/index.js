import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, onTestFinished, vi } from 'vitest';
import { createWorld } from './world.js';

export * from './files.js';
export * from './keys.js';
export * from './proxy.js';
export * from './world.js';

export const OPEN = '<untrusted-room-content>';
export const CLOSE = '</untrusted-room-content>';
export const onPosix = process.platform !== 'win32';

/** An object that holds a fresh world in each test. */
export function useWorld(options) {
  const world = {};
  beforeEach(async () => {
    Object.assign(world, await createWorld(options));
    // Runs after the test's own clean-ups, since Windows cannot delete a store that a listener still has open.
    onTestFinished(() => world.close());
  });
  return world;
}

/** Splits a result at its fence, and checks that there is at most one and that it is intact. */
export function parts(text) {
  const lines = text.trimEnd().split('\n');
  const tags = text.normalize('NFKC').match(/<\s*\/?\s*untrusted-room-content/gi) ?? [];
  if (tags.length === 0) return { inside: [], outside: text };
  const [start, end] = [lines.indexOf(OPEN), lines.indexOf(CLOSE)];
  expect([tags.length, start >= 0, end > start]).toEqual([2, true, true]);
  return {
    inside: lines.slice(start + 2, end),
    outside: [...lines.slice(0, start), ...lines.slice(end + 1)].join('\n'),
  };
}

export const messageLines = (text) => parts(text).inside.filter((line) => /^\d/.test(line));
export const seqsIn = (text) => messageLines(text).map((line) => Number.parseInt(line, 10));
export const lastSeqIn = (text) => Number(/^last_seq: (\d+)$/m.exec(parts(text).outside)[1]);
export const range = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index);
export const until = (condition) => vi.waitUntil(condition, { timeout: 20_000, interval: 10 });
export const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');

/** Other people's test vectors are not part of this project. Undefined when TECHNOCORE_VECTORS is unset. */
export function vectors(name) {
  const folder = process.env.TECHNOCORE_VECTORS;
  return folder ? JSON.parse(readFileSync(join(folder, `${name}.json`), 'utf8')) : undefined;
}
