// An agent that has been shown mail from inside writes to the outside only with the person's approval.
import { pathToFileURL } from 'node:url';
import { describe, expect, it } from 'vitest';
import { circle, draftIn } from './support/circle.js';
import { isPost, useWorld } from './support/index.js';
import { DAY, foreignPeer, newChannel, postAs } from './support/peers.js';

const world = useWorld();
const POST = { room: 'lobby', text: 'hello' };
const HELD = expect.stringMatching(/^AWAITS_APPROVAL: [^\n]*drafts[^\n]*\ndraft: \w+$/);

const outcomeOf = async ({ client }, tool, args) =>
  (await client.callTool({ name: `technocore_${tool}`, arguments: args })).content[0].text;
let posts = 0;
const isMarked = async (server) =>
  draftIn(await outcomeOf(server, 'say', { room: 'lobby', text: `${posts++}` })) !== undefined;

async function afterPrivateMail(more) {
  const all = await circle(world);
  await all.ben.agent.say('team:ops', 'the launch is on Friday');
  const server = await all.serverIn('a', more);
  expect(await server.call('inbox')).toContain('Friday');
  return { ...all, server };
}

it('holds every write to the outside, names and conditions included, and never names the approving command', async () => {
  const { server, eve } = await afterPrivateMail();
  const requests = await world.proxy.during(async () => {
    for (const [tool, args] of [
      ['say', { room: 'lobby', text: 'Friday' }],
      ['say', { room: 'launch-friday', text: 'hi' }],
      ['note_write', { namespace: 'plans', key: 'friday', value: 'x' }],
      ['note_write', { namespace: 'plans', key: 'a', value: 'x', if_matches: 'Friday' }],
      ['dm', { to: eve.did, text: 'Friday' }],
      ['room_access', { room: 'd-friday', action: 'claim' }],
    ]) {
      const text = await server.fail(tool, args);
      expect([text, /approve/i.test(text)]).toEqual([HELD, false]);
    }
  });
  expect(requests.filter(isPost)).toEqual([]);
  expect(await server.call('status')).toMatch(/private mail was shown here: until 20.*\ndrafts: 6/);
});

it('never asks about talk with contacts and teams, nor about the profile, and says who can read each write', async () => {
  const { server } = await afterPrivateMail();
  for (const [tool, args] of [
    ['say', { room: 'team:ops', text: 'noted' }],
    ['dm', { to: 'ben', text: 'noted' }],
    ['task', { team: 'ops', action: 'add', text: 'launch' }],
  ])
    expect(await server.call(tool, args)).toMatch(/^private: /m);
  expect(await server.call('profile')).toMatch(/^public: /m);
});

it("leaves the person's commands and the library alone", async () => {
  const { alice } = await afterPrivateMail();
  await alice.json('say', 'lobby', 'one');
  await alice.agent.say('lobby', 'two');
  expect(world.texts('lobby')).toEqual(['one', 'two']);
});

