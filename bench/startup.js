import { once } from 'node:events';
import { appendFileSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { stateFile } from '../test/support/files.js';
import { atMost, ms, race, timed } from './measure.js';

const BARE = fileURLToPath(new URL('baselines/bare-server.cjs', import.meta.url));

async function launchToToolList(user, command) {
  const start = performance.now();
  const run = user.start([], { command, input: null });
  const send = (message) => run.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const reply = async (id) => {
    while (!run.stdout.includes(`"id":${id}`)) await once(run.child.stdout, 'data');
  };
  send({
    id: 1,
    method: 'initialize',
    params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'bench', version: '1' } },
  });
  await reply(1);
  send({ method: 'notifications/initialized' });
  send({ id: 2, method: 'tools/list' });
  await reply(2);
  const elapsed = performance.now() - start;
  run.child.stdin.end();
  await run.done;
  return elapsed;
}

export async function startup(world) {
  const user = world.user();
  const [ours, bare] = await race(
    21,
    () => launchToToolList(user),
    () => launchToToolList(user, BARE),
  );
  atMost('launch to tools/list, times bare Node', ours / bare, 4, `${ms(ours)} against ${ms(bare)}`);
}

export async function receipts(world) {
  const users = [world.user(), world.user()];
  const servers = await Promise.all(users.map((user) => user.mcp()));
  for (const { call } of servers) await call('say', { room: 'a', text: 'a first post, to make a receipt' });
  const journal = stateFile(users[0], 'journal.jsonl');
  appendFileSync(journal, readFileSync(journal, 'utf8').repeat(100_000), { flush: true });

  for (const [name, rounds, contender] of [
    ['post', 201, (index) => timed((round) => servers[index].call('say', { room: 'a', text: `post ${round}` }))],
    ['start-up', 21, (index) => () => launchToToolList(users[index])],
  ]) {
    const [full, empty] = await race(rounds, contender(0), contender(1));
    atMost(`${name} with 100,000 receipts, times with none`, full / empty, 1.2, `${ms(full)} against ${ms(empty)}`);
  }
}
