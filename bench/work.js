// What a piece of shared work costs a model, and the service.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { countTokens } from 'gpt-tokenizer';
import { circle } from '../test/support/circle.js';
import { fieldIn, projectOf } from '../test/support/project.js';
import { isPost } from '../test/support/proxy.js';
import { formTeam, PAIR } from '../test/support/teams.js';
import { ROOT } from '../test/support/world.js';
import { atMost, ms, race, timed } from './measure.js';

/** This project's own source, as a patch that adds it. */
export function patchOf(size) {
  const names = readdirSync(join(ROOT, 'src'), { recursive: true }).filter((name) => name.endsWith('.ts'));
  const files = names
    .sort()
    .map(
      (name) => `--- /dev/null\n+++ b/${name}\n${readFileSync(join(ROOT, 'src', name), 'utf8').replace(/^/gm, '+')}\n`,
    );
  return Buffer.from(files.join('')).subarray(0, size);
}

/** Counts the calls, and the tokens of their arguments and results. */
function metered() {
  const spent = { calls: 0, tokens: 0 };
  async function use({ call }, name, args = {}) {
    const result = await call(name, args);
    spent.calls++;
    spent.tokens += countTokens(JSON.stringify(args)) + countTokens(result);
    return result;
  }
  return [spent, use];
}

async function handOver(world, a, b) {
  const [patch, [spent, use]] = [patchOf(150 * 1024), metered()];
  const requests = await world.proxy.during(async () => {
    await use(a, 'say', { room: 'team:ops', file: a.put('fix.patch', patch) });
    const seq = Number(/^file: (\d+)/m.exec(await use(b, 'inbox'))[1]);
    assert(readFileSync(join(b.cwd, fieldIn('path', await use(b, 'save', { room: 'team:ops', seq })))).equals(patch));
  });
  atMost('calls to send and receive a 150 KB patch', spent.calls, 3);
  atMost("posts for that, with its reader's receipt", requests.filter(isPost).length, 15);
  atMost('tokens for that', spent.tokens, 400);
}

async function question(a, b) {
  const [spent, use] = metered();
  const asking = use(a, 'dm', { to: 'ben', text: 'Which port does the API use?', wait: 30 });
  await use(b, 'inbox', { wait: 30 });
  await use(b, 'dm', { to: 'alice', text: 'Port 8080.' });
  assert.match(await asking, /Port 8080/);
  atMost('calls for a question and its answer in private', spent.calls, 3);
  atMost('tokens for that', spent.tokens, 200);
}

/** A file's parts stay in the store for weeks, and must not slow the talk. */
async function talkAfterFiles(world) {
  const members = [];
  for (const files of [0, 3]) {
    const [alice] = (await formTeam(world, PAIR)).members;
    for (let sent = 0; sent < files; sent++)
      await alice.agent.say('team:ops', '', { attach: alice.file('build.bin', randomBytes(1 << 20)) });
    members.push(alice);
  }
  const [before, after] = await race(
    21,
    ...members.map(({ agent }) => timed((round) => agent.say('team:ops', `line ${round}`))),
  );
  atMost(
    'a message to a team after 3 MiB of files, times one before',
    after / before,
    2,
    `${ms(after)} against ${ms(before)}`,
  );
}

export async function work(world) {
  const { alice, ben } = await circle(world);
  const [a, b] = [await projectOf(alice), await projectOf(ben)];
  await handOver(world, a, b);
  await question(a, b);
  await talkAfterFiles(world);
}
