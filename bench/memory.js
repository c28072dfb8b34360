import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { seededRandom } from '../test/support/keys.js';
import { fillLikeLobby } from './lobby.js';
import { atMost, PROBE } from './measure.js';

export async function probedServer(user, env) {
  const file = user.file('usage.json', '');
  const server = await user.mcp({ nodeArgs: PROBE, env: { PROBE_FILE: file, ...env } });
  async function usage() {
    writeFileSync(file, '');
    process.kill(server.pid, 'SIGUSR2');
    while (!readFileSync(file, 'utf8')) await sleep(50);
    return JSON.parse(readFileSync(file, 'utf8'));
  }
  return { ...server, usage };
}

export async function paging(world) {
  const { call, usage } = await probedServer(world.user(), { TECHNOCORE_MAX_OUTPUT_BYTES: '100000' });
  for (let index = 0; index < 20; index++) {
    const room = world.store.room(`room-${index}`);
    fillLikeLobby(room);
    for (let since = 0; since < room.head; )
      since = Number(/^last_seq: (\d+)/m.exec(await call('read', { room: room.name, since, limit: 200 }))[1]);
    world.store.rooms.delete(room.name);
  }
  atMost('peak MB of the server after paging through twenty full rooms', (await usage()).peakMb, 200);
}

export async function soak(world) {
  const [user, peer] = [world.user(), world.user()];
  for (const member of [user, peer]) await member.json('profile', 'publish');
  await user.json('watch', 'lobby');
  fillLikeLobby(world.store.room('lobby'), 1000);
  const { call, fail, usage } = await probedServer(user);
  const random = seededRandom(1);
  const cancelled = (tool, args) =>
    call(tool, args, { signal: AbortSignal.timeout(Math.floor(random() * 20)) }).catch(() => {});
  const calls = [
    () => call('read', { room: 'lobby', since: Math.floor(random() * 1000), limit: 10 }),
    () => call('read', { room: 'lobby', contains: ' 77', limit: 5 }),
    (index) => call('say', { room: 'lobby', text: `post ${index}` }),
    (index) => call('dm', { to: peer.did, text: `dm ${index}` }),
    (index) => call('note_write', { namespace: 'n', key: 'k', value: `${index}` }),
    () => call('note_read', { namespace: 'n' }),
    () => call('whois', { who: peer.did }),
    () => call('inbox'),
    () => call('rooms'),
    () => fail('read', { room: 'no!/x' }),
    () => cancelled('read', { room: 'quiet', since: 0, wait: 30 }),
    () => cancelled('inbox', { wait: 30 }),
    (index) => cancelled('say', { room: 'other', text: `cancelled ${index}` }),
  ];
  let next = 0;
  async function usageAfter(total) {
    await Promise.all(
      Array.from({ length: 4 }, async () => {
        while (next < total) await calls[Math.floor(random() * calls.length)](next++);
      }),
    );
    // A call is kept for ten seconds, in case its cancellation comes late.
    await sleep(11_000);
    return usage();
  }
  const [early, late] = [await usageAfter(2000), await usageAfter(10_000)];
  atMost(
    'live heap after 10,000 mixed calls, times after 2,000',
    late.heapMb / early.heapMb,
    1.15,
    `${late.heapMb.toFixed(1)} MB against ${early.heapMb.toFixed(1)} MB`,
  );
  atMost('open files then, times after 2,000', late.files / early.files, 1.25, `${late.files} against ${early.files}`);
}
