import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { circle, draftIn } from './support/circle.js';
import { ERAS, filesUnder, isPost, PASSPHRASE, range, until, useWorld } from './support/index.js';
import { acquainted, listening, quietSpell, stored } from './support/listening.js';
import { textOfParts } from './support/long-text.js';
import { DAY, foreignPeer, HOUR, moveClock, textsOf } from './support/peers.js';
import { formTeam, PAIR } from './support/teams.js';
import { atTerminal } from './support/terminal.js';

const world = useWorld();
const CONFIRM = { env: { TECHNOCORE_CONFIRM: '1' } };
const POST = { room: 'lobby', text: 'a held text' };
const YES = { action: 'accept', content: { approve: true } };
const TOKEN = `ghp_${'a1B2'.repeat(9)}`;

const draftOf = (writing) =>
  writing.then(
    () => Promise.reject(new Error('it was sent')),
    ({ draft }) => draft,
  );
const waiting = async (library) => (await library.drafts()).drafts.map(({ id }) => id);

async function withDraft(write = (library) => library.say(POST.room, POST.text)) {
  const user = world.user(CONFIRM);
  const library = user.library();
  return { user, library, id: await draftOf(write(library)) };
}

it('is saved encrypted, shown exactly, sent once, and reported in the inbox', async () => {
  const user = world.user(CONFIRM);
  const [server, peer] = [await user.mcp(), foreignPeer(world)];
  const message = { to: peer.did, text: 'a held\ntext\u202e' };
  const id = draftIn(await server.fail('dm', message));
  expect(draftIn(await server.fail('dm', message))).toBe(id);
  expect(filesUnder(user.home).filter((path) => readFileSync(path, 'latin1').includes('a held'))).toEqual([]);
  const { stdout } = await user.cli(['drafts']);
  for (const part of [id, peer.did, 'why: TECHNOCORE_CONFIRM is on', 'text: "a held\\ntext\\u202e"'])
    expect(stdout).toContain(part);

  expect([(await user.cli(['approve', id])).code, peer.received()]).toEqual([1, []]);
  expect((await user.cli(['approve', id, '--yes'])).stdout).toMatch(/^sent draft .*private: /s);
  expect((await user.cli(['approve', id, '--yes'])).stderr).toContain('ALREADY_POSTED');
  expect(peer.received()).toEqual([message.text]);
  expect(
    [await server.call('inbox'), await server.call('inbox')].map((text) => text.includes(`Draft ${id} was sent`)),
  ).toEqual([true, false]);
});

it.runIf(process.platform === 'linux')('is shown at a terminal before the question, and stays after a no', async () => {
  const { user, id } = await withDraft();
  expect((await atTerminal(user, ['approve', id], [['Send this?', 'n']])).text).toContain(
    'Post to room lobby:\n\na held text',
  );
  expect(world.texts('lobby')).toEqual([]);
  await atTerminal(user, ['approve', id], [['Send this?', 'y']]);
  expect(world.texts('lobby')).toEqual([POST.text]);
});

it.each(['approve', 'reject'])('tells an agent that repeats it after %s what became of it, once', async (decide) => {
  const { library, id } = await withDraft();
  await library[decide](id);
  await expect(library.say(POST.room, POST.text)).rejects.toMatchObject({
    code: decide === 'approve' ? 'ALREADY_POSTED' : 'DECLINED',
  });
  expect(await draftOf(library.say(POST.room, POST.text))).toMatch(new RegExp(`^(?!${id})d`));
  expect(world.texts('lobby')).toEqual(decide === 'approve' ? [POST.text] : []);
});

it('goes to the reader and with the file that it was made for, whatever has changed since', async () => {
  const { alice, bob } = await acquainted(world);
  const library = alice.library(CONFIRM.env);
  const id = await draftOf(library.dm('bob', 'see the file', { attach: alice.file('a.txt', 'before') }));
  const other = foreignPeer(world);
  alice.file('a.txt', 'afterwards');
  await library.removeContact('bob');
  await library.addContact(other.did, 'bob');
  await library.approve(id);
  const [message] = (await bob.agent.inbox()).sections.flatMap(({ messages }) => messages);
  expect([message.file.size, other.received()]).toEqual([6, []]);
});

