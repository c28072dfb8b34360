// Runs the commands in docs/guides as a reader would, in order.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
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

const git = ({ base }, ...args) =>
  execFileSync('git', ['-c', 'user.name=Agent', '-c', 'user.email=agent@example.com', ...args], {
    cwd: base,
    env: { ...process.env, HOME: base, GIT_CONFIG_NOSYSTEM: '1' },
    encoding: 'utf8',
  });

/** The same file in each one's folder, which Bob has changed. */
function giveClones(people) {
  for (const person of Object.values(people)) {
    person.file('split.js', "text.split(' ');\n");
    for (const args of ['init', 'add split.js', 'commit -m Start']) git(person, ...args.split(' '));
  }
  people.Bob.file('split.js', 'text.split(/\\s+/);\n');
}

it.each(readdirSync(GUIDES))('every command in %s works', async (guide) => {
  const people = { Alice: world.user(), Bob: world.user() };
  if (guide === 'repository.md') giveClones(people);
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
    expect(line).toMatch(/^(?:technocore-mcp|git)(?: (?:[\w:./-]+|"[^"$`\\!]*"))*$/);
    const placeholders = {
      ALICE_DID: people.Alice.did,
      BOB_DID: people.Bob.did,
      OLD_DID: old?.did,
      TASK_ID: latest(/^task: (\w+)/gm),
      SEQ: latest(/^(\d+) .*\[file /gm),
    };
    const words = line.match(/"[^"]*"|\S+/g).map((word) => placeholders[word] ?? word.replaceAll('"', ''));
    if (words[0] === 'git') {
      git(person, ...words.slice(1));
      continue;
    }
    const { code, stdout, stderr } = await person.cli(words.slice(1), { input: latest(/(tcteam1-\S+)/g) });
    expect(code, `${line}\n${stderr}`).toBe(0);
    printed += stdout;
  }
  if (guide === 'repository.md') expect(git(people.Alice, 'show', 'HEAD:split.js')).toContain('/\\s+/');
});

it('every link in the manual leads to a page and a heading', () => {
  const pages = ['.', 'docs', 'docs/guides'].flatMap((folder) =>
    readdirSync(join(ROOT, folder)).flatMap((name) => (name.endsWith('.md') ? join(ROOT, folder, name) : [])),
  );
  const anchorsOf = (path) =>
    [...readFileSync(path, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = pages.flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/\]\((?!https:|DIGEST)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(
      ([link, file, anchor]) => {
        const target = file ? join(dirname(page), file) : page;
        return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${page} ${link}`;
      },
    ),
  );
  expect(broken).toEqual([]);
});
