// A board with assignments, dependencies and review.

import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { isPost, parts, range, until, useWorld } from './support/index.js';
import { DAY, MINUTE, moveClock } from './support/peers.js';
import { fieldIn, projectOf } from './support/project.js';
import { withStore } from './support/store.js';
import { lifeIn } from './support/team-life.js';
import { boardOf, formTeam, PAIR, TRIO } from './support/teams.js';

const world = useWorld();
const { visit, admit, remove } = lifeIn(world);
const act = ({ agent }, action, options) => agent.task('ops', action, options);
const add = async (member, text, options) => (await act(member, 'add', { text, ...options })).id;
const refusalOf = (acting) =>
  acting.then(
    () => 'it went through',
    ({ message }) => message,
  );

/** What is new for this member, with "!" before what rings. */
async function newsOf(member) {
  await member.agent.inbox({ peek: true });
  const alerts = withStore(member, (store) => store.prepare('SELECT alert FROM mail WHERE unread ORDER BY id').all());
  const { messages } = await visit(member);
  return messages.map(
    ({ event = '', text }, at) => `${alerts[at].alert > 1 ? '!' : ''}${event.replace(/ t\w{6}/g, '')} ${text.reveal()}`,
  );
}

it('lets only its assignee claim a task, once those that it waits for are done, and tells whoever can go on', async () => {
  const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
  const first = await add(alice, 'parse', { to: '@ops/bob' });
  const second = await add(alice, 'test', { after: first, to: 'carol' });
  expect([await newsOf(bob), await newsOf(carol)]).toEqual([
    ['!task added, for @me parse', 'task added, for @ops/carol, after test'],
    ['task added, for @ops/bob parse', '!task added, for @me, after test'],
  ]);
  for (const action of ['claim', 'done', 'cancel'])
    expect(await refusalOf(act(carol, action, { id: first }))).toContain('assigned');
  expect(await refusalOf(act(carol, 'claim', { id: second }))).toContain('waits');
  expect(await refusalOf(act(carol, 'claim'))).toContain('No task is ready');
  expect((await act(bob, 'claim')).id).toBe(first);
  expect((await act(bob, 'done', { id: first, text: 'ok' })).ready).toEqual([second]);
  expect(await newsOf(carol)).toEqual(['!task done ok', '!task is ready test']);
  expect(await newsOf(alice)).toEqual(['!task done ok']);
  expect((await act(carol, 'claim')).tasks.map(({ id }) => id)).toEqual([second, first]);
  for (const wrong of [{ to: 'dave' }, { after: 't000000' }, { after: 'the first' }])
    await expect(add(alice, 'x', wrong)).rejects.toMatchObject({ code: 'NOT_FOUND' });
});

it('gives each of those who ask at once for the next task another', async () => {
  const { members } = await formTeam(world, TRIO);
  const ids = [];
  for (const text of ['a', 'b', 'c']) ids.push(await add(members[0], text));
  const claimed = await Promise.all(members.map((member) => act(member, 'claim')));
  expect(claimed.map(({ id }) => id).sort()).toEqual(ids.sort());
});

it('reopens a task for whoever finished it, cancels another, and frees what a removed member had', async () => {
  const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
  const [id, other] = [await add(alice, 'job'), await add(alice, 'other', { to: 'carol' })];
  const last = await add(alice, 'last', { after: `${id}, ${other}`, to: 'carol' });
  await act(bob, 'done', { id, text: 'first try' });
  await visit(bob, carol);
  for (const _ of [1, 2]) await act(alice, 'reopen', { id, text: 'handle tabs' });
  await act(alice, 'cancel', { id: other });
  expect([await newsOf(bob), await newsOf(carol)]).toEqual([
    ['!task reopened handle tabs', 'task cancelled '],
    ['task reopened handle tabs', '!task cancelled '],
  ]);
  expect((await act(bob, 'claim')).tasks[0].reopened.comment.reveal()).toBe('handle tabs');
  await act(bob, 'done', { id, text: 'second try' });
  expect(await boardOf(carol.agent)).toEqual(['last open', 'other cancelled ops/alice', 'job done ops/bob second try']);
  await remove(alice, 'carol');
  expect((await act(bob, 'claim')).id).toBe(last);
});

it('gives nothing back to a removed member who is let in again', async () => {
  const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
  const [held, assigned] = [await add(alice, 'held'), await add(alice, 'assigned', { to: 'carol' })];
  await act(carol, 'claim', { id: held });
  await remove(alice, 'carol');
  await visit(bob, carol);
  await admit(alice, 'carol', carol);
  await visit(alice, carol, bob);
  for (const id of [held, assigned]) expect(await refusalOf(act(bob, 'claim', { id }))).toBe('it went through');
  const later = await add(alice, 'later', { to: 'carol' });
  expect(await refusalOf(act(bob, 'claim', { id: later }))).not.toBe('it went through');
});