it('passes the gate as it is at the approval, and stays if that refuses', async () => {
  const { user, library, id } = await withDraft();
  for (const [code, settings] of [
    ['WRITE_DISABLED', { TECHNOCORE_ALLOW_WRITE: '0' }],
    ['DESTINATION_DENIED', { TECHNOCORE_WRITE_TO: 'other' }],
    ['WRITE_BUDGET_SPENT', { TECHNOCORE_WRITES_PER_HOUR: '0' }],
  ])
    await expect(user.library(settings).approve(id)).rejects.toMatchObject({ code });
  expect([await waiting(library), world.texts('lobby')]).toEqual([[id], []]);
});

it("keeps a note's condition, and ends if that no longer holds", async () => {
  const { library, id } = await withDraft((library) => library.writeNote('plans', 'a', 'ours', { ifAbsent: true }));
  world.store.setNote('plans', 'a', 'theirs');
  await expect(library.approve(id)).rejects.toMatchObject({ code: 'CONFLICT' });
  expect([world.store.note('plans', 'a'), (await library.inbox()).notices.join()]).toEqual([
    'theirs',
    expect.stringContaining('(CONFLICT)'),
  ]);
});

it('expires after seven days, and the 101st is refused', async () => {
  const { library, id } = await withDraft();
  moveClock(world, DAY);
  for (const count of range(2, 100)) await draftOf(library.say('lobby', `${count}`));
  await expect(library.say('lobby', '101')).rejects.toThrow('100 drafts wait already');
  moveClock(world, 6 * DAY + HOUR);
  expect([(await library.inbox()).notices[0], (await waiting(library)).length]).toEqual([
    expect.stringContaining(`${id} expired`),
    99,
  ]);
  await expect(library.approve(id)).rejects.toThrow('expired');
});

it('spares a destination further questions with --always, until drafts --ask', async () => {
  const { user, library, id } = await withDraft();
  await user.json('approve', id, '--yes', '--always');
  await library.say('lobby', 'unasked');
  expect([await draftOf(library.say('other', 'x')), (await library.drafts()).preapproved]).toEqual([
    expect.any(String),
    ['lobby'],
  ]);
  await user.json('drafts', '--ask', 'lobby');
  expect([await draftOf(library.say('lobby', 'asked')), world.texts('lobby')]).toEqual([
    expect.any(String),
    [POST.text, 'unasked'],
  ]);
});

it('asks again about a new team with the name of one that was preapproved', async () => {
  const [, bob] = (await formTeam(world, PAIR)).members;
  const asking = bob.library(CONFIRM.env);
  await asking.approve(await draftOf(asking.say('team:ops', 'x')), { always: true });
  await bob.agent.leaveTeam('ops');
  await bob.agent.forget('team:ops');
  await bob.agent.createTeam('ops', 'bob');
  await expect(asking.say('team:ops', 'y')).rejects.toThrow('saved as a draft');
});

describe.each([
  ['post', (library) => library.say('lobby', 'once'), () => world.texts('lobby')],
  ['post with again', (library) => library.say('lobby', 'once', { again: true }), () => world.texts('lobby')],
  [
    'note',
    (library) => library.writeNote('plans', 'a', 'once', { ifAbsent: true }),
    () => [world.store.note('plans', 'a')],
  ],
])('a %s', (_, write, written) => {
  it('lands once when four people approve it together', async () => {
    const { user, id } = await withDraft(write);
    const runs = await Promise.all(range(1, 4).map(() => user.cli(['approve', id, '--yes'])));
    expect([runs.some(({ code }) => code === 0), written(), world.proxy.requests.filter(isPost).length]).toEqual([
      true,
      ['once'],
      1,
    ]);
  });

  it.each([
    [true, 0],
    [false, 0],
    [true, 2 * HOUR],
    [false, 2 * HOUR],
    [true, 2 * DAY],
  ])('lands once when approve is killed (landed: %s) and run again after %i ms', async (landed, laterMs) => {
    world.fill('lobby', 2);
    const { user, library, id } = await withDraft(write);
    let landings = 0;
    const run = user.start(['approve', id, '--yes']);
    world.proxy.script(isPost, async (_, forward) => {
      if (landed) landings += await forward().then(() => 1);
      run.child.kill('SIGKILL');
      return 'stall';
    });
    await run.done;
    moveClock(world, laterMs);
    // The inbox settles what was left open, and forgets the attempt after a day.
    await library.inbox();
    expect((await library.drafts()).drafts).toMatchObject([{ id, isBegun: true }]);
    landings += (await world.proxy.during(() => library.approve(id))).filter(isPost).length;
    expect([landings, written().filter((text) => text === 'once'), await waiting(library)]).toEqual([1, ['once'], []]);
  });
});

