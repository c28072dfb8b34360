import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { everythingStoredBy, isPost, messageLines, parts, range, useWorld } from './support/index.js';
import { DAY, MINUTE, moveClock } from './support/peers.js';
import { fieldIn } from './support/project.js';
import { lifeIn } from './support/team-life.js';
import { copyHome, formTeam, PAIR, TRIO } from './support/teams.js';

const world = useWorld();
const { visit, admit } = lifeIn(world);
const PLAN = { namespace: 'team:ops', key: 'plan' };
const write = ({ agent }, text, conditions) => agent.writeNote('team:ops', 'plan', text, conditions);
const eventsIn = ({ messages }) => messages.map(({ event }) => event).filter((event) => event?.startsWith('document'));

async function documentsOf({ agent }) {
  const keys = (await agent.listNotes('team:ops')).keys.map((key) => key.reveal());
  const texts = await Promise.all(keys.map(async (key) => (await agent.readNote('team:ops', key)).value.reveal()));
  return Object.fromEntries(keys.map((key, at) => [key, texts[at]]));
}

it('is private and exact, reaches the inbox as one line, and is changed by its version', async () => {
  const [alice, bob] = (await formTeam(world, PAIR)).members;
  const [a, b] = [await alice.mcp(), await bob.mcp()];
  const value = '# The scheme\r\n1. parse\n';
  const written = await a.call('note_write', { ...PLAN, value, if_absent: true });
  expect(written).toMatch(/^private: /m);
  expect(messageLines(await b.call('inbox'))).toEqual([
    expect.stringMatching(/^\d+ @ops\/alice \[document written\] plan$/),
  ]);
  const read = await b.call('note_read', { namespace: 'team:ops/plan' });
  const version = fieldIn('version', read);
  expect([JSON.parse(parts(read).inside[0]), version]).toEqual([value, fieldIn('version', written)]);
  await b.call('note_write', { ...PLAN, value: 'second', if_matches: version });
  for (const condition of [{ if_matches: version }, { if_matches: value }, { if_absent: true }])
    expect(parts(await a.fail('note_write', { ...PLAN, value: 'stale', ...condition })).inside).toEqual(['second']);
  await a.call('note_write', { ...PLAN, value: 'third', if_matches: 'second' });
  expect(await b.fail('say', { room: 'lobby', text: 'hello' })).toMatch(/^AWAITS_APPROVAL/);
  expect(await a.fail('note_write', { ...PLAN, namespace: 'ops', value })).toContain('namespace as team:ops');
  expect(world.proxy.requests.map(({ path, body }) => path + body).join() + everythingStoredBy(bob)).not.toMatch(
    /The scheme|\/plan/,
  );
});

it('holds 64 KiB, and lands once when its call is repeated', async () => {
  const [alice, bob] = (await formTeam(world, PAIR)).members;
  const text = randomBytes(32 * 1024)
    .toString('hex')
    .replace(/.(.{7})/g, ' $1');
  await expect(write(alice, `${text}x`)).rejects.toMatchObject({ code: 'TEXT_TOO_LONG' });
  for (const _ of [1, 2]) await write(alice, text);
  expect([eventsIn(await visit(bob)), await documentsOf(bob)]).toEqual([['document written'], { plan: text }]);
});

it('keeps both of two edits that cross, and tells both authors', async () => {
  const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
  const { version } = await write(alice, 'first');
  world.proxy.script(isPost, async () => void (await write(alice, 'by alice', { ifMatches: version })));
  const outcome = await write(bob, 'by bob', { ifMatches: version }).catch((error) => error);
  const documents = await documentsOf(carol);
  expect([Object.keys(documents), Object.values(documents).sort()]).toEqual([
    ['plan', 'plan-conflict'],
    ['by alice', 'by bob'],
  ]);
  expect(outcome.code).toBe(documents.plan === 'by bob' ? undefined : 'CONFLICT');
  for (const author of [alice, bob])
    expect([eventsIn(await visit(author)), await documentsOf(author)]).toEqual([
      expect.arrayContaining(['document edits crossed']),
      documents,
    ]);
  await write(carol, 'merged');
  expect(await documentsOf(bob)).toEqual({ ...documents, plan: 'merged' });
  await expect(bob.agent.writeNote('team:ops', 'plan-conflict', 'x')).rejects.toMatchObject({
    code: 'INVALID_ARGUMENT',
  });
});