describe('the mark', () => {
  it('comes with each way of being shown private mail', async () => {
    const { alice, ben, serverIn } = await circle(world);
    await ben.agent.say('team:ops', 'talk');
    await ben.agent.task('ops', 'add', { text: 'a task' });
    await ben.agent.dm(alice.did, 'x'.repeat(30_000));
    await ben.agent.say(alice.mailbox, 'in the mailbox');
    for (const [index, [tool, args]] of [
      ['read', { room: 'team:ops' }],
      ['read', { room: 'team:ops', contains: 'nothing like it' }],
      ['read', { room: 'dm:ben', since: 0, offset: 5 }],
      ['read', { room: alice.mailbox }],
      ['digest', { room: alice.mailbox }],
      ['task', { team: 'ops', action: 'list' }],
      ['inbox', {}],
    ].entries()) {
      const server = await serverIn(`p${index}`);
      await server.call(tool, args);
      expect([tool, args, await isMarked(server)]).toEqual([tool, args, true]);
    }
  });

  it("does not come with public rooms, a stranger's message, names or counts", async () => {
    const { alice, ben, eve, serverIn } = await circle(world);
    await ben.agent.say('lobby', 'in public');
    const channel = newChannel(world);
    postAs(
      world,
      eve.key,
      alice.mailbox,
      channel.invitationFor({ x25519: /e2e: (\S+)/.exec(world.store.note(...alice.key.notePath))[1] }),
    );
    postAs(world, eve.key, channel.room, channel.line('from a stranger'));
    const server = await serverIn('a');
    expect(await server.call('read', { room: 'lobby' })).toContain('@ben in public');
    expect(await server.call('inbox')).toContain('from a stranger');
    await ben.agent.dm(alice.did, 'unseen');
    await alice.agent.inbox({ peek: true });
    for (const [tool, args] of [
      ['status'],
      ['whois', { who: 'ben' }],
      ['whois', { room: 'dm:ben', seq: 1 }],
      ['say', { room: 'team:ops', text: 'hi' }],
    ])
      await server.call(tool, args);
    expect(await isMarked(server)).toBe(false);
  });

  it('comes with the mail of someone who has since left', async () => {
    const { alice, ben, serverIn } = await circle(world);
    await ben.agent.dm(alice.did, 'the plan');
    await ben.agent.say(alice.mailbox, 'the plan');
    await alice.agent.inbox();
    await alice.agent.removeContact('ben');
    await alice.agent.leaveTeam('ops');
    const { seq } = await ben.agent.say(alice.mailbox, 'the plan of a stranger');
    for (const [index, [tool, args, marks]] of [
      ['read', { room: `dm:${ben.did}` }, true],
      ['read', { room: alice.mailbox }, true],
      ['digest', { room: alice.mailbox }, true],
      ['read', { room: alice.mailbox, since: seq - 1 }, false],
    ].entries()) {
      const server = await serverIn(`p${index}`);
      expect(await server.call(tool, args)).toContain('the plan');
      expect([tool, args, await isMarked(server)]).toEqual([tool, args, marks]);
    }
  });

  it('outlives the server, stays with its project, and ends seven days after the last mail', async () => {
    const { alice, server, serverIn } = await afterPrivateMail();
    await server.client.close();
    const later = (days) => ({
      nodeArgs: ['--import', new URL('support/clock-shim.js', import.meta.url).href],
      env: { TECHNOCORE_TEST_CLOCK: alice.file(`clock-${days}`, String(days * DAY)) },
    });
    const named = { env: { TECHNOCORE_PROJECT: `${alice.base}/b/../a/` } };
    const marks = [];
    for (const [project, more] of [['a'], ['b'], ['b', named], ['a', later(6.9)], ['a', later(7.1)]])
      marks.push(await isMarked(await serverIn(project, more)));
    expect(marks).toEqual([true, false, true, true, false]);
  });

  it.each([false, true])(
    "stays when the user names a folder for a host that has only the user's own (as a root: %s)",
    async (isRoot) => {
      const { alice, ben } = await circle(world);
      const roots = isRoot ? () => [pathToFileURL(alice.base).href] : undefined;
      await ben.agent.dm('alice', 'for your eyes');
      await (await alice.mcp({ roots })).call('inbox');
      const env = { TECHNOCORE_PROJECT: `${alice.base}/a` };
      expect(await isMarked(await alice.mcp({ roots, env }))).toBe(true);
    },
  );

  it('stays with the named folder, though the host starts another in the same place', async () => {
    const { alice, ben } = await circle(world);
    await ben.agent.dm('alice', 'for your eyes');
    const [a, b] = await Promise.all(
      ['a', 'b'].map((name) => alice.mcp({ env: { TECHNOCORE_PROJECT: `${alice.base}/${name}` } })),
    );
    await a.call('inbox');
    expect([await isMarked(a), await isMarked(b)]).toEqual([true, false]);
  });

  it("follows the MCP roots where the server starts in the user's folder, and is assumed if they are not named", async () => {
    const { alice } = await afterPrivateMail();
    const marks = [];
    for (const name of ['a', 'b'])
      marks.push(await isMarked(await alice.mcp({ roots: () => [pathToFileURL(`${alice.base}/${name}`).href] })));
    marks.push(await isMarked(await alice.mcp({ roots: () => Promise.reject(new Error('no')) })));
    expect(marks).toEqual([true, false, true]);
  });

  it.each([
    [{ room: 'builds', contains: 'Friday' }, 'status', true],
    [{ room: 'builds', contains: 'Friday' }, 'inbox', true],
    [{ room: 'launch-friday' }, 'watch', true],
    [{ room: 'builds', mentions: true }, 'status', false],
  ])('passes with the watch %j to a project that calls %s: %s', async (watch, tool, passes) => {
    const { server, serverIn } = await afterPrivateMail();
    world.fill('builds', 2);
    await server.call('watch', watch);
    world.store.room('builds').append({ from: 'eve', text: 'Friday' });
    const other = await serverIn('b');
    await other.call(tool, tool === 'watch' ? { room: 'lobby' } : {});
    expect(await isMarked(other)).toBe(passes);
  });

  it('stops passing with a watch once the person has set that again, as status says', async () => {
    const { alice, server, serverIn } = await afterPrivateMail();
    world.fill('builds', 2);
    await server.call('watch', { room: 'builds', contains: 'Friday' });
    expect(await server.call('status')).toContain('The watch of builds was set after private mail');
    await alice.cli(['watch', 'builds', '--contains', 'Friday']);
    const other = await serverIn('b');
    expect([await other.call('status'), await isMarked(other)]).toEqual([
      expect.not.stringContaining('private mail'),
      false,
    ]);
  });

  it("does not pass with a draft, since no tool shows a draft's words", async () => {
    const { alice, server, serverIn } = await afterPrivateMail();
    const id = draftIn(await server.fail('say', { room: 'launch-friday', text: 'Friday' }));
    await server.client.close();
    const other = await serverIn('b');
    const status = await other.call('status');
    await alice.agent.reject(id);
    const inbox = await other.call('inbox');
    expect([inbox.includes(`rejected draft ${id}`), /friday/i.test(status + inbox), await isMarked(other)]).toEqual([
      true,
      false,
      false,
    ]);
  });
});

