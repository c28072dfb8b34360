// Work that nobody asked for: done once, told once, and never at the cost of what somebody does ask for.
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { isPost, makeKey, onPosix, range, SERVICE_LIMITS, until, useWorld } from './support/index.js';
import { acquainted, linesOf, quietSpell } from './support/listening.js';
import {
  cancelMidPost,
  DAY,
  HOUR,
  MINUTE,
  moveClock,
  newChannel,
  postAs,
  reachableUser,
  textsOf,
} from './support/peers.js';
import { formTeam } from './support/teams.js';

const world = useWorld();
const CLOCK_SHIM = ['--import', new URL('./support/clock-shim.js', import.meta.url).href];
const postsDuring = async (work) => (await world.proxy.during(work)).filter(isPost);

describe('a team whose upkeep meets a full service', () => {
  it.each([
    ['rooms', { max_rooms: 1 }, 'upkeep of team:ops failed (SERVICE_FULL)'],
    ['notes', { max_notes_total: 0 }, 'backup of team:ops could not be written (SERVICE_FULL)'],
  ])('for %s is named once, tried a few times a day, and mended when there is space', async (_, limits, notice) => {
    const [{ agent, library }] = (await formTeam(world, ['alice'])).members;
    const readOnly = library({ TECHNOCORE_ALLOW_WRITE: '0' });
    moveClock(world, 8 * DAY);
    world.fill('lobby', 2);
    Object.assign(world.store.limits, SERVICE_LIMITS, limits);
    const notices = [];
    const posts = await postsDuring(async () => {
      for (const _ of range(1, 48)) {
        for (const reader of [agent, readOnly]) notices.push(...(await reader.inbox()).notices);
        moveClock(world, 30 * MINUTE);
      }
    });
    expect(notices).toEqual([expect.stringContaining(notice)]);
    expect(posts.length).toBeLessThanOrEqual(8 + 2);
    expect((await agent.status()).notices).toEqual(notices);

    Object.assign(world.store.limits, SERVICE_LIMITS);
    expect((await agent.say('a-new-room', 'hello')).seq).toBe(1);
    moveClock(world, 3 * HOUR);
    expect(await postsDuring(() => agent.inbox())).not.toEqual([]);
    expect((await agent.status()).notices).toEqual([]);
  });

  it('admits a newcomer although its backup cannot be written', async () => {
    const [{ agent }] = (await formTeam(world, ['alice'])).members;
    const join = async (name) =>
      world
        .user()
        .library()
        .joinTeam((await agent.inviteToTeam('ops')).code, name);
    world.proxy.intercept = (seen) =>
      isPost(seen) && /^\/kv\/p-\w+\/t-/.test(seen.path) && isFull
        ? { status: 400, body: '400 note limit reached' }
        : undefined;
    let isFull = false;
    for (const name of ['bob', 'carol']) {
      isFull = false;
      await join(name);
      isFull = true;
      await agent.inbox();
    }
    expect((await agent.status()).teams).toMatchObject([{ members: 3 }]);
  });
});

it('all renewals that met a full service are made once one of them works', async () => {
  const agent = world.user().library();
  const keys = range(1, 8).map((index) => `note-${index}`);
  for (const key of keys) {
    await agent.writeNote('plans', key, 'ours');
    await agent.keep(`plans/${key}`);
  }
  moveClock(world, 8 * DAY);
  world.store.limits.max_notes_total = 0;
  await agent.inbox();
  moveClock(world, 3 * HOUR);
  expect(await postsDuring(() => agent.inbox())).toHaveLength(1);
  world.store.limits.max_notes_total = 100;
  moveClock(world, 3 * HOUR);
  await agent.inbox();
  expect(keys.map((key) => world.store.note('plans', key))).toEqual(keys.map(() => 'ours'));
});

it("renewals leave some of the hour's writes for a caller", async () => {
  const user = world.user();
  for (const index of range(1, 8)) {
    await user.library().writeNote('plans', `note-${index}`, 'ours');
    await user.library().keep(`plans/note-${index}`);
  }
  moveClock(world, 4 * DAY);
  const agent = user.library({ TECHNOCORE_WRITES_PER_HOUR: '5' });
  expect(await postsDuring(() => agent.inbox())).toHaveLength(4);
  expect((await agent.say('lobby', 'hello')).seq).toBe(1);
  moveClock(world, 2 * HOUR);
  expect(await postsDuring(() => agent.inbox())).toHaveLength(4);
});

