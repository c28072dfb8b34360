// Downloaded exports, so that commands and servers on one home fetch each only once. Nothing here has to last: any
// failure only means another download.
import { hash } from 'node:crypto';
import { appendFileSync, readdirSync, readFileSync, renameSync, statSync, unlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isCount, tryParseObject } from '../protocol/json.js';
import { elapsedSince, MINUTE_MS } from '../protocol/time.js';
import { makeParentFolder, PRIVATE_FILE } from './files.js';

export const EXPORT_LIFE_MS = 30 * MINUTE_MS;
const MAX_CACHE_BYTES = 48 * 1024 * 1024;
/** A smaller one costs no more than the page that checks it. */
const MIN_BYTES = 8192;

export interface CachedExport {
  body: Buffer;
  generation: number | undefined;
}

const folderIn = (home: string) => join(home, 'cache');
const pathOf = (home: string, key: string) => join(folderIn(home), `${hash('sha256', key).slice(0, 32)}.jsonl`);

export function readCachedExport(home: string, key: string): CachedExport | undefined {
  try {
    const path = pathOf(home, key);
    if (elapsedSince(statSync(path, { throwIfNoEntry: false })?.mtimeMs) > EXPORT_LIFE_MS) return undefined;
    const bytes = readFileSync(path);
    const start = bytes.indexOf('\n') + 1;
    const { version, generation, length } = tryParseObject(bytes.toString('utf8', 0, start)) ?? {};
    if (version !== 1 || length !== bytes.length - start) return undefined;
    return { body: bytes.subarray(start), generation: isCount(generation) ? generation : undefined };
  } catch {
    return undefined;
  }
}

function trim(folder: string): void {
  const files = readdirSync(folder).map((name) => ({ path: join(folder, name), stats: statSync(join(folder, name)) }));
  let total = 0;
  for (const { path, stats } of files.sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs)) {
    total += stats.size;
    if (total > MAX_CACHE_BYTES || elapsedSince(stats.mtimeMs) > EXPORT_LIFE_MS) unlinkSync(path);
  }
}

/** Without an export, removes the one that is there. */
export function saveCachedExport(home: string, key: string, saved: CachedExport | undefined): void {
  const path = pathOf(home, key);
  const temporary = `${path}.${process.pid}`;
  try {
    if (!saved || saved.body.length < MIN_BYTES) unlinkSync(path);
    else {
      const { body, generation } = saved;
      makeParentFolder(path);
      writeFileSync(temporary, `${JSON.stringify({ version: 1, generation, length: body.length })}\n`, {
        mode: PRIVATE_FILE,
      });
      appendFileSync(temporary, body);
      renameSync(temporary, path);
      trim(folderIn(home));
    }
  } catch {
    // A half-written file is trimmed away by a later save.
  }
}