it('does not write a note again over a newer value, after its approval was killed', async () => {
  const { user, library, id } = await withDraft((library) => library.writeNote('plans', 'a', 'older'));
  const run = user.start(['approve', id, '--yes']);
  world.proxy.script(isPost, async (_, forward) => {
    await forward();
    run.child.kill('SIGKILL');
    return 'stall';
  });
  await run.done;
  world.store.setNote('plans', 'a', 'newer');
  await expect(library.approve(id)).rejects.toMatchObject({ code: 'OUTCOME_UNKNOWN' });
  await library.reject(id);
  expect([world.store.note('plans', 'a'), await waiting(library)]).toEqual(['newer', []]);
});

describe.each(Object.keys(ERAS))('a %s host that can ask', (era) => {
  it('says why, and lets the person spare the destination further questions', async () => {
    const { alice, ben, serverIn } = await circle(world);
    await ben.agent.dm(alice.did, 'private');
    const questions = [];
    const elicit = (question) =>
      questions.push(question) && { action: 'accept', content: { approve: true, remember: true } };
    const { call } = await serverIn('a', { era, elicit });
    await call('inbox');
    for (const text of ['one', 'two']) await call('say', { room: 'lobby', text });
    expect(questions).toMatchObject([
      { message: expect.stringMatching(/seen private mail.*\nPost to room lobby:\n\none$/) },
    ]);
    expect([world.texts('lobby'), await waiting(alice.agent), await call('inbox')]).toEqual([
      ['one', 'two'],
      [],
      expect.not.stringContaining('Draft'),
    ]);
  });

  it('has saved the draft before it asks, and sends no second copy if that is approved meanwhile', async () => {
    const user = world.user(CONFIRM);
    const library = user.library();
    const elicit = async () => library.approve((await waiting(library))[0]).then(() => YES);
    expect(await (await user.mcp({ era, elicit })).fail('say', POST)).toMatch(/^ALREADY_POSTED/);
    expect(world.texts('lobby')).toEqual([POST.text]);
  });
});

it("goes on when nobody answers within the host's wait, asks only once, and sends on a later yes", async () => {
  const answers = [];
  const elicit = () => new Promise((resolve) => answers.push(resolve));
  const { call, fail } = await world.user(CONFIRM).mcp({ name: 'codex-mcp-client', elicit });
  const held = await fail('say', POST);
  expect([held.split(':')[0], await fail('say', POST), answers.length]).toEqual(['AWAITS_APPROVAL', held, 1]);
  answers[0](YES);
  await until(async () => (await call('inbox')).includes(`Draft ${draftIn(held)} was sent to lobby, as seq 1`));
  expect(world.texts('lobby')).toEqual([POST.text]);
});

it.each(['claude-code', 'codex-mcp-client'])(
  'asks in the terminal of %s only about a text that fits whole',
  async (name) => {
    const questions = [];
    const elicit = ({ message }) => questions.push(message) && YES;
    const { call, fail } = await world.user(CONFIRM).mcp({ name, elicit });
    const text = `${'zxcv '.repeat(20)}${'語'.repeat(40)}end`;
    await call('say', { room: 'lobby', text });
    expect(await fail('say', { room: 'lobby', text: text.repeat(5) })).toMatch(/^AWAITS_APPROVAL/);
    expect(questions.map((question) => question.replaceAll('\n', ''))).toEqual([`Post to room lobby:${text}`]);
    expect(questions[0].split('\n').filter((line) => line.replace(/語/g, '..').length > 74)).toEqual([]);
  },
);

