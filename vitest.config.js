import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

/** Files that spend most of their time in real waits, longest first. */
const WAITING = [
  'unseen-results',
  'bad-replies',
  'store',
  'team-delivery',
  'drafts',
  'wake',
  'bell',
  'guard',
  'retries',
  'nothing-skipped',
  'right-reader',
  'guides',
  'upkeep',
  'month-alone',
  'month',
  'slow-links',
  'background',
  'posting',
  'mcp',
  'watches',
  'archives',
];
/** Short files with long work, which Vitest would start last in a fresh clone. */
const HEAVY = ['store-limits', 'team-simulation'];

/** Starts long files early, and puts others between those that wait, so that the cores always have work. */
class Sequencer extends BaseSequencer {
  async sort(files) {
    const named = (names) =>
      names.flatMap((name) => files.filter(({ moduleId }) => moduleId.endsWith(`/${name}.test.js`)));
    const waiting = named(WAITING);
    const others = [...new Set([...named(HEAVY), ...(await super.sort(files))])].filter(
      (file) => !waiting.includes(file),
    );
    return [...waiting.flatMap((file) => [file, ...others.splice(0, 2)]), ...others];
  }
}

export default defineConfig({
  test: {
    include: ['test/**/*.test.js'],
    globalSetup: 'test/support/fill-code-cache.js',
    // Only there to end a hang. A busy machine makes a test several times slower.
    testTimeout: 180_000,
    hookTimeout: 60_000,
    // Most tests wait on child processes and timers, not on a core.
    maxWorkers: 6,
    // A worker loads the build once for all its files, so a test must undo what it changes in its process.
    isolate: false,
    sequence: { sequencer: Sequencer },
    // Run the build as Node would, untransformed.
    server: { deps: { external: [/\/dist\//] } },
  },
});
