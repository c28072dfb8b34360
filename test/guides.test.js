// Runs the commands in docs/guides as a reader would, in order.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT, useWorld } from './support/index.js';

const world = useWorld();
const GUIDES = join(ROOT, 'docs/guides');

/** A team-mate and contact of Alice's, under the key that Bob had before. */
async function formerBobOf(alice) {
  const old = world.user();
  await alice.cli(['team', 'create', 'ops', '--as', 'alice']);
  const { stdout: input } = await alice.cli(['team', 'invite', 'ops']);
  await old.cli(['team', 'join', '--as', 'bob'], { input });
  await alice.cli(['inbox']);
  await alice.cli(['contact', 'add', old.did, 'bob']);
  return old;
}

it.each(readdirSync(GUIDES))('every command in %s works', async (guide) => {
  const people = { Alice: world.user(), Bob: world.user() };
  people.Alice.file('fix.diff', '-old\n+new\n');
  world.fill('lobby', 30, ' about the build');
  const old = guide === 'leaked-key.md' ? await formerBobOf(people.Alice) : undefined;
  const blocks = [...readFileSync(join(GUIDES, guide), 'utf8').matchAll(/^```sh\r?\n(.*?)^```/gms)];
  const lines = blocks.flatMap(([, block]) => block.trim().split(/\r?\n/));
  expect(lines.length).toBeGreaterThan(3);

  let [person, printed] = [people.Alice, ''];
  const latest = (pattern) => [...printed.matchAll(pattern)].at(-1)?.[1] ?? '';
  for (const line of lines) {
    if (line.startsWith('# ')) {
      person = people[line.slice(2)];
      continue;
    }
    // Only what PowerShell and a POSIX shell read alike.
    expect(line).toMatch(/^technocore-mcp(?: (?:[\w:./-]+|"[^"$`\\!]*"))*$/);
    const placeholders = {
      ALICE_DID: people.Alice.did,
      BOB_DID: people.Bob.did,
      OLD_DID: old?.did,
      TASK_ID: latest(/\[task (\w+) added/g),
      SEQ: latest(/^(\d+) \S+ \[file /gm),
    };
    const words = line.match(/"[^"]*"|\S+/g).map((word) => placeholders[word] ?? word.replaceAll('"', ''));
    const { code, stdout, stderr } = await person.cli(words.slice(1), { input: latest(/(tcteam1-\S+)/g) });
    expect(code, `${line}\n${stderr}`).toBe(0);
    printed += stdout;
  }
});
