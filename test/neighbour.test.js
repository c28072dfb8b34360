import { describe, expect, it } from 'vitest';
import { anyRequest, range, until, useWorld } from './support/index.js';
import { makeKey } from './support/keys.js';
import { listening, quietSpell } from './support/listening.js';
import { DAY, HOUR, MINUTE, moveClock, newChannel, postAs, reachableUser, textsOf } from './support/peers.js';

const world = useWorld();
const countOf = async (work) => (await world.proxy.during(work)).length;

/** Someone invites the user to a conversation. Returns how to write in it. */
function invite(user, key = makeKey()) {
  const channel = newChannel(world);
  postAs(world, key, user.mailbox, channel.invitationFor(user), String(Date.now()));
  return (text) => postAs(world, key, channel.room, channel.line(text), String(Date.now()));
}

async function withContacts(count) {
  const user = await reachableUser(world);
  const writers = [];
  for (const index of range(1, count)) {
    const key = makeKey();
    await user.agent.addContact(key.did, `peer-${index}`);
    const write = invite(user, key);
    for (const text of ['hello', 'goodbye']) write(text);
    writers.push(write);
  }
  // Many are spread over time, so that this never learns the service's limit on reads.
  const pause = () => count > 10 && moveClock(world, MINUTE);
  pause();
  while (textsOf(await user.agent.inbox()).length > 0);
  // Each check asks of only ten contacts whether their clients take receipts.
  for (let asked = 10; asked < count; asked += 10) {
    pause();
    await user.agent.inbox();
  }
  return { ...user, writers };
}

/** Counts the requests that the service refuses as too many. */
function countRefusals() {
  const refusals = [];
  world.proxy.intercept = async (request, forward) => {
    const reply = await forward();
    if (reply.status === 429 || reply.body.includes('"wait_held":false')) refusals.push(request.path);
    return reply;
  };
  return refusals;
}

describe('the processes of one home', () => {
  it('poll each room once between them, keep a poll for a caller, and all see what one fetches', async () => {
    const user = await withContacts(6);
    const refusals = countRefusals();
    const servers = [await user.mcp(), await user.mcp()];
    listening(user);
    const stop = new AbortController();
    const waits = servers.map(({ call }) => call('inbox', { wait: 30 }, { signal: stop.signal }).catch(() => ''));
    await until(() => world.store.parkedPolls === 3);
    await quietSpell();
    expect([...world.store.rooms.values()].flatMap(({ waiters }) => waiters.size || [])).toEqual([1, 1, 1]);

    const reading = servers[0].call('read', { room: 'lobby', since: 0, wait: 30 });
    await until(() => world.store.room('lobby').waiters.size === 1);
    world.fill('lobby', 1);
    expect(await reading).toContain('message 1');
    user.writers[0]('for whoever is first');
    expect(await Promise.race(waits)).toContain('for whoever is first');
    stop.abort();
    expect([(await Promise.all(waits)).filter(Boolean).length, refusals]).toEqual([1, []]);
  });

  it("share one read budget, and leave some of it for a caller's read", async () => {
    const user = await withContacts(30);
    for (const index of range(1, 40)) await user.agent.watch(`room-${index}`);
    moveClock(world, 2 * HOUR);
    world.store.limits.rate_read = 120;
    const refusals = countRefusals();
    // The clock stands still, so nothing that is spent comes back.
    const inboxes = await Promise.all(range(1, 4).map(() => user.library().inbox()));
    for (const _ of range(1, 5)) await user.library().read('lobby');
    expect(refusals).toEqual([]);
    expect(inboxes.flatMap(({ notices }) => notices).join()).toContain('Rooms not checked in this call');
  });

  it('all hold back after one of them is refused', async () => {
    const user = await withContacts(1);
    const times = [];
    world.proxy.intercept = () =>
      times.push(Date.now()) === 1 ? { status: 429, headers: { 'retry-after': '2' }, body: 'rate limited' } : undefined;
    const other = user.library();
    const refused = user.agent.read('lobby');
    await until(() => times.length === 1);
    await quietSpell();
    await Promise.all([refused, other.read('other')]);
    expect(Math.min(...times.slice(1)) - times[0]).toBeGreaterThan(1900);
  });

  it('do no background reading during a long pause, and take it up afterwards', async () => {
    const user = await withContacts(1);
    world.proxy.script(anyRequest, { status: 429, headers: { 'retry-after': '60' }, body: 'rate limited' });
    await expect(user.agent.read('lobby')).rejects.toMatchObject({ code: 'RATE_LIMITED' });
    let listener;
    const requests = await world.proxy.during(() => {
      listener = listening(user);
      return quietSpell();
    });
    expect(requests.map(({ path }) => path)).toEqual([]);
    user.writers[0]('later');
    moveClock(world, 2 * MINUTE);
    await listener.rung(1);
  });

  it('learn a limit below the default from the first refusal', async () => {
    const user = await reachableUser(world);
    for (const index of range(1, 40)) await user.agent.watch(`room-${index}`);
    moveClock(world, 2 * HOUR);
    world.proxy.script(anyRequest, { status: 429, headers: { 'retry-after': '60' }, body: 'rate limited' });
    await expect(user.agent.read('lobby')).rejects.toMatchObject({ code: 'RATE_LIMITED' });
    world.store.limits.rate_read = 30;
    moveClock(world, 2 * MINUTE);
    expect(await countOf(() => user.agent.inbox())).toBeLessThanOrEqual(30);
  });
});