it('keeps an edit that waited as a draft from undoing one that it never saw', async () => {
  const [alice, bob] = (await formTeam(world, PAIR)).members;
  await write(alice, 'first');
  await visit(bob);
  await write(alice, 'by alice');
  world.store.reset();
  moveClock(world, MINUTE);
  await expect(write(bob, 'by bob')).rejects.toMatchObject({ code: 'AWAITS_APPROVAL' });
  expect((await visit(alice, bob, alice, bob)).notices).not.toContain('not sent');
  for (const member of [alice, bob])
    expect(await documentsOf(member)).toEqual({ plan: 'by alice', 'plan-conflict': 'by bob' });
  expect((await bob.agent.drafts()).drafts).toEqual([]);
});

describe('edits that wait as drafts', () => {
  async function inDoubt() {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    await write(bob, 'first');
    await visit(alice);
    world.store.reset();
    moveClock(world, MINUTE);
    const draft = (...args) => expect(write(bob, ...args)).rejects.toMatchObject({ code: 'AWAITS_APPROVAL' });
    return { alice, bob, draft };
  }

  it.each([
    [['second', 'third'], undefined, { plan: 'third' }],
    [['second', 'first'], undefined, { plan: 'first' }],
    [['second', 'third'], { ifMatches: 'first' }, { plan: 'second', 'plan-conflict': 'third' }],
  ])('%j with the condition %j come to %j', async (texts, conditions, documents) => {
    const { alice, bob, draft } = await inDoubt();
    for (const text of texts) await draft(text, conditions);
    expect((await visit(alice, bob, bob, alice)).notices).not.toContain('not sent');
    expect(await documentsOf(alice)).toEqual(documents);
  });

  it('go before a later edit', async () => {
    const { alice, bob, draft } = await inDoubt();
    await draft('old');
    await visit(alice);
    await write(bob, 'corrected');
    expect(await documentsOf(alice)).toEqual({ plan: 'corrected' });
  });

  it('change nothing when a backup sends them again', async () => {
    const { alice, bob, draft } = await inDoubt();
    for (const text of ['second', 'third']) await draft(text);
    const backup = await copyHome(world, bob);
    await visit(alice, bob, bob, alice);
    await write(alice, 'fourth');
    await visit(backup, alice, backup, backup, alice);
    expect([await documentsOf(alice), (await backup.agent.drafts()).drafts]).toEqual([{ plan: 'fourth' }, []]);
  });
});

it('is taken once with if_absent, also by one identity with one value, unless the reply was lost', async () => {
  const [alice] = (await formTeam(world, ['alice'])).members;
  const stop = new AbortController();
  world.proxy.script(isPost, (_, forward) => forward().then(() => stop.abort() ?? 'drop'));
  await expect(write(alice, 'mine', { ifAbsent: true, signal: stop.signal })).rejects.toThrow();
  await write(alice, 'mine', { ifAbsent: true });
  moveClock(world, 2 * DAY);
  await alice.agent.inbox();
  await expect(write(alice, 'mine', { ifAbsent: true })).rejects.toMatchObject({ code: 'CONFLICT' });
});

it('is given to a newcomer months later, without its earlier versions, and then nothing more is posted', async () => {
  const team = await formTeam(world, PAIR);
  const [alice, bob] = team.members;
  const last = range(1, 1500)
    .map((n) => (n * 7919 * n) % 99_991)
    .join('\n');
  for (const text of ['old', 'older', last]) await write(alice, text);
  for (const _ of range(1, 5)) {
    await visit(bob, alice);
    moveClock(world, 20 * DAY);
  }
  await visit(alice, bob, alice);
  const carol = await admit(alice, 'carol');
  await visit(alice, carol, bob, alice, carol);
  expect(await documentsOf(carol)).toEqual({ plan: last });
  expect((await team.heardBy(carol)).texts).not.toContain('older');
  expect((await world.proxy.during(() => visit(alice, bob, carol, alice))).filter(isPost)).toEqual([]);
});

it.each([
  ['was lost with the room', false],
  ['waited as a draft', true],
])('keeps the text of an edit that %s while many more were made, and tells its author', async (_, isDraft) => {
  const [alice, bob] = (await formTeam(world, PAIR)).members;
  await write(alice, 'first');
  await visit(bob, alice);
  if (isDraft) world.store.reset();
  expect(await write(bob, 'by bob').catch(({ code }) => code)).toEqual(
    isDraft ? 'AWAITS_APPROVAL' : expect.any(Object),
  );
  if (!isDraft) world.store.reset();
  for (const count of range(1, 35)) await write(alice, `edit ${count}`);
  const { messages } = await visit(bob, alice, bob, alice, bob, alice);
  const own = messages.find(({ event, contact }) => event === 'document edits crossed' && contact === 'me');
  expect(own.text.reveal()).toBe('plan has changed since; if it lacks this edit, save writes the text');
  const output = `${bob.base}/lost.txt`;
  await bob.cli(['save', 'team:ops', `${own.seq}`, '--output', output]);
  expect(readFileSync(output, 'utf8')).toBe('by bob');
});
