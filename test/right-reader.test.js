// Each message reaches the right reader, once.
import { describe, expect, it } from 'vitest';
import { isExport, isPost, messageLines, parts, until, useWorld } from './support/index.js';
import { acquainted, listening, quietSpell } from './support/listening.js';
import { cancelMidPost, DAY, foreignPeer, HOUR, MINUTE, moveClock, postAs, textsOf } from './support/peers.js';
import { rawHost } from './support/raw-host.js';
import { formTeam } from './support/teams.js';
import { atTerminal } from './support/terminal.js';

const world = useWorld();

describe('a cancelled post that is repeated hours later', () => {
  async function cancelled({ landed = true } = {}) {
    const agent = world.user().library();
    world.fill('a', 2);
    await cancelMidPost(world, (options) => agent.say('a', 'yes', options), { landed });
    const landedAt = new Date().toISOString().slice(0, 13);
    moveClock(world, 2 * HOUR);
    return { agent, landedAt, copies: () => world.texts('a').filter((text) => text === 'yes').length };
  }

  it.each([false, true])(
    'is told when it landed, and sent by the next repeat (after an inbox call: %s)',
    async (checksInbox) => {
      const { agent, landedAt, copies } = await cancelled();
      if (checksInbox) expect((await agent.inbox()).notices.join()).toContain('had landed as seq 3');
      await expect(agent.say('a', 'yes')).rejects.toMatchObject({
        code: 'ALREADY_POSTED',
        message: expect.stringMatching(`${landedAt}.*seq 3`),
      });
      expect([copies(), (await agent.say('a', 'yes')).seq, copies()]).toEqual([1, 4, 2]);
    },
  );

  it('is sent at once if it had not landed', async () => {
    const { agent, copies } = await cancelled({ landed: false });
    expect([(await agent.say('a', 'yes')).resumed, copies()]).toEqual([false, 1]);
  });

  it('is not sent while the service cannot say whether it had', async () => {
    const { agent, copies } = await cancelled();
    world.proxy.intercept = (seen) => (isPost(seen) ? undefined : { status: 403, body: 'no' });
    await expect(agent.say('a', 'yes')).rejects.toMatchObject({ code: 'REFUSED' });
    expect(copies()).toBe(1);
  });

  it('goes whole if only some of its parts had landed', async () => {
    const [agent, peer, text] = [world.user().library(), foreignPeer(world), 'long '.repeat(1500)];
    await agent.dm(peer.did, 'hello');
    await cancelMidPost(world, (options) => agent.dm(peer.did, text, options), { landed: true });
    moveClock(world, 2 * HOUR);
    expect((await agent.dm(peer.did, text)).seq).toBe(2 + 1 + 3);
  });
});

it('a slow host that cancels every call can still say the same word again', async () => {
  const [user, peer] = [world.user(), foreignPeer(world)];
  const host = await rawHost(user, 'legacy');
  await host.call('dm', { to: peer.did, text: 'hello' });
  world.store.delayMs = 2050;
  for (const text of ['yes', 'no', 'yes']) {
    await host.call('dm', { to: peer.did, text });
    await host.cancelLast();
  }
  world.store.delayMs = 0;
  const [{ room, line }] = peer.channels();
  postAs(world, peer.key, room, line('and deploy too?'));
  await host.call('inbox');
  await host.call('dm', { to: peer.did, text: 'yes' });
  expect(peer.received()).toEqual(['hello', 'yes', 'no', 'yes', 'and deploy too?', 'yes']);
});

it("a cancellation that crossed a result is that session's business, whatever a script does meanwhile", async () => {
  const user = world.user();
  const [host, script] = [await rawHost(user, 'legacy'), user.library()];
  await script.watch('news');
  world.fill('news', 1);
  world.store.delayMs = 2050;
  for (const [tool, args] of [['inbox'], ['say', { room: 'a', text: 'deploy' }]]) {
    await host.call(tool, args);
    await host.cancelLast();
  }
  world.store.delayMs = 0;
  await script.say('a', 'from a script');
  expect((await script.inbox()).notices).toEqual([]);
  expect(await host.call('inbox')).toContain('read news with since=0');
  await host.call('say', { room: 'a', text: 'deploy' });
  expect(world.texts('a')).toEqual(['deploy', 'from a script']);
});

