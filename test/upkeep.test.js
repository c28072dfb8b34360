import { describe, expect, it } from 'vitest';
import { afterEffect, isPost, parts, until, useWorld } from './support/index.js';
import { makeKey } from './support/keys.js';
import { listening, quietSpell } from './support/listening.js';
import { cancelMidPost, DAY, foreignPeer, HOUR, moveClock, postAs, reachableUser } from './support/peers.js';

const world = useWorld();
const note = () => world.store.note('plans', 'today');
const noteAge = () => world.store.now() - world.store.notes.get('plans').get('today').at;
const owner = () => world.store.note('room-owners', 'd-ours');
const noticesOf = async (agent) => (await agent.inbox()).notices.join('\n');
const postsDuring = async (work) => (await world.proxy.during(work)).filter(isPost);

async function withNote({ kept = true } = {}) {
  const user = world.user();
  const agent = user.library();
  await agent.writeNote('plans', 'today', 'ship it');
  if (kept) await agent.keep('plans/today');
  return { ...user, agent };
}

async function withRoom({ kept = true } = {}) {
  const user = world.user();
  const agent = user.library();
  await agent.roomAccess('d-ours', 'claim');
  if (kept) await agent.keep('d-ours');
  return { ...user, agent };
}

describe('keep', () => {
  it('lists, adds and removes, and refuses what is not there or not ours', async () => {
    const user = await withNote({ kept: false });
    await user.json('room', 'claim', 'd-ours');
    await user.json('keep', 'plans/today');
    expect((await user.cli(['keep', 'd-ours'])).stdout).toMatch(/: d-ours plans\/today\n$/);
    expect((await user.json('keep', 'd-ours', '--remove')).kept).toEqual(['plans/today']);
    for (const [args, message] of [
      [['lobby'], 'does not own lobby'],
      [['plans/none'], 'There is no note plans/none'],
      [['d-ours', '--remove'], 'not being kept'],
    ]) {
      const { code, stderr } = await user.cli(['keep', ...args]);
      expect([code > 0, stderr]).toEqual([true, expect.stringContaining(message)]);
    }
    expect((await user.json('keep')).kept).toEqual(['plans/today']);
  });

  it('says when nothing would be renewed, and does not call a note of unknown age expired', async () => {
    world.store.setNote('plans', 'today', 'written elsewhere');
    const user = world.user({ write: false });
    expect((await user.cli(['keep', 'plans/today'])).stdout).toContain('Nothing is renewed until writing is on');
    expect((await user.cli(['status'])).stdout).not.toContain('has expired');
  });

  it('refuses the notes that only the profile and room commands may write', async () => {
    const user = await reachableUser(world);
    await user.agent.roomAccess('d-ours', 'claim');
    for (const name of [user.key.notePath.join('/'), 'room-owners/d-ours'])
      await expect(user.agent.keep(name)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
  });
});

describe('a kept note', () => {
  it('stays kept after an edit of ours whose answer was lost', async () => {
    const { agent } = await withNote();
    await cancelMidPost(world, (options) => agent.writeNote('plans', 'today', 'edited', options), { landed: true });
    for (let days = 3; days <= 12; days += 3) {
      moveClock(world, 3 * DAY + HOUR);
      expect(await noticesOf(agent)).toBe('');
    }
    expect(note()).toBe('edited');
  });

  it('is renewed at a rare check, however many contacts have no profile', async () => {
    const { agent } = await withNote();
    for (let count = 0; count < 12; count++) await agent.addContact(makeKey().did, `c${count}`);
    moveClock(world, 4 * DAY);
    await agent.inbox();
    expect(noteAge()).toBe(0);
  });

  it('is put back after it has expired, with word of an edit whose answer was lost', async () => {
    const { agent } = await withNote();
    await cancelMidPost(world, (options) => agent.writeNote('plans', 'today', 'edited', options), { landed: true });
    moveClock(world, 8 * DAY);
    expect(await noticesOf(agent)).toMatch(/plans\/today had expired.*A later edit of ours got no answer/);
    expect(note()).toBe('ship it');
    moveClock(world, 8 * DAY);
    expect(await noticesOf(agent)).not.toContain('later edit');
  });

  it('is renewed when due and not before, with our latest value, through the log and the budget', async () => {
    const { agent } = await withNote();
    await agent.writeNote('plans', 'today', 'ship it "now"');
    moveClock(world, 2 * DAY);
    expect(await postsDuring(() => agent.inbox())).toEqual([]);
    moveClock(world, 2 * DAY);
    expect(await postsDuring(() => agent.inbox())).toHaveLength(1);
    expect([note(), noteAge()]).toEqual(['ship it "now"', 0]);
    expect((await agent.log()).entries.map(({ outcome }) => outcome)).toEqual(['done', 'done', 'done']);
    const { left, perHour } = (await agent.status()).writing;
    expect(perHour - left).toBe(1);
    expect(await postsDuring(() => agent.inbox())).toEqual([]);
  });

  it('is renewed by a server that gets no call', async () => {
    const user = await withNote();
    world.store.advance(4 * 24 * 3600);
    const env = { TECHNOCORE_TEST_CLOCK: user.file('clock', String(4 * DAY)) };
    await user.mcp({ env, nodeArgs: ['--import', new URL('support/clock-shim.js', import.meta.url).href] });
    await until(() => noteAge() < HOUR);
    expect(note()).toBe('ship it');
  });

  it("never overwrites someone's later change, says so once, and does not come back when that has expired", async () => {
    const { agent, cli } = await withNote();
    world.store.setNote('plans', 'today', 'their words');
    moveClock(world, 4 * DAY);
    const notices = await noticesOf(agent);
    expect(notices).toContain('note plans/today was changed by someone else, and is not renewed');
    expect(notices).not.toMatch(/their words|A new write/);
    expect([note(), await noticesOf(agent)]).toEqual(['their words', expect.not.stringContaining('plans')]);
    expect((await cli(['status'])).stdout).toContain('changed by someone else');
    moveClock(world, 4 * DAY);
    expect([await postsDuring(() => agent.inbox()), note()]).toEqual([[], undefined]);
  });

  it('is put back after it has expired, unless someone gets there first', async () => {
    const { agent } = await withNote();
    moveClock(world, 8 * DAY);
    expect(note()).toBeUndefined();
    await agent.inbox();
    expect(note()).toBe('ship it');
    moveClock(world, 8 * DAY);
    world.proxy.script(isPost, undefined, () => void world.store.setNote('plans', 'today', 'just in time'));
    expect([await noticesOf(agent), note()]).toEqual([expect.stringContaining('changed by'), 'just in time']);
  });

  it('keeps the new value that another of our processes writes during a renewal', async () => {
    const user = await withNote();
    moveClock(world, 4 * DAY);
    world.proxy.script(isPost, async () => void (await user.library().writeNote('plans', 'today', 'newer')));
    expect(await noticesOf(user.agent)).not.toContain('changed by');
    moveClock(world, 4 * DAY);
    await user.agent.inbox();
    expect([note(), noteAge()]).toEqual(['newer', 0]);
  });

  it("becomes the other's value only when the user keeps it again", async () => {
    const { agent } = await withNote();
    world.store.setNote('plans', 'today', 'their words');
    moveClock(world, 4 * DAY);
    await agent.inbox();
    expect((await agent.keep('plans/today')).notices.join()).toContain('Their value is what is kept');
    expect([note(), noteAge()]).toEqual(['their words', 0]);
  });

  it.each([
    ['writing is off', { TECHNOCORE_ALLOW_WRITE: '0' }],

    ['writing is allowed only elsewhere', { TECHNOCORE_WRITE_TO: 'lobby' }],
  ])('is only warned of, like a room and the profile, while %s', async (_, settings) => {
    const user = await withNote();
    await user.agent.publishProfile();
    await user.agent.roomAccess('d-ours', 'claim');
    await user.agent.keep('d-ours');
    moveClock(world, 6 * DAY);
    const posts = await postsDuring(async () => {
      listening(user, {}, settings);
      const notices = await noticesOf(user.library(settings, { approve: async () => true }));
      for (const warning of ['note plans/today expires in 24 h', 'room d-ours expires in 24 h', 'due for renewal'])
        expect(notices).toContain(warning);
      expect(notices).not.toContain('could not be');
      await quietSpell();
    });
    expect(posts).toEqual([]);
  });

  it('is sent again, like the profile, when the request was lost on its way', async () => {
    const user = await withNote();
    await user.agent.publishProfile();
    moveClock(world, 4 * DAY);
    const lost = new Set();
    world.proxy.intercept = (request) =>
      isPost(request) && request.path.startsWith('/kv/') && !lost.has(request.path) && lost.add(request.path)
        ? 'drop'
        : undefined;
    await user.agent.inbox();
    moveClock(world, 4 * DAY);
    expect([lost.size, note(), world.store.note(...user.key.notePath)]).toEqual([2, 'ship it', expect.any(String)]);
  });

  it('is left to expire once it is no longer kept', async () => {
    const { agent } = await withNote();
    await agent.unkeep('plans/today');
    moveClock(world, 4 * DAY);
    expect(await postsDuring(() => agent.inbox())).toEqual([]);
  });
});

describe('a kept room', () => {
  it('stays ours though each of our posts alone would be deleted within hours', async () => {
    const user = await withRoom();
    for (let day = 2; day <= 12; day += 2) {
      moveClock(world, 2 * DAY);
      await user.agent.inbox();
      await user.agent.say('d-ours', `day ${day}`);
    }
    expect(owner()).toBe(user.did);
  });

  it('gets a second line at once, since the service soon deletes a room with one', async () => {
    const { agent } = await withRoom({ kept: false });
    await agent.say('d-ours', 'hello');
    await agent.keep('d-ours');
    expect(world.texts('d-ours')).toEqual(['hello', 'room kept']);
  });

  it('gets no line from us while others keep it alive', async () => {
    const { agent } = await withRoom();
    moveClock(world, 3 * DAY);
    for (const text of ['one', 'two']) postAs(world, makeKey(), 'd-ours', text);
    moveClock(world, DAY);
    expect(await postsDuring(() => agent.inbox())).toEqual([]);
  });

  it('is renewed once by several listeners, and again after a renewal whose answer was lost', async () => {
    const user = await withRoom();
    const lines = () => world.texts('d-ours').length;
    const before = lines();
    moveClock(world, 4 * DAY);
    const pair = [listening(user), listening(user)];
    await until(() => lines() > before);
    await quietSpell();
    await Promise.all(pair.map(({ end }) => end()));
    expect(lines()).toBe(before + 1);

    moveClock(world, 4 * DAY);
    let isDown = false;
    world.proxy.intercept = (request, forward) => {
      if (isDown) return { status: 502, body: '' };
      isDown = isPost(request);
      return isDown ? afterEffect('drop')(request, forward) : undefined;
    };
    expect(await noticesOf(user.agent)).toContain('d-ours could not be renewed');
    world.proxy.intercept = undefined;
    moveClock(world, 4 * DAY);
    listening(user);
    await until(() => lines() === before + 3);
  });

  it('is not written to once it belongs to someone else, which the inbox says', async () => {
    const { agent } = await withRoom();
    moveClock(world, 4 * DAY);
    world.store.setNote('room-owners', 'd-ours', makeKey().did);
    const posts = await postsDuring(async () => expect(await noticesOf(agent)).toContain('d-ours is no longer ours'));
    expect(posts).toEqual([]);
  });
});

describe('what is not kept', () => {
  it('is warned of once before it expires and once after, and in status all the while', async () => {
    const { agent } = await withNote({ kept: false });
    const told = async () => [
      /note plans\/today (expires in \d+ h|has expired)/.exec(await noticesOf(agent))?.[1],
      (await agent.status()).expiring[0]?.stage,
    ];
    const story = [];
    for (const days of [4, 2, 0, 2, 0, 7]) {
      moveClock(world, days * DAY);
      story.push(await told());
    }
    expect(story).toEqual([
      [undefined, undefined],
      ['expires in 24 h', 'soon'],
      [undefined, 'soon'],
      ['has expired', 'expired'],
      [undefined, 'expired'],
      [undefined, undefined],
    ]);
  });

  it('is named by doctor', async () => {
    moveClock(world, -6 * DAY);
    const user = await withNote({ kept: false });
    moveClock(world, 6 * DAY);
    expect((await user.cli(['doctor'])).stdout).toMatch(/expiry.*note plans\/today expires in 24 h/);
  });

  it('is warned of in time if it is a room whose only message was deleted', async () => {
    const { agent } = await withRoom({ kept: false });
    moveClock(world, 3 * DAY);
    await agent.say('d-ours', 'alone');
    moveClock(world, 3 * DAY);
    expect(await noticesOf(agent)).toContain('room d-ours expires in 24 h');
  });

  it('is not warned of if others have renewed the room or replaced the note', async () => {
    const { agent } = await withRoom({ kept: false });
    await agent.writeNote('plans', 'today', 'ship it');
    moveClock(world, 5 * DAY);
    for (const text of ['one', 'two']) postAs(world, makeKey(), 'd-ours', text);
    world.store.setNote('plans', 'today', 'their words');
    moveClock(world, DAY);
    expect(await noticesOf(agent)).not.toMatch(/plans|d-ours/);
  });

  it('a post to a room whose ownership has expired says so', async () => {
    const user = await withRoom({ kept: false });
    const { call } = await user.mcp();
    for (const text of ['one', 'two']) expect(await call('say', { room: 'd-ours', text })).not.toContain('no longer');
    world.store.advance(8 * 24 * 3600);
    postAs(world, makeKey(), 'd-ours', 'anyone can post now');
    expect(parts(await call('say', { room: 'd-ours', text: 'three' })).outside).toContain('no longer owns d-ours');
    expect(await call('status')).toContain('room d-ours is no longer ours');
  });
});

describe('the profile', () => {
  it("is put back by a listener over a stranger's text", async () => {
    const user = await reachableUser(world);
    const published = world.store.note(...user.key.notePath);
    world.store.setNote(...user.key.notePath, 'graffiti');
    moveClock(world, 4 * DAY);
    listening(user);
    await until(() => world.store.note(...user.key.notePath) === published);
  });

  it('is not renewed over one that this key has since signed in another program', async () => {
    const user = await reachableUser(world);
    moveClock(world, 4 * DAY);
    foreignPeer(world, { key: user.key, nonce: `${Date.now()}000000` });
    const theirs = world.store.note(...user.key.notePath);
    expect(await noticesOf(user.agent)).toContain('another program');
    expect(world.store.note(...user.key.notePath)).toBe(theirs);
    await user.agent.publishProfile();
    expect(world.store.note(...user.key.notePath)).toContain(user.mailbox);
  });
});
