// `node bench/secrets-in-commits.js REPOSITORY...` lists which of each one's last 100 commits the secret check refuses.
// It prints places and never text, since a refusal may be a real secret.

import { execFileSync } from 'node:child_process';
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
  const git = (...args) => execFileSync('git', ['-C', repository, ...args], { encoding: 'utf8', maxBuffer: 2 ** 28 });
  const commits = git('rev-list', '--no-merges', `--max-count=${COMMITS}`, 'HEAD').trim().split('\n');
  console.log(`${repository}: ${commits.length} commits up to ${git('rev-parse', '--short', 'HEAD').trim()}`);
  for (const commit of commits) {
    const secret = findSecret(git('format-patch', '--stdout', '-1', commit), []);
    if (secret) console.log(`  ${commit.slice(0, 10)}: ${secret.kind} on line ${secret.line} of its patch`);
    refused += secret ? 1 : 0;
  }
  total += commits.length;
}
console.log(`${refused} of ${total} commits refused`);