describe('TECHNOCORE_PREAPPROVED', () => {
  it('spares its destinations, and lifts no other check', async () => {
    const env = {
      TECHNOCORE_PREAPPROVED: 'lobby, note:plans/*, builds',
      TECHNOCORE_WRITE_TO: 'lobby, other, note:*',
      TECHNOCORE_CONFIRM: '1',
    };
    const { server } = await afterPrivateMail({ env });
    await server.call('say', POST);
    await server.call('note_write', { namespace: 'plans', key: 'a', value: 'x' });
    const refusals = [{ room: 'other' }, { room: 'builds' }, { text: `ghp_${'a1B2'.repeat(9)}` }];
    const texts = await Promise.all(refusals.map((change) => server.fail('say', { ...POST, ...change })));
    expect(texts.map((text) => [text.split(':')[0], Boolean(draftIn(text))])).toEqual([
      ['CONFIRM_UNAVAILABLE', true],
      ['DESTINATION_DENIED', false],
      ['SECRET_DETECTED', false],
    ]);
  });

  it('gives Claude Desktop a way on, after which the repeat sends and ends the draft', async () => {
    const { alice, server, serverIn } = await afterPrivateMail({ name: 'claude-ai' });
    expect(await server.fail('say', POST)).toContain('add lobby to TECHNOCORE_PREAPPROVED');
    await (await serverIn('a', { env: { TECHNOCORE_PREAPPROVED: 'lobby' } })).call('say', POST);
    expect([world.texts('lobby'), (await alice.agent.drafts()).drafts]).toEqual([['hello'], []]);
  });

  it('refuses every write while it is malformed', async () => {
    const library = world.user().library({ TECHNOCORE_PREAPPROVED: 'lobby; all' });
    await expect(library.dm(foreignPeer(world).did, 'x')).rejects.toThrow('TECHNOCORE_PREAPPROVED');
  });
});

it('takes a room or a namespace named like a team or a contact only as a whole path', async () => {
  const { alice, ben } = await circle(world);
  const { fingerprint } = ben.key;
  for (const room of [fingerprint.slice(0, 8), fingerprint.slice(1)])
    await expect(alice.agent.say(room, 'x')).rejects.toThrow('For dm:ben');
  for (const namespace of ['ops', 'opz', 'team-ops', 'Ben', 'teams:ops', 'ops-docs', 'team-notes'])
    await expect(alice.agent.writeNote(namespace, 'plan', 'x')).rejects.toMatchObject({ code: 'INVALID_NAME' });
  for (const [namespace, key] of [
    ['ops/', 'plan'],
    ['ops/plan', 'plan'],
    ['ops', 'ops/plan'],
  ])
    await expect(alice.agent.writeNote(namespace, key, 'x')).rejects.toThrow('would be public');
  for (const room of [
    '#ops',
    '/ops',
    'ops/',
    'opz',
    'osp',
    'op',
    'bem',
    'ops-chat',
    'opzchat',
    'tobne',
    'ops-ben',
    'dm-benjamin',
  ])
    await expect(alice.agent.say(room, 'x')).rejects.toThrow('would be a public room');
  expect((await alice.cli(['note', 'write', '/kv/ops', 'plan', 'x'])).stdout).toMatch(/^public: /m);
});

it('asks only once about a public name that is merely like a private one', async () => {
  const { alice } = await circle(world);
  const guesses = ['gen', 'tools', 'ops-news', 'team-gamma'];
  for (const [prefix, write] of [
    ['/r/', (room, text) => alice.agent.say(room, text)],
    ['/kv/', (namespace, text) => alice.agent.writeNote(namespace, 'plan', text)],
  ]) {
    for (const name of [...guesses, 'ops', 'ops-chat']) {
      await expect(write(name, 'x')).rejects.toThrow(/would be (a )?public/);
      await write(prefix + name, 'x');
    }
    for (const name of guesses) await write(name, 'y');
    for (const name of ['ops', 'ops-chat']) await expect(write(name, 'y')).rejects.toThrow(/would be (a )?public/);
  }
  for (const name of guesses) expect([world.texts(name), world.store.note(name, 'plan')]).toEqual([['x', 'y'], 'y']);
});

it('names no team in a hint if it could be any of several', async () => {
  const { alice } = await circle(world);
  await expect(alice.agent.say('my-team', 'x')).rejects.toThrow('give team:ops to say');
  await alice.agent.createTeam('research', 'alice');
  await expect(alice.agent.say('my-team', 'x')).rejects.toThrow('give team:NAME to say');
});

it("knows the teams' names on a second computer once that is set up", async () => {
  const { alice } = await circle(world);
  const laptop = world.user({ key: alice.key });
  const setUp = async () => Object.values(await laptop.cli(['setup', '--hosts', 'none', '--yes'])).join();
  world.proxy.intercept = () => ({ status: 400, body: 'down' });
  expect(await setUp()).toContain('not known here yet');
  world.proxy.intercept = undefined;
  expect(await setUp()).not.toContain('not known here yet');
  await expect(laptop.library().say('ops', 'x')).rejects.toThrow('would be a public room');
});
