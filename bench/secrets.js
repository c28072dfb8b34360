import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { FORMATS, FRAMES, LABELLED } from '../test/support/secret-samples.js';
import { ROOT } from '../test/support/world.js';
import { atMost } from './measure.js';

const CORPUS_BYTES = 2_000_000;
const PIECE_LENGTH = 1000;

/** The installed packages' Markdown, then their API comments. Node's own are left out: the rules were tuned on them. */
function* documentation() {
  const folder = join(ROOT, 'node_modules');
  const files = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => !/@types[/\\]node[/\\]/.test(path))
    .sort();
  for (const path of files) if (path.endsWith('.md')) yield readFileSync(path, 'utf8');
  for (const path of files)
    if (/\.d\.m?ts$/.test(path)) yield (readFileSync(path, 'utf8').match(/\/\*\*.*?\*\//gs) ?? []).join('\n');
}

/** Distinct pieces the size of a message, cut at white space. */
export function ordinaryPieces() {
  const pieces = new Set();
  let size = 0;
  for (const text of documentation()) {
    for (const piece of text.match(new RegExp(`\\S.{0,${PIECE_LENGTH - 1}}(?=\\s|$)`, 'gs')) ?? []) {
      if (!pieces.has(piece)) size += Buffer.byteLength(piece);
      pieces.add(piece);
      if (size >= CORPUS_BYTES) return [...pieces];
    }
  }
  throw new Error(`node_modules holds only ${size} bytes of documentation. Run npm ci.`);
}

export async function secrets(world) {
  const library = world.user().library();
  async function countRefused(texts) {
    let count = 0;
    for (const text of texts) {
      await library.dryRun('a', text).catch((error) => {
        if (error.code !== 'SECRET_DETECTED') throw error;
        count++;
      });
    }
    return count;
  }

  const pieces = ordinaryPieces();
  const refused = await countRefused(pieces);
  atMost(
    'pieces of documentation refused, per 1,000',
    (1000 * refused) / pieces.length,
    2,
    `${refused} of ${pieces.length}`,
  );
  atMost('protocol frames refused', await countRefused(FRAMES), 0, `of ${FRAMES.length}`);
  const samples = [...Object.values(FORMATS), ...LABELLED];
  atMost('made-up secrets missed', samples.length - (await countRefused(samples)), 0, `of ${samples.length}`);
}
