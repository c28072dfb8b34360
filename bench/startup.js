import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { atMost, ms, race } from './measure.js';

const BARE = fileURLToPath(new URL('baselines/bare-server.cjs', import.meta.url));

export async function launchToToolList(user, command) {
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
  const user = world.user({ key: null });
  const [ours, bare] = await race(
    21,
    () => launchToToolList(user),
    () => launchToToolList(user, BARE),
  );
  atMost('launch to tools/list, times bare Node', ours / bare, 3.5, `${ms(ours)} against ${ms(bare)}`);
  atMost('files that it leaves in the home folder', readdirSync(user.home).length, 0);
}