it('keeps the file of a result with its task, for a newcomer months later', async () => {
  const [alice, bob] = (await formTeam(world, PAIR)).members;
  const [id, bytes] = [await add(alice, 'job'), randomBytes(9000)];
  await bob.json('task', 'ops', 'done', id, 'see the file', '--attach', bob.file('fix.patch', bytes));
  expect((await visit(alice)).messages).toMatchObject([{ event: `task ${id} done`, file: { size: 9000 } }]);
  moveClock(world, 100 * DAY);
  const carol = await admit(alice, 'carol');
  await visit(alice, carol, bob, alice, carol, bob);
  expect((await world.proxy.during(() => visit(alice, carol, bob))).filter(isPost).length).toBeLessThan(3);
  const c = await projectOf(carol);
  const list = await c.call('task', { team: 'team:ops', action: 'list' });
  expect(fieldIn('members', parts(list).outside)).toBe('@ops/alice (owner), @ops/bob, @ops/carol (you)');
  const path = fieldIn('path', await c.call('save', { room: 'ops', seq: /file: seq (\d+)/.exec(list)[1] }));
  expect(readFileSync(join(c.cwd, path)).equals(bytes)).toBe(true);
});

it('shows the same board to all when an old task is reopened', async () => {
  const [alice] = (await formTeam(world, ['alice'])).members;
  const ids = [];
  for (const n of range(1, 13)) {
    ids.push(await add(alice, `job ${n}`));
    moveClock(world, 1000);
    await act(alice, 'done', { id: ids.at(-1) });
  }
  for (const id of [ids[0], ids[12]]) await act(alice, 'reopen', { id });
  const board = await boardOf(alice.agent);
  expect(board).toEqual(['job 1 open', 'job 13 open', ...range(3, 12).map((n) => `job ${n} done me`)]);
});

describe('a review', () => {
  it('is not undone by the repeat of a done whose reply was lost', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    const id = await add(alice, 'job');
    await act(bob, 'claim');
    const stop = new AbortController();
    world.proxy.script(isPost, (_, forward) => forward().then(() => stop.abort() ?? 'drop'));
    await expect(act(bob, 'done', { id, text: 'first try', signal: stop.signal })).rejects.toThrow();
    await act(alice, 'reopen', { id, text: 'redo' });
    moveClock(world, 5 * MINUTE);
    expect(await refusalOf(act(bob, 'done', { id, text: 'first try' }))).toContain('repeats an earlier call');
    expect([await boardOf(alice.agent), await newsOf(alice)]).toEqual([['job open'], ['!task done first try']]);
    await act(bob, 'done', { id, text: 'first try' });
    expect(await boardOf(alice.agent)).toEqual(['job done ops/bob first try']);
  });

  it('is not undone by a draft from before it', async () => {
    const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
    const id = await add(alice, 'job');
    const server = await bob.mcp({ env: { TECHNOCORE_CONFIRM: '1' } });
    const draft = fieldIn('draft', await server.fail('task', { team: 'ops', action: 'done', id, text: 'old work' }));
    await act(carol, 'done', { id, text: 'mine' });
    await act(alice, 'reopen', { id });
    expect(await refusalOf(bob.agent.approve(draft))).toContain('changed since it was saved');
    expect(await boardOf(alice.agent)).toEqual(['job open']);
  });

  it("names a file from before it as that, and lets a former holder's result reach the team", async () => {
    const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
    const id = await add(alice, 'job');
    await act(bob, 'claim');
    await act(alice, 'release', { id });
    await act(carol, 'done', { id, attach: carol.file('v1.patch', 'x') });
    await act(alice, 'reopen', { id });
    await act(alice, 'claim');
    expect(await refusalOf(act(bob, 'done', { id, text: 'mine' }))).toContain('your result went to team:ops');
    await act(alice, 'done', { id, text: 'no change is needed' });
    expect((await bob.cli(['task', 'ops'])).stdout).toMatch(/file: seq \d+, by @ops\/carol before it was reopened/);
  });

  it('does not announce as ready a task that is held', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    const id = await add(alice, 'first');
    await add(alice, 'second', { after: id });
    await act(bob, 'done', { id });
    const held = (await act(alice, 'claim')).id;
    expect(await refusalOf(act(alice, 'claim'))).toContain(`holds ${held}`);
    await act(alice, 'reopen', { id });
    expect((await act(bob, 'done', { id })).ready).toEqual([]);
  });
});

