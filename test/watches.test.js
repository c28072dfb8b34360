import { countTokens } from 'gpt-tokenizer';
import { describe, expect, it } from 'vitest';
import { isExport, makeKey, range, seqsIn, until, useWorld } from './support/index.js';
import { reachableUser } from './support/peers.js';
import { holdExports } from './support/slow-link.js';

const world = useWorld();
const post = (text, key = makeKey()) => world.store.room('lobby').append(key.record('lobby', text)).seq;

describe('a filtered watch', () => {
  it('is set by the agent with writing off, and delivers one answer behind 2,500 messages, once', async () => {
    const user = world.user({ write: false });
    const { call } = await user.mcp();
    expect(await call('watch', { room: 'lobby', mentions: true })).toContain('lobby [mentions]');
    world.fill('lobby', 2500);
    const seq = post(`${user.key.fingerprint}: accepted`);
    world.fill('lobby', 300);
    const text = await call('inbox');
    expect(seqsIn(text)).toEqual([seq]);
    expect(countTokens(text)).toBeLessThan(200);
    expect(text).not.toContain('more');
    expect(seqsIn(await call('inbox'))).toEqual([]);
    expect(await call('watch', { room: 'lobby', remove: true })).toBe('watching: no rooms');
  });

  it('says how many unread messages go when it is removed', async () => {
    const user = world.user();
    const { call } = await user.mcp();
    await call('watch', { room: 'lobby', contains: 'accepted' });
    post('accepted');
    await user.library().inbox({ peek: true });
    expect(await call('watch', { room: 'lobby', remove: true })).toContain('took 1 unread message of lobby out');
  });

  it('shows no tag or hidden character of its filter outside the fence', async () => {
    const { call } = await world.user().mcp();
    await call('watch', { room: 'lobby', contains: '<system>\u202e' });
    expect(await call('status')).toContain(String.raw`lobby [contains "\u003csystem>\u202e"]`);
  });

  it('looks past a cached export that the room has run away from', async () => {
    const { call } = await world.user().mcp();
    await call('watch', { room: 'lobby', contains: 'accepted' });
    world.fill('lobby', 300);
    await call('digest', { room: 'lobby' });
    world.fill('lobby', 2500);
    const seq = post('accepted');
    expect(seqsIn(await call('inbox'))).toEqual([seq]);
  });

  it('combines from and contains, shows no forgery, and takes new filters without losing its place', async () => {
    const [user, judge] = [world.user(), makeKey()];
    await user.json('watch', 'lobby', '--contains', 'nothing');
    post('verdict by a stranger');
    post('small talk', judge);
    world.store.room('lobby').append({ ...judge.record('lobby', 'x'), text: 'a forged verdict' });
    const seq = post('Verdict: yes', judge);
    await user.json('watch', 'lobby', '--from', judge.did, '--contains', 'verdict');
    const { stdout } = await user.cli(['inbox']);
    expect(seqsIn(stdout)).toEqual([seq]);
    expect(stdout).toContain('1 with that DID but not verified');
  });

  it('keeps a match with its signature after the room has forgotten it', async () => {
    const [user, judge] = [world.user(), makeKey()];
    const agent = user.library();
    await agent.watch('lobby', { contains: 'receipt' });
    const record = world.store.room('lobby').append(judge.record('lobby', 'receipt 42'));
    world.fill('lobby', 5);
    await agent.inbox({ peek: true });
    world.store.room('lobby').keepNewest(2);
    const receipt = { seq: 1, status: 'verified', did: judge.did, nonce: record.nonce, sig: record.sig };
    expect((await user.json('inbox')).sections[0].messages).toMatchObject([receipt]);
    await agent.watch('lobby', { contains: 'receipt', since: 0 });
    expect((await agent.inbox()).sections[0].messages).toMatchObject([receipt]);
  });

  it('delivers every one of hundreds of matches', async () => {
    const agent = world.user().library();
    await agent.watch('lobby', { contains: 'message' });
    world.fill('lobby', 700);
    const seqs = [];
    for (const _ of range(1, 15))
      for (const { messages } of (await agent.inbox()).sections) seqs.push(...messages.map(({ seq }) => seq));
    expect(seqs).toEqual(range(1, 700));
  });

  it('finishes a slow export in a command, which no later call could do for it', async () => {
    const user = world.user();
    await user.json('watch', 'lobby', '--contains', 'accepted');
    const seq = post('accepted');
    world.fill('lobby', 300);
    const link = holdExports(world.proxy);
    const run = user.start(['inbox']);
    // The third poll beside the download comes after a tool call's patience would have ended.
    const polls = () => world.proxy.requests.length - world.proxy.requests.findIndex(isExport) - 1;
    await until(() => run.stdout || (link.started && polls() >= 3));
    link.release();
    expect([seqsIn((await run.done).stdout), link.started]).toEqual([[seq], 1]);
  });
});

