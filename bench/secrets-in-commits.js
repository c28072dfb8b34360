// `node bench/secrets-in-commits.js REPOSITORY...` lists which of each one's last 100 commits the secret check refuses.
// It prints places and never text, since a refusal may be a real secret.

import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';

const COMMITS = 100;

const { outputFiles } = buildSync({
  entryPoints: [fileURLToPath(new URL('../src/protocol/secrets.ts', import.meta.url))],
  bundle: true,
  platform: 'node',
  format: 'esm',
  write: false,
});
const { findSecret } = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);

let [total, refused] = [0, 0];
for (const repository of process.argv.slice(2)) {
  const git = (...args) => spawnSync('git', ['-C', repository, ...args], { encoding: 'utf8', maxBuffer: 2 ** 28 });
  const commits = git('rev-list', '--no-merges', 'HEAD').stdout.match(/\w+/g);
  if (!commits) throw new Error(`${repository} has no commits.`);
  console.log(`${repository} at ${git('rev-parse', '--short', 'HEAD').stdout.trim()}`);
  const goal = total + COMMITS;
  for (const commit of commits) {
    const { status, stdout: patch } = git('format-patch', '--stdout', '-1', commit);
    // A partial clone lacks some files.
    if (status !== 0) {
      console.log(`  ${commit.slice(0, 10)}: skipped, since git cannot make its patch`);
      continue;
    }
    const secret = findSecret(patch, []);
    if (secret) console.log(`  ${commit.slice(0, 10)}: ${secret.kind} on line ${secret.line} of its patch`);
    refused += secret ? 1 : 0;
    if (++total === goal) break;
  }
}
console.log(`${refused} of ${total} commits refused`);