it('a room that cannot be read does not keep the fate of a post in another from being told', async () => {
  const agent = world.user().library();
  for (const room of ['a', 'b'])
    await cancelMidPost(world, (options) => agent.say(room, 'yes', options), { landed: true });
  moveClock(world, 2 * HOUR);
  world.proxy.intercept = ({ path }) => (path === '/r/a' ? { status: 403, body: 'no' } : undefined);
  expect((await agent.inbox()).notices.join()).toMatch(/had landed as seq 1/);
});

it('three calls at once renew a room once', async () => {
  const user = world.user();
  await user.library().roomAccess('d-ours', 'claim');
  await user.library().keep('d-ours');
  moveClock(world, 4 * DAY);
  expect(await postsDuring(() => Promise.all(range(1, 3).map(() => user.library().inbox())))).toHaveLength(1);
});

it('a peek admits nobody, and says who waits', async () => {
  const [{ agent }] = (await formTeam(world, ['alice'])).members;
  await world
    .user()
    .library()
    .joinTeam((await agent.inviteToTeam('ops')).code, 'bob');
  const posts = await postsDuring(async () =>
    expect((await agent.inbox({ peek: true })).notices.join()).toContain('waits to be admitted'),
  );
  expect([posts, (await agent.status()).teams[0].members]).toEqual([[], 1]);
});

it.each(['1', '0'])('a server that gets no call fetches mail before it expires (writing: %s)', async (writing) => {
  const { alice, bob } = await acquainted(world);
  await bob.agent.dm('alice', 'while you were away');
  moveClock(world, 5 * HOUR);
  const env = { TECHNOCORE_TEST_CLOCK: alice.file('clock', String(5 * HOUR)), TECHNOCORE_ALLOW_WRITE: writing };
  const { client } = await alice.mcp({ env, nodeArgs: CLOCK_SHIM });
  await until(async () => (await alice.agent.status()).conversations[0]?.unread === 1);
  await client.close();
  moveClock(world, 8 * DAY);
  expect(textsOf(await alice.agent.inbox())).toEqual(['while you were away']);
});

it.each([10, 40])("each of %i strangers' conversations has its turn", async (count) => {
  const user = await reachableUser(world);
  const writers = range(1, count).map(() => {
    const [key, channel] = [makeKey(), newChannel(world)];
    postAs(world, key, user.mailbox, channel.invitationFor(user));
    return (text) => postAs(world, key, channel.room, channel.line(text));
  });
  for (const word of ['hello', 'again']) {
    for (const [index, write] of writers.entries()) write(`${word} ${index}`);
    const texts = [];
    for (const _ of range(1, Math.ceil(count / 8))) {
      moveClock(world, 10 * MINUTE);
      texts.push(...textsOf(await user.agent.inbox()));
    }
    expect(texts.sort()).toEqual(writers.map((_, index) => `${word} ${index}`).sort());
  }
});

it.runIf(onPosix)('mail whose command failed rings again, later each time, until the command works', async () => {
  const { alice, bob } = await acquainted(world);
  await bob.agent.dm('alice', 'hello');
  const [runs, setClock] = [alice.file('runs', ''), (seconds) => alice.file('clock', String(seconds * 1000))];
  const env = { TECHNOCORE_TEST_CLOCK: setClock(0) };
  const run = alice.start(['listen', '--exec', 'echo run >> runs; test -e mended'], { env, nodeArgs: CLOCK_SHIM });
  const count = () => linesOf(readFileSync(runs, 'utf8')).length;
  const failures = (wanted) => until(() => run.stderr.split('command failed').length > wanted);
  await failures(1);
  setClock(6);
  await failures(2);
  setClock(12);
  await quietSpell();
  expect(count()).toBe(2);
  alice.file('mended', '');
  setClock(30);
  await until(() => count() === 3);
  await quietSpell();
  setClock(3000);
  await quietSpell();
  expect(count()).toBe(3);
});