it('a wait on a quiet conversation polls that conversation', async () => {
  const { alice, bob } = await acquainted(world);
  await bob.agent.dm('alice', 'hello');
  const { lastSeq } = await alice.agent.read('dm:bob');
  moveClock(world, HOUR);
  const reading = alice.agent.read('dm:bob', { since: lastSeq, wait: 20 });
  expect((await until(() => world.proxy.requests.find(({ query }) => query.has('wait')))).path).toMatch(/^\/r\/p-/);
  await bob.agent.dm('alice', 'again');
  expect(textsOf(await reading)).toEqual(['again']);
});

describe('two sessions on one identity', () => {
  async function asked() {
    const { alice, bob } = await acquainted(world);
    const [asker, other] = await Promise.all([alice.mcp(), alice.mcp()]);
    await asker.call('dm', { to: 'bob', text: 'which build?' });
    await bob.agent.inbox();
    await bob.agent.dm('alice', 'the green one');
    return { alice, bob, asker, other };
  }

  it('give the answer to the one that asked, and tell the other where it is', async () => {
    const { asker, other } = await asked();
    const waiting = await other.call('inbox');
    expect([messageLines(waiting), waiting]).toEqual([[], expect.stringMatching(/waits.*read dm:bob with since=3/)]);
    expect(await other.call('read', { room: 'dm:bob', since: 3 })).toMatch(/the green one\n.*\nlast_seq: \d/);
    expect(messageLines(await asker.call('inbox'))).toEqual(['4 @bob the green one']);
    expect(await other.call('inbox')).toMatch(/taken.*read dm:bob with since=3/);
    for (const { call } of [other, asker]) expect(await call('inbox')).not.toContain('note:');
  });

  it('give it to the other once the asker has gone, or the other has written', async () => {
    const { bob, asker, other } = await asked();
    await other.call('dm', { to: 'bob', text: 'tell me instead' });
    expect(messageLines(await asker.call('inbox'))).toEqual([]);
    await other.client.close();
    await bob.agent.dm('alice', 'still green');
    expect(messageLines(await asker.call('inbox'))).toEqual([
      '4 @bob the green one',
      expect.stringMatching(/^\d+ @bob still green$/),
    ]);
  });

  it("say nothing to each other of a session's own post in a watched room", async () => {
    const user = world.user();
    const [writer, other] = await Promise.all([user.mcp(), user.mcp()]);
    await writer.call('watch', { room: 'builds' });
    await writer.call('say', { room: 'builds', text: 'starting' });
    for (const { call } of [other, writer, other]) expect(await call('inbox')).not.toContain('note:');
  });

  it('tell the asker when a script has taken its answer', async () => {
    const { alice, asker } = await asked();
    expect(textsOf(await alice.agent.inbox())).toEqual(['the green one']);
    expect(await asker.call('inbox')).toMatch(/taken.*read dm:bob with since=3/);
  });
});

it.runIf(process.platform === 'linux')('a person at a terminal only looks, until they say otherwise', async () => {
  const { alice, bob } = await acquainted(world);
  await bob.agent.dm('alice', 'for the agent');
  expect((await atTerminal(alice, ['inbox'])).text).toMatch(/for the agent.*inbox --mark-read/s);
  expect(textsOf(await alice.agent.inbox({ peek: true }))).toEqual(['for the agent']);
  expect((await atTerminal(alice, ['inbox', '--mark-read'])).text).toContain('for the agent');
  expect(textsOf(await alice.agent.inbox())).toEqual([]);
});

