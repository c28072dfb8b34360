import { describe, expect, it } from 'vitest';
import { afterEffect, isPost, range, useWorld } from './support/index.js';
import { cancelMidPost, DAY, foreignPeer, HOUR, MINUTE, moveClock, postAs, recordsIn } from './support/peers.js';

const world = useWorld();
const UNAVAILABLE = { status: 503, body: 'Service Unavailable' };
const outcomesOf = async (library) => (await library.log()).entries.map(({ outcome }) => outcome);

/** Each sets up a place that already holds two messages, so that it outlives the test. */
const PLACES = {
  async post(user) {
    world.fill('a', 2);
    return {
      write: (options) => user.library().say('a', 'yes', options),
      copies: () => world.texts('a').filter((text) => text === 'yes').length,
    };
  },
  async 'direct message'(user) {
    const peer = foreignPeer(world);
    await user.library().dm(peer.did, 'hello');
    return {
      write: (options) => user.library().dm(peer.did, 'yes', options),
      copies: () => peer.received().filter((text) => text === 'yes').length,
    };
  },
};

describe.each(Object.keys(PLACES))('a %s', (kind) => {
  it('that landed unreported is settled by a repeat minutes later', async () => {
    const { write, copies } = await PLACES[kind](world.user());
    await cancelMidPost(world, write, { landed: true });
    moveClock(world, 3 * MINUTE);
    expect([(await write()).resumed, copies()]).toEqual([true, 1]);
  });

  it.each([true, false])('is a new message two days after a cancelled one (which landed: %s)', async (landed) => {
    const user = world.user();
    const { write, copies } = await PLACES[kind](user);
    await cancelMidPost(world, write, { landed });
    moveClock(world, 2 * DAY);
    expect(await write()).toMatchObject({ seq: landed ? 4 : 3, resumed: false });
    expect(copies()).toBe(landed ? 2 : 1);
    const unsuccessful = (await outcomesOf(user.library())).filter((outcome) => outcome !== 'done');
    expect(unsuccessful).toEqual(landed ? [] : ['refused']);
  });

  it('that only ever met 503 is known not to be posted, and goes once the service is back', async () => {
    const user = world.user();
    const { write, copies } = await PLACES[kind](user);
    world.proxy.intercept = (seen) => (isPost(seen) ? UNAVAILABLE : undefined);
    await expect(write()).rejects.toMatchObject({ code: 'SERVICE_UNAVAILABLE' });
    expect(await outcomesOf(user.library())).toContain('refused');
    world.proxy.intercept = undefined;
    await write();
    expect(copies()).toBe(1);
  });
});

describe('an attempt that nobody retries', () => {
  it('is settled in the log by a later inbox, also with writing off', async () => {
    const user = world.user();
    await cancelMidPost(world, (await PLACES.post(user)).write, { landed: true });
    moveClock(world, 2 * DAY);
    const library = user.library({ TECHNOCORE_ALLOW_WRITE: '0' });
    await library.inbox();
    expect((await library.log()).entries).toMatchObject([{ outcome: 'done', seq: 3 }]);
  });

  it('blocks its text for a while at most when the room has forgotten it, however often it is asked', async () => {
    const { write, copies } = await PLACES.post(world.user());
    await cancelMidPost(world, write, { landed: true });
    world.fill('a', 300);
    world.store.room('a').keepNewest(250);
    moveClock(world, 40 * MINUTE);
    await expect(write()).rejects.toMatchObject({ code: 'OUTCOME_UNKNOWN' });
    moveClock(world, 40 * MINUTE);
    expect([(await write()).resumed, copies()]).toEqual([false, 1]);
  });
});

describe('503 Service Unavailable', () => {
  it('on reads too leaves no doubt, even after the room has moved on', async () => {
    const { write, copies } = await PLACES.post(world.user());
    world.proxy.intercept = () => UNAVAILABLE;
    await expect(write()).rejects.toMatchObject({ code: 'SERVICE_UNAVAILABLE' });
    world.proxy.intercept = undefined;
    world.fill('a', 300);
    world.store.room('a').keepNewest(250);
    await write();
    expect(copies()).toBe(1);
  });

  it('does not clear the doubt left by a reply that was lost before it', async () => {
    const { write, copies } = await PLACES.post(world.user());
    world.proxy.intercept = (seen, forward) =>
      isPost(seen) && copies() === 0 ? afterEffect('drop')(seen, forward) : UNAVAILABLE;
    await expect(write()).rejects.toMatchObject({ code: 'OUTCOME_UNKNOWN' });
    world.proxy.intercept = undefined;
    expect([(await write()).resumed, copies()]).toEqual([true, 1]);
  });
});

describe('nonces', () => {
  const nanoseconds = () => `${Date.now()}999999`;

  it('are milliseconds, so a peer that uses JSON.parse verifies every post', async () => {
    const user = world.user();
    const library = user.library();
    for (const index of range(1, 40)) await library.say('a', `post ${index}`);
    const lines = world.store.room('a').export().toString().trim().split('\n');
    const verified = lines
      .map((line) => JSON.parse(line))
      .filter(({ nonce, text, sig }) => sig === user.key.sign(`a|${nonce}|${text}`));
    expect(verified).toHaveLength(40);
  });

  it('do not lock out another tool that shares the key and counts milliseconds', async () => {
    const user = world.user();
    await user.library().say('a', 'ours');
    const { from: did, ...signed } = user.key.record('a', 'theirs', String(Date.now() + 1000));
    await fetch(`${world.sandbox.url}/r/a`, { method: 'POST', body: JSON.stringify({ did, ...signed }) });
    expect(world.texts('a')).toEqual(['ours', 'theirs']);
  });

  it('go higher only in the room that requires it', async () => {
    const user = world.user();
    const earlier = postAs(world, user.key, 'a', 'from another tool', nanoseconds());
    const library = user.library();
    expect(BigInt((await library.say('a', 'x')).nonce)).toBeGreaterThan(BigInt(earlier.nonce));
    expect((await library.say('b', 'x')).nonce).toHaveLength(13);
  });

  it('never fall within a conversation, even once the service has forgotten the high one', async () => {
    const [user, peer] = [world.user(), foreignPeer(world)];
    await user.library().dm(peer.did, 'one');
    const [{ room, line }] = peer.channels();
    const high = postAs(world, user.key, room, line('from our other home'), nanoseconds());
    await user.library().inbox();
    world.store.room(room).keepNewest(0);
    moveClock(world, 5 * HOUR);
    await user.library().dm(peer.did, 'two');
    expect(BigInt(recordsIn(world, room)[0].nonce)).toBeGreaterThan(BigInt(high.nonce));
  });

  it('in a profile outrank an earlier e2e record, and are otherwise milliseconds', async () => {
    const [fresh, moved] = [world.user(), world.user()];
    const earlier = nanoseconds();
    foreignPeer(world, { key: moved.key, nonce: earlier });
    for (const user of [fresh, moved]) await user.library().publishProfile();
    const nonceOf = ({ key }) => /e2e: \S+ \S+ (\d+)/.exec(world.store.note(...key.notePath))[1];
    expect(nonceOf(fresh)).toHaveLength(13);
    expect(BigInt(nonceOf(moved))).toBeGreaterThan(BigInt(earlier));
  });
});