describe('a claim', () => {
  it('that lapses is told of and shown, and its late result still reaches the team', async () => {
    const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
    const id = await add(alice, 'job');
    await act(bob, 'claim');
    await visit(bob, carol, alice);
    moveClock(world, 61 * MINUTE);
    const lapse = ['!task was claimed, and that lapsed job'];
    expect([await newsOf(alice), await newsOf(carol)]).toEqual([lapse, ['!task is ready job']]);
    expect((await carol.cli(['task', 'ops'])).stdout).toContain('open, claim of @ops/bob lapsed: job');
    await act(carol, 'claim');
    expect(await refusalOf(act(bob, 'done', { id, text: 'my fix', attach: bob.file('a.patch', 'x') }))).toContain(
      'your result went to team:ops',
    );
    expect([await newsOf(bob), await newsOf(bob)]).toEqual([lapse, []]);
    expect(
      (await visit(carol)).messages.map(({ text, file }) => [text.reveal().endsWith('my fix'), file.size]),
    ).toEqual([[true, 1]]);
  });

  it("can be released by the task's author or the owner, and its holder is told", async () => {
    const [alice, bob, carol, dave] = (await formTeam(world, [...TRIO, 'dave'])).members;
    const id = await add(bob, 'job');
    await visit(carol);
    for (const releaser of [alice, bob]) {
      await act(carol, 'claim', { id });
      expect(await refusalOf(act(dave, 'release', { id }))).toContain('holds this task');
      await act(releaser, 'release', { id });
      expect([await newsOf(carol), await boardOf(dave.agent)]).toEqual([
        [expect.stringMatching(/^!task is no longer yours/)],
        ['job open'],
      ]);
    }
  });

  it.each([
    ['a release', (bob, id) => act(bob, 'release', { id })],
    ["its holder's leaving", (bob) => bob.agent.leaveTeam('ops')],
  ])('that ends by %s wakes those who can take the task', async (_, end) => {
    const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
    const id = await add(alice, 'job');
    await act(bob, 'claim');
    await visit(carol);
    await end(bob, id);
    expect((await newsOf(carol)).at(-1)).toBe('!task is ready job');
  });

  it('that is passed on does not wake whoever gave it up before', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    const id = await add(alice, 'job');
    for (const member of [alice, bob]) {
      await act(member, 'claim');
      await act(member, 'release', { id });
    }
    expect(await newsOf(alice)).toEqual([]);
  });

  it('that was given up for the sake of an earlier task is announced when that one ends', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    const first = await add(alice, 'first');
    const id = await add(alice, 'second', { to: 'bob', after: first });
    await act(alice, 'done', { id: first });
    await act(bob, 'claim');
    await act(bob, 'reopen', { id: first, text: 'broken' });
    await act(bob, 'release', { id });
    await visit(bob, alice);
    await act(alice, 'cancel', { id: first });
    expect(await newsOf(bob)).toContain('!task is ready second');
  });

  it("keeps the team's answers for the session that made it", async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    await add(alice, 'job');
    const [worker, other] = [await bob.mcp(), await bob.mcp()];
    await worker.call('task', { team: 'ops', action: 'claim' });
    await alice.agent.say('team:ops', 'mind the tests');
    expect(await other.call('inbox')).not.toContain('mind the tests');
    expect(await worker.call('inbox')).toContain('mind the tests');
  });

  it('belongs to one session, which renews it for as long as it runs', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    const id = await add(alice, 'job');
    const [first, second] = [await bob.mcp(), await bob.mcp()];
    const task = (action) => ({ team: 'ops', action, id });
    expect(await first.call('task', task('claim'))).toContain('while this session runs');
    for (const action of ['claim', 'done', 'release'])
      expect(await second.fail('task', task(action))).toMatch(/another session/i);
    const untilOf = async () => (await act(alice, 'list')).tasks[0].until;
    const before = await untilOf();
    withStore(bob, (store) => store.exec(`UPDATE leases SET aliveAt = aliveAt - ${25 * MINUTE} WHERE kind = 'claim'`));
    await first.call('inbox');
    await until(async () => (await untilOf()) > before);
    await first.client.close();
    await second.call('task', task('claim'));
  });
});

it('rings only the members whom a message addresses', async () => {
  const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
  const texts = [
    '@ops/bob thanks',
    'ask @Carol, or bob@ops.example',
    'add @types/bob',
    '@all and @bob: stop',
    '@dave?',
  ];
  for (const text of texts) await alice.agent.say('team:ops', text);
  const rung = async (member) => (await newsOf(member)).map((line) => line.startsWith('!'));
  expect([await rung(bob), await rung(carol)]).toEqual([
    [true, false, true, true, true],
    [false, true, true, true, true],
  ]);
});

it('tells a newcomer which files will not come, and where the tasks beyond the list are', async () => {
  const [alice] = (await formTeam(world, ['alice'])).members;
  const ids = [];
  for (const count of range(1, 11)) {
    ids.push(await add(alice, `job ${count}`));
    await act(alice, 'done', { id: ids.at(-1), attach: alice.file('a.patch', `patch ${count}`) });
  }
  moveClock(world, 31 * DAY);
  await visit(alice);
  const bob = await admit(alice, 'bob');
  await visit(alice, bob, alice, bob, alice, bob);
  const done = (await bob.agent.read('team:ops')).messages.filter(({ event }) => event.includes('done'));
  expect(done.filter(({ file }) => !file).map(({ event }) => event)).toEqual([
    `task ${ids[0]} done, with a file that has left the board; ask a member for it`,
  ]);
  expect(done).toHaveLength(11);
  expect((await act(bob, 'list', { id: ids[0] })).notices).toEqual([expect.stringContaining('not listed')]);
});