describe('the bell', () => {
  async function listening(...flags) {
    const [user, friend] = [world.user(), makeKey()];
    await user.json('contact', 'add', friend.did, 'friend');
    await user.json('watch', 'lobby', '--contains', 'urgent', ...flags);
    return { user, friend };
  }
  const firstRing = async (user) => (await user.cli(['listen', '--once'])).stdout;

  it("rings for a contact's match, and for a stranger's only after watch --ring", async () => {
    const [quiet, loud] = [await listening(), await listening('--ring')];
    post('urgent, says a stranger');
    expect(await firstRing(loud.user)).toContain('1 new message in watched rooms');
    post('urgent, says a friend', quiet.friend);
    expect(await firstRing(quiet.user)).toContain('1 new message from @friend');
  });

  it('cannot be turned on for strangers by a tool', async () => {
    const { user, friend } = await listening();
    const { client } = await user.mcp();
    await client.callTool({ name: 'technocore_watch', arguments: { room: 'lobby', contains: 'a', ring: true } });
    post('a stranger');
    post('a friend', friend);
    expect(await firstRing(user)).toContain('1 new message from @friend');
  });

  it("is the person's alone to change or remove, by a tool that says it can destroy", async () => {
    const { user } = await listening('--ring');
    const before = (await user.json('status')).watches;
    const { fail, client } = await user.mcp();
    for (const change of [{ remove: true }, { contains: 'a' }, { since: 0 }])
      expect(await fail('watch', { room: 'lobby', ...change })).toContain('only they can change or remove it');
    expect((await user.json('status')).watches).toEqual(before);
    const { tools } = await client.listTools();
    expect(tools.find(({ name }) => name === 'technocore_watch').annotations.destructiveHint).toBe(true);
  });
});

describe('an unfiltered watch that outruns the reader', () => {
  it('shows the newest, names the rest, needs no export and delivers the mail with it', async () => {
    const [user, peer] = [await reachableUser(world), await reachableUser(world)];
    await user.agent.watch('lobby');
    world.fill('lobby', 5000);
    await peer.agent.dm(user.did, 'private and urgent');
    const { call } = await user.mcp();
    const text = await call('inbox');
    expect(text).toContain('private and urgent');
    expect(text).toContain('passed over: 1-4950 ');
    expect(seqsIn(text).filter((seq) => seq > 10)).toEqual(range(4951, 5000));
    expect(world.proxy.requests.filter(isExport)).toEqual([]);
    expect(seqsIn(await call('read', { room: 'lobby', since: 0, limit: 2 }))).toEqual([1, 2]);
  });

  it("passes over what was stored and not read, but not a contact's message", async () => {
    const [user, friend] = [world.user(), makeKey()];
    const agent = user.library();
    await agent.addContact(friend.did, 'friend');
    await agent.watch('lobby');
    world.fill('lobby', 9);
    post('from a friend', friend);
    for (const _ of range(1, 6)) {
      world.fill('lobby', 150);
      await agent.inbox({ peek: true });
    }
    const { sections } = await agent.inbox();
    expect(sections.flatMap(({ messages }) => messages.map(({ seq }) => seq))).toEqual([10, ...range(861, 910)]);
    const passed = sections.flatMap(({ lost }) => lost.flatMap(({ from, to }) => range(from, to)));
    expect(passed.filter((seq) => seq !== 10)).toEqual([...range(1, 9), ...range(11, 860)]);
    expect((await agent.inbox()).sections).toEqual([]);
  });
});

it('an unfiltered watch of an old, slow room delivers all of a day away', async () => {
  world.fill('slow', 3000);
  const library = world.user().library();
  await library.watch('slow');
  for (let count = 0; count < 300; count++) {
    world.store.advance(60);
    world.fill('slow', 1);
  }
  const [{ messages, lost, more }] = (await library.inbox()).sections;
  expect([messages[0].seq, lost, more]).toEqual([3001, [], 250]);
});

it("strangers' matches cannot keep a contact's out of a filtered watch", async () => {
  const [library, bob] = [world.user().library(), world.user()];
  await library.addContact(bob.did, 'bob');
  await library.watch('town', { contains: 'message' });
  world.fill('town', 2100);
  await bob.library().say('town', 'an urgent message');
  const [first] = (await library.inbox()).sections;
  expect(first.messages.map(({ contact }) => contact)).toEqual(['bob']);
  const lost = [];
  for (let inbox = await library.inbox(); inbox.sections.length > 0; inbox = await library.inbox())
    lost.push(...inbox.sections.flatMap((section) => section.lost));
  expect(lost).toEqual([{ from: 2001, to: 2100, reason: 'passed' }]);
});