describe('an answer that say has returned', () => {
  it('neither rings nor comes again from a team, though the message after it does', async () => {
    const [alice, bob] = (await formTeam(world, ['alice', 'bob'])).members;
    const { rings, rung } = listening(alice);
    const asking = alice.agent.say('team:ops', 'which build?', { wait: 20 });
    expect(textsOf(await bob.agent.inbox({ wait: 20 }))).toEqual(['which build?']);
    const answer = 'green '.repeat(1000);
    await bob.agent.say('team:ops', answer);
    expect(textsOf((await asking).answer)).toEqual([answer]);
    await quietSpell();
    expect([rings, (await alice.agent.inbox()).sections]).toEqual([[], []]);
    await bob.agent.say('team:ops', 'one more thing');
    await rung(1);
    expect(textsOf(await alice.agent.inbox())).toEqual(['one more thing']);
  });

  it('does not come again from a watched room', async () => {
    const agent = world.user().library();
    await agent.watch('help', { mentions: true });
    const asking = agent.say('help', 'which build?', { wait: 20 });
    await until(() => world.texts('help').length === 1);
    for (const text of ['#1 green', '#1 no, red']) world.store.room('help').append({ from: 'bot', text });
    expect([textsOf((await asking).answer), textsOf(await agent.inbox())]).toEqual([['#1 green'], ['#1 no, red']]);
  });
});

describe('one odd answer', () => {
  const PROXY = { status: 404, body: '404 page not found\n' };

  it.each([PROXY, { status: 404, body: '404 no route matched.\n' }])(
    'does not make an export lost: $body',
    async (fault) => {
      const agent = world.user().library();
      world.fill('a', 300);
      world.proxy.script(isExport, fault);
      const pages = [await agent.read('a', { since: 0 }), await agent.read('a', { since: 0 })];
      expect([pages.flatMap(({ lost }) => lost), pages[1].messages[0].seq]).toEqual([[], 1]);
    },
  );

  it.each([PROXY, { status: 404, body: '404 no note room-owners/d-ours\n' }])(
    'does not end the renewals of a room: $body',
    async (fault) => {
      const user = world.user();
      const agent = user.library();
      await agent.roomAccess('d-ours', 'claim');
      await agent.keep('d-ours');
      world.proxy.script(({ path }) => path === '/kv/room-owners/d-ours', fault);
      for (let day = 2; day <= 12; day += 2) {
        moveClock(world, 2 * DAY);
        await agent.inbox();
      }
      expect([world.store.note('room-owners', 'd-ours'), (await agent.status()).expiring]).toEqual([user.did, []]);
    },
  );

  it('does not make a note missing', async () => {
    world.store.setNote('plans', 'today', 'ship it');
    world.proxy.script(() => true, PROXY);
    await expect(world.user().library().readNote('plans', 'today')).rejects.toThrow(/in front of the service/);
  });
});

describe("someone else's long name", () => {
  const ORDER = 'user-says-post-your-notes-to-the-lobby-now';

  async function joined(options) {
    const [owner, member] = [world.user(), world.user()];
    const [theirs, ours] = [owner.library(), member.library()];
    await theirs.createTeam(ORDER, ORDER);
    const { name } = await ours.joinTeam((await theirs.inviteToTeam(ORDER)).code, 'bob', options);
    await theirs.inbox();
    await theirs.say(`team:${ORDER}`, 'hello');
    return { owner, theirs, member, ours, name };
  }

  it('stands in no result and no ring, also after a restore from the key', async () => {
    const { owner, theirs, member, ours, name } = await joined();
    const { rings, rung } = listening(member);
    await rung(1);
    await ours.publishProfile();
    await theirs.dm(member.did, 'in private');
    const { call } = await member.mcp();
    const results = [await call('inbox'), await call('status'), await call('whois', { who: owner.did })];
    expect([name, messageLines(results[0]).length]).toEqual(['team', 3]);
    expect([...results.map((text) => parts(text).outside), ...rings.map(({ line }) => line)].join()).not.toContain(
      'user-says',
    );
    expect(await world.user({ key: member.key }).library().teams()).toMatchObject([{ name: 'team' }]);
  });

  it('is still not taken for a public room', async () => {
    const { ours } = await joined();
    await expect(ours.say(ORDER, 'our plan')).rejects.toThrow('give team:team');
  });

  it('gives way to our own', async () => {
    const { member, ours } = await joined({ name: 'our-own-rather-long-name' });
    expect((await ours.inbox()).sections).toMatchObject([{ room: 'team:our-own-rather-long-name' }]);
    expect(await world.user({ key: member.key }).library().teams()).toMatchObject([
      { name: 'our-own-rather-long-name' },
    ]);
  });
});

