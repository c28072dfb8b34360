import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, vi } from 'vitest';
import { anyRequest, ERAS, messageLines, until, useWorld } from './support/index.js';
import { foreignPeer } from './support/peers.js';
import { rawHost } from './support/raw-host.js';

const world = useWorld({ limits: { max_waiters_per_ip: 10 } });

const WRITES = {
  say: () => ({ args: { room: 'a', text: 'once' }, landed: () => world.texts('a') }),
  dm() {
    const peer = foreignPeer(world);
    return { args: { to: peer.did, text: 'once' }, landed: peer.received };
  },
};

/** Makes the next call slow enough for a host to give up on it. */
const slowOnce = () => world.proxy.script(anyRequest, () => sleep(2050));

async function userWithMail() {
  const user = world.user({ key: null, write: false });
  await user.library().watch('a');
  world.fill('a', 1);
  return user;
}

describe.each(Object.keys(ERAS))('a result that a %s host never showed', (era) => {
  describe.each(Object.keys(WRITES))('of %s', (tool) => {
    it('leaves one copy when the cancellation crossed it, and only until a retry is answered', async () => {
      const { args, landed } = WRITES[tool]();
      const host = await rawHost(world.user(), era);
      slowOnce();
      await host.call(tool, args);
      await host.cancelLast();
      expect([await host.call(tool, args), landed()]).toEqual([expect.stringMatching(/^seq: 1$/m), ['once']]);
      await host.call(tool, args);
      expect(landed()).toEqual(['once', 'once']);
    });

    it('leaves one copy when the retry comes from the next server', async () => {
      const [user, { args, landed }] = [world.user(), WRITES[tool]()];
      const host = await rawHost(user, era);
      slowOnce();
      await host.call(tool, args);
      await host.cancelLast();
      await host.exit();
      await (await rawHost(user, era)).call(tool, args);
      expect(landed()).toEqual(['once']);
    });

    it('leaves one copy when stdout was closed', async () => {
      const [user, { args, landed }] = [world.user(), WRITES[tool]()];
      const host = await rawHost(user, era);
      host.run.child.stdout.destroy();
      host.begin(tool, args);
      await host.run.done;
      expect(landed()).toEqual(['once']);
      await (await rawHost(user, era)).call(tool, args);
      expect(landed()).toEqual(['once']);
    });
  });

  it('has its mail named, once, when the cancellation crossed it', async () => {
    const host = await rawHost(await userWithMail(), era);
    slowOnce();
    await host.call('inbox');
    await host.cancelLast();
    world.fill('a', 1);
    slowOnce();
    const next = await host.call('inbox');
    expect([messageLines(next), next]).toEqual([['2 ~bot message 2'], expect.stringContaining('read a with since=0')]);
    await host.cancelLast();
    expect((await host.call('inbox')).match(/since=\d/g)).toEqual(['since=1']);
    expect(await host.call('inbox')).toBe('inbox, 0 messages from 1 room');
  });

  it('has its mail delivered by the next server when stdout was closed', async () => {
    const user = await userWithMail();
    const host = await rawHost(user, era);
    host.run.child.stdout.destroy();
    const requests = await world.proxy.during(async () => {
      host.begin('inbox');
      await host.run.done;
    });
    expect(requests.map(({ path }) => path)).toContain('/r/a');
    expect(messageLines(await (await rawHost(user, era)).call('inbox'))).toEqual(['1 ~bot message 1']);
  });
});

it('ends a wait of 45 s within 25 in Codex, whose model gives up at 30, and not in other hosts', async () => {
  const places = Object.keys(ERAS).flatMap((era) => ['inbox', 'read'].map((tool) => ({ era, tool })));
  const waits = await Promise.all(
    [...places.map((place) => ({ ...place, name: 'codex-mcp-client' })), { era: 'legacy', tool: 'inbox' }].map(
      async ({ era, tool, name }, index) => {
        const [user, room] = [world.user({ key: null, write: false }), `room-${index}`];
        await user.library().watch(room);
        const host = await rawHost(user, era, name);
        const id = host.begin(tool, { wait: 45, ...(tool === 'read' && { room, since: 0 }) });
        return { room, reply: () => host.replyTo(id) };
      },
    ),
  );
  const patient = waits.pop();
  const eventually = (condition) => vi.waitUntil(condition, { timeout: 60_000, interval: 100 });
  // The seconds asked of the service, since a busy machine would stretch a stopwatch's.
  const secondsIn = (room) =>
    world.proxy.requests
      .filter(({ path }) => path === `/r/${room}`)
      .reduce((sum, { query }) => sum + Number(query.get('wait')), 0);
  // This one first, since its 45 s would run out if the others were late.
  await eventually(() => secondsIn(patient.room) > 25);
  world.fill(patient.room, 1);
  expect((await until(patient.reply)).result.content[0].text).toContain('message 1');
  await eventually(() => waits.every(({ reply }) => reply()));
  for (const { room, reply } of waits) {
    expect(reply().result.content[0].text).toContain('0 messages');
    expect(secondsIn(room)).toBeLessThanOrEqual(25);
  }
});