describe('idle conversations', () => {
  it.each([
    ['quiet', 2 * DAY],
    ['deleted by the service', 8 * DAY],
  ])('that are %s cost few requests, and a message in one comes within the stated delay', async (_, silence) => {
    const { agent, writers } = await withContacts(40);
    moveClock(world, silence);
    await agent.inbox();
    const counts = [];
    for (const _ of range(1, 3)) {
      moveClock(world, 5 * MINUTE);
      counts.push(await countOf(() => agent.inbox()));
    }
    expect(counts).toEqual([2, 2, 2]);
    writers[7]('back again');
    writers[8]('me too');
    expect((await agent.inbox()).notices.join()).toContain('due every 30 min');
    expect(textsOf(await agent.read('dm:peer-9')).at(-1)).toBe('me too');
    moveClock(world, 15 * MINUTE);
    const sweep = await countOf(async () =>
      expect(textsOf(await agent.inbox()).sort()).toEqual(['back again', 'me too']),
    );
    expect(sweep).toBeLessThanOrEqual(46);
  });

  it('name what was written and deleted between two checks', async () => {
    const { agent, writers } = await withContacts(1);
    moveClock(world, 8 * DAY);
    await agent.inbox();
    writers[0]('never seen');
    moveClock(world, 8 * DAY);
    const { sections } = await agent.inbox();
    expect(sections.find(({ room }) => room === 'dm:peer-1').lost).toMatchObject([{ from: 3, to: 3 }]);
  });
});

describe('contacts come first', () => {
  it('in the first call, with 3,000 junk lines before their mail and as many after', async () => {
    const [user, bob, carol, spammer] = [await reachableUser(world), makeKey(), makeKey(), makeKey()];
    await user.agent.addContact(bob.did, 'bob');
    await user.agent.addContact(carol.did, 'carol');
    const signed = spammer.record(user.mailbox, 'junk');
    const flood = () => {
      for (const index of range(1, 3000)) world.store.room(user.mailbox).append({ ...signed, text: `junk ${index}` });
    };
    flood();
    invite(user, bob)('in private');
    postAs(world, carol, user.mailbox, 'in the open', String(Date.now()));
    flood();
    const text = await (await user.mcp()).call('inbox');
    for (const line of ['@bob in private', '@carol in the open']) expect(text).toContain(line);
  });

  it('when the read budget does not reach every conversation', async () => {
    const user = await reachableUser(world);
    for (const _ of range(1, 30)) {
      const key = makeKey();
      invite(user, key)('hello');
      await user.agent.read(`dm:${key.did}`);
      await user.agent.dm(key.did, 'hello');
    }
    moveClock(world, MINUTE);
    const bob = makeKey();
    await user.agent.addContact(bob.did, 'bob');
    const write = invite(user, bob);
    for (const text of ['hello', 'goodbye']) write(text);
    await user.agent.read('dm:bob');
    moveClock(world, 2 * DAY);
    await user.agent.publishProfile();
    // Other reads use up most of the budget.
    world.store.limits.rate_read = 120;
    for (const _ of range(1, 78)) await user.agent.read('lobby');
    write('urgent');
    const inbox = await user.agent.inbox();
    expect([textsOf(inbox), inbox.notices.join()]).toEqual([
      expect.arrayContaining(['urgent']),
      expect.stringContaining('not checked'),
    ]);
  });

  it("and empty invitations crowd out neither theirs nor a stranger's real one", async () => {
    const [user, bob] = [await reachableUser(world), makeKey()];
    await user.agent.addContact(bob.did, 'bob');
    for (const _ of range(1, 60)) invite(user);
    invite(user)('from a stranger');
    invite(user, bob)('from a contact');
    for (const _ of range(1, 60)) invite(user);
    expect(textsOf(await user.agent.inbox())).toEqual(['from a contact', 'from a stranger']);
    expect((await user.agent.status()).strangers).toHaveLength(1);
  });
});