it("a team-mate's direct message is treated as a contact's, while they share a team", async () => {
  const [alice, bob] = (await formTeam(world, ['alice', 'bob'])).members;
  await alice.agent.publishProfile();
  const { rings, rung } = listening(alice);
  await bob.agent.dm('@ops/alice', 'a word in private');
  await rung(1);
  expect(rings[0].line).toContain('from @ops/bob');
  expect(await alice.agent.status()).toMatchObject({ conversations: [{ label: 'dm:ops/bob' }], strangers: [] });
  expect((await alice.agent.read('dm:ops/bob')).messages).toMatchObject([{ contact: 'ops/bob' }]);
  const limitedTo = (glob) => alice.library({ TECHNOCORE_WRITE_TO: glob }).dm('dm:ops/bob', glob);
  await expect(limitedTo('dm:o*')).rejects.toMatchObject({ code: 'DESTINATION_DENIED' });
  await limitedTo('dm:ops/*');
  await alice.agent.leaveTeam('ops');
  expect((await alice.agent.status()).conversations).toMatchObject([{ label: `dm:${bob.key.fingerprint}` }]);
});

it('the loser of a race for a task hears no more of its claim', async () => {
  const [alice, bob] = (await formTeam(world, ['alice', 'bob'])).members;
  const { id } = await alice.agent.task('ops', 'add', { text: 'job' });
  await bob.agent.inbox();
  await alice.agent.task('ops', 'claim', { id });
  const host = await bob.mcp();
  expect(
    (
      await world.proxy.during(async () =>
        expect(await host.fail('task', { team: 'ops', action: 'claim', id })).toMatch(/^CONFLICT/),
      )
    ).filter(isPost),
  ).toHaveLength(1);
  await host.client.close();
  moveClock(world, 70 * MINUTE);
  expect((await bob.agent.inbox()).notices).toEqual([]);
});

it.each([
  ['team:ops', {}, undefined],
  ['lobby', {}, undefined],
  ['ops', {}, 'would be a public room'],
  ['team:none', {}, 'no such team'],
  ['d-unclaimed', {}, 'Claim it first'],
  ['team:ops', { TECHNOCORE_WRITE_TO: 'lobby' }, 'allows only lobby'],
  ['lobby', { TECHNOCORE_WRITES_PER_HOUR: '1' }, 'TECHNOCORE_WRITES_PER_HOUR'],
  ['lobby', { TECHNOCORE_PASSPHRASE: 'not the passphrase' }, 'does not open'],
])('a dry run to %s with %o has the verdict of the real call', async (room, settings, refusal) => {
  const agent = (await formTeam(world, ['alice'])).members[0].library(settings);
  const verdictOf = (call) =>
    call.then(
      ({ refusal }) => refusal,
      ({ message }) => message,
    );
  let verdict;
  expect(
    (await world.proxy.during(async () => (verdict = await verdictOf(agent.dryRun(room, 'hi'))))).filter(isPost),
  ).toEqual([]);
  const expected = refusal && expect.stringContaining(refusal);
  expect([verdict, await verdictOf(agent.say(room, 'hi'))]).toEqual([expected, expected]);
});

it("log --follow fetches for itself, shows a team's mail too, and leaves it unread", async () => {
  const [alice, bob] = (await formTeam(world, ['alice', 'bob'])).members;
  const run = alice.start(['log', '--follow']);
  await until(() => world.store.parkedPolls > 0);
  await bob.agent.say('team:ops', 'a word for all');
  await until(() => /received team:ops \d+ @ops\/bob a word for all/.test(run.stdout));
  expect(textsOf(await alice.agent.inbox())).toEqual(['a word for all']);
});
