import { describe, expect, it } from 'vitest';
import { makeKey, messageLines, useWorld } from './support/index.js';
import {
  DAY,
  HOUR,
  MINUTE,
  messagesOf,
  moveClock,
  newChannel,
  postAs,
  reachableUser,
  textsOf,
} from './support/peers.js';

const world = useWorld();
const statusesOf = (result) => messagesOf(result).map(({ status }) => status);

async function knowingAlice(user = world.user()) {
  const alice = makeKey();
  await user.json('contact', 'add', alice.did, 'alice');
  return { user, alice };
}

describe("a contact's message that is posted again", () => {
  const SIGHTINGS = {
    read: (user) => user.json('read', 'a'),
    search: (user) => user.json('read', 'a', '--contains', 'ahead'),
    inbox: (user) => user.json('inbox'),
    whois: (user) => user.json('whois', 'a', '1'),
  };

  it.each(Object.keys(SIGHTINGS))('is a replay in every view of later processes, after one %s', async (view) => {
    const { user, alice } = await knowingAlice();
    await user.library().watch('a');
    const original = postAs(world, alice, 'a', 'go ahead', String(Date.now()));
    await SIGHTINGS[view](user);
    world.fill('a', 2);
    world.store.room('a').keepNewest(1);
    world.store.room('a').append({ ...original, ts: undefined });

    expect(statusesOf(await user.library().read('a', { since: 3 }))).toEqual(['replay']);
    expect(statusesOf(await user.library().read('a', { contains: 'ahead' }))).toEqual(['replay']);
    expect(statusesOf(await user.library().read('a', { from: '@alice' }))).not.toContain('verified');
    expect((await user.library().whois({ room: 'a', seq: 4 })).status).toBe('replay');
    const { call } = await user.mcp();
    expect(messageLines(await call('inbox')).at(-1)).toBe('4 !replay go ahead');
    expect(messageLines(await call('read', { room: 'a' })).at(-1)).toBe('4 !replay go ahead');
  });

  it('does not taint the original, whichever is read first', async () => {
    const { user, alice } = await knowingAlice();
    world.store.room('a').append({ ...postAs(world, alice, 'a', 'go ahead', '7'), ts: undefined });
    await user.library().read('a', { since: 1 });
    for (let round = 0; round < 2; round++)
      expect(statusesOf(await user.library().read('a'))).toEqual(['verified', 'replay']);
  });

  it('is a replay even at the same seq, after the numbering restarted', async () => {
    const { user, alice } = await knowingAlice();
    const original = postAs(world, alice, 'a', 'go ahead', '7');
    await user.library().read('a');
    world.store.rooms.clear();
    moveClock(world, MINUTE);
    world.store.room('a').append({ ...original, ts: undefined });
    expect(statusesOf(await user.library().read('a'))).toEqual(['replay']);
  });

  it('is a replay when the original reached the inbox before its sender was a contact', async () => {
    const [user, alice] = [world.user(), makeKey()];
    await user.library().watch('a');
    const original = postAs(world, alice, 'a', 'go ahead', '7');
    await user.library().inbox();
    await user.json('contact', 'add', alice.did, 'alice');
    world.store.room('a').append({ ...original, ts: undefined });
    expect(statusesOf(await user.library().inbox())).toEqual(['replay']);
  });
});

it('shows a copy of our own post as a replay, although we never read the original', async () => {
  const user = world.user();
  const { nonce } = await user.json('say', 'a', 'go ahead');
  postAs(world, user.key, 'a', 'go ahead', nonce);
  expect(statusesOf(await user.library().read('a', { since: 1 }))).toEqual(['replay']);
});

describe("a contact's signature whose original we never saw", () => {
  const CLOCKS = {
    seconds: (ms) => String(Math.floor(ms / 1000)),
    milliseconds: (ms) => String(ms),
    microseconds: (ms) => `${ms}000`,
    nanoseconds: (ms) => `${ms}000000`,
  };

  it.each(Object.keys(CLOCKS))('is old when its nonce, in %s, is over an hour before it arrived', async (unit) => {
    const { user, alice } = await knowingAlice();
    await user.library().watch('a');
    for (const [text, age] of Object.entries({ month: 30 * DAY, over: HOUR + 2 * MINUTE, under: HOUR - 2 * MINUTE }))
      postAs(world, alice, 'a', text, CLOCKS[unit](Date.now() - age));
    const { call } = await user.mcp();
    for (const text of [await call('read', { room: 'a' }), await call('inbox')])
      expect(messageLines(text)).toEqual(['1 !old month', '2 !old over', '3 @alice under']);
    expect(await call('whois', { room: 'a', seq: 1 })).toMatch(/^message: old/m);
  });

  it('is not old for a plain counter, or for being read late', async () => {
    const { user, alice } = await knowingAlice();
    for (const nonce of ['1', '123456', '1000000001', String(Date.now())]) postAs(world, alice, 'a', nonce, nonce);
    moveClock(world, 5 * DAY);
    expect(statusesOf(await user.library().read('a'))).toEqual(Array(4).fill('verified'));
  });
});

describe('a clock that was once a year ahead', () => {
  const nonces = () => [Date.now() + 365 * DAY, Date.now(), Date.now() + 1].map(String);

  it("does not make its owner's later posts replays", async () => {
    const { user, alice } = await knowingAlice();
    await user.library().watch('a');
    for (const nonce of nonces()) {
      postAs(world, alice, 'a', `at ${nonce}`, nonce);
      expect(statusesOf(await user.library().inbox())).toEqual(['verified']);
    }
    expect(statusesOf(await user.library().read('a'))).toEqual(Array(3).fill('verified'));
  });

  it("does not make its owner's later direct messages replays", async () => {
    const { user, alice } = await knowingAlice(await reachableUser(world));
    const channel = newChannel(world);
    postAs(world, alice, user.mailbox, channel.invitationFor(user), String(Date.now()));
    for (const nonce of nonces()) {
      postAs(world, alice, channel.room, channel.line(`at ${nonce}`), nonce);
      expect(messagesOf(await user.library().inbox())).toMatchObject([{ status: 'verified', contact: 'alice' }]);
    }
  });

  it('does not stop our own profile and mailbox from being renewed', async () => {
    // Only our clock is wrong, so the sandbox's is moved the other way.
    world.store.advance((-365 * DAY) / 1000);
    moveClock(world, 365 * DAY);
    const user = await reachableUser(world);
    moveClock(world, -365 * DAY);
    world.store.advance((365 * DAY) / 1000);
    for (let visit = 0; visit < 4; visit++) {
      moveClock(world, 4 * DAY);
      await user.agent.inbox();
    }
    expect((await user.agent.checkProfile()).problems).toEqual([]);
    await world.user().library().dm(user.did, 'still there?');
    expect(textsOf(await user.agent.inbox())).toEqual(['still there?']);
  });
});