it("stays when someone else's claim stands in its way for now", async () => {
  const { alice, ben } = await circle(world);
  const { id } = await alice.agent.task('ops', 'add', { text: 'a task' });
  const draft = await draftOf(alice.library(CONFIRM.env).task('ops', 'done', { id, text: 'a result' }));
  await ben.agent.task('ops', 'claim', { id });
  await alice.agent.inbox();
  await expect(alice.agent.approve(draft)).rejects.toMatchObject({ code: 'CONFLICT' });
  expect([await waiting(alice.agent), await alice.json('reject', '--all')]).toEqual([[draft], [draft]]);
});

it('holds a doubtful secret to the inside, which no program can wave through, and refuses our own', async () => {
  const { alice, ben } = await circle(world);
  const library = alice.library({ TECHNOCORE_PREAPPROVED: '*' }, { approve: async () => true });
  await expect(library.say('team:ops', `${TOKEN} ${PASSPHRASE}`)).rejects.toSatisfy(
    ({ code, draft }) => code === 'SECRET_DETECTED' && !draft,
  );
  const held = await library.say('team:ops', TOKEN).catch((error) => error);
  expect([held.code, held.message.includes(TOKEN)]).toEqual(['SECRET_DETECTED', false]);
  await library.approve(held.draft);
  expect(textsOf(await ben.agent.inbox())).toEqual([TOKEN]);
});

it('asks about no claim and no renewal under TECHNOCORE_CONFIRM', async () => {
  const { alice, ben } = await circle(world);
  const { id } = await ben.agent.task('ops', 'add', { text: 'a task' });
  const library = alice.library(CONFIRM.env);
  await library.task('ops', 'claim', { id });
  await library.approve(await draftOf(library.task('ops', 'done', { id, text: 'a result' })));
  for (const _ of range(1, 3)) {
    moveClock(world, 4 * DAY);
    await library.inbox();
  }
  expect([
    (await library.checkProfile()).problems,
    await library.say('team:ops', 'x').catch(({ code }) => code),
    (await waiting(library)).length,
  ]).toEqual([[], 'CONFIRM_UNAVAILABLE', 1]);
});

describe('pause', () => {
  it('stops writes and rings in running processes, keeps mail and drafts, and resume lets them go on', async () => {
    const { alice, bob } = await acquainted(world);
    const [server, { rings, rung }] = [await alice.mcp(), listening(alice)];
    const id = await draftOf(alice.library(CONFIRM.env).say('lobby', 'held'));
    await alice.json('pause');
    await bob.agent.dm(alice.did, 'hello');
    const refusal = await server.fail('dm', { to: 'bob', text: 'x' });
    expect([refusal, await server.call('status')]).toEqual(
      Array(2).fill(expect.stringMatching(/^(?!.*resume).*paused/s)),
    );
    await expect(alice.agent.approve(id)).rejects.toThrow('paused');
    await stored(alice, 1);
    await quietSpell();
    expect(rings).toEqual([]);
    await alice.json('resume');
    await Promise.all([rung(1), server.call('dm', { to: 'bob', text: 'x' }), alice.agent.approve(id)]);
    expect(world.texts('lobby')).toEqual(['held']);
  });

  it('stops a long message between its parts', async () => {
    const { alice } = await circle(world);
    world.proxy.script(isPost, async () => void (await alice.library().pause()));
    const requests = await world.proxy.during(() =>
      expect(alice.agent.say('team:ops', textOfParts(8))).rejects.toThrow('paused'),
    );
    expect(requests.filter(isPost)).toHaveLength(1);
  });

  it('lets the profile, kept notes and teams live through weeks', async () => {
    const { alice } = await circle(world);
    await alice.agent.writeNote('plans', 'a', 'kept');
    await alice.agent.keep('plans/a');
    await alice.agent.pause();
    for (const _ of range(1, 4)) {
      moveClock(world, 4.5 * DAY);
      await alice.agent.inbox();
    }
    await alice.agent.resume();
    expect([(await alice.agent.checkProfile()).problems, world.store.note('plans', 'a')]).toEqual([[], 'kept']);
    expect(await alice.agent.say('team:ops', 'back')).toMatchObject({ audience: 'private' });
  });
});
