// Ordinary things that happen to a team on a service that forgets.
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { isPost, range, SERVICE_LIMITS, useWorld } from './support/index.js';
import { DAY, HOUR, MINUTE, moveClock } from './support/peers.js';
import { lifeIn } from './support/team-life.js';
import { boardOf, changesIn, copyHome, formTeam, namesIn, PAIR, saidIn, TRIO, talkOf } from './support/teams.js';

const world = useWorld();
const { remove, visit } = lifeIn(world);
const add = async ({ agent }, text) => (await agent.task('ops', 'add', { text })).id;

describe('after a holiday', () => {
  it('an owner who returns first rolls nothing back', async () => {
    const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
    const id = await add(alice, 'first');
    moveClock(world, MINUTE);
    await bob.agent.task('ops', 'done', { id, text: 'ok' });
    await add(bob, 'second');
    moveClock(world, MINUTE);
    await add(carol, 'third');
    moveClock(world, 9 * DAY);
    expect((await visit(alice)).notices).toContain('lost lines of team:ops');
    for (const _ of range(1, 2)) {
      moveClock(world, DAY);
      await visit(alice);
    }
    await visit(bob, carol, alice, bob, carol);
    for (const { agent } of [alice, carol])
      expect(await boardOf(agent)).toEqual(['second open', 'third open', 'first done ops/bob ok']);
    expect(await boardOf(bob.agent)).toEqual(['second open', 'third open', 'first done me ok']);
  });

  it('the members go on without the owner, and one with writing off reads', async () => {
    const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
    const reader = { agent: carol.library({ TECHNOCORE_ALLOW_WRITE: '0' }) };
    moveClock(world, 6 * DAY);
    await visit(alice);
    moveClock(world, 8 * DAY);
    await bob.agent.approve((await bob.agent.say('team:ops', 'anyone?').catch((error) => error)).draft);
    await bob.agent.say('team:ops', 'going on');
    const requests = await world.proxy.during(async () =>
      expect(saidIn(await visit(reader))).toEqual(['anyone?', 'going on']),
    );
    expect(requests.filter(isPost)).toEqual([]);
    await alice.agent.say('team:ops', 'back');
    expect(saidIn(await visit(reader))).toEqual(['back']);
  });

  it.each(['an old backup', 'the key alone'])('an owner with %s undoes no removal', async (kind) => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    const earlier =
      kind === 'the key alone' ? { agent: world.user({ key: alice.key }).library() } : await copyHome(world, alice);
    await remove(alice, 'carol');
    await visit(bob);
    moveClock(world, 3 * DAY);
    world.store.room(team.room).keepNewest(0);
    await visit(earlier, bob, earlier, bob, earlier);
    await bob.agent.say('team:ops', 'from bob');
    await earlier.agent.say('team:ops', 'from alice');
    for (const { agent } of [earlier, bob])
      expect([await namesIn(agent), await talkOf(agent)]).toEqual([PAIR, ['from bob', 'from alice']]);
    expect((await team.heardBy(carol)).texts).toEqual([]);
  });

  it('someone who was removed while away is told so', async () => {
    const [alice, , carol] = (await formTeam(world, TRIO)).members;
    await remove(alice, 'carol');
    await visit(alice);
    moveClock(world, 9 * DAY);
    expect(changesIn(await visit(carol, alice, carol))).toEqual(['removed @me']);
    await expect(carol.agent.say('team:ops', 'hello?')).rejects.toMatchObject({ code: 'NOT_A_MEMBER' });
  });
});

describe('after a reset', () => {
  it('a member who missed a removal writes nothing for the removed one', async () => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    await remove(alice, 'carol');
    world.store.reset();
    await expect(bob.agent.say('team:ops', 'the plan')).rejects.toThrow('goes by itself');
    expect(saidIn(await visit(alice, bob, alice))).toEqual(['the plan']);
    expect([(await team.heardBy(carol)).texts, (await bob.agent.drafts()).drafts]).toEqual([[], []]);
  });

  it('a claim that was lost still holds against a drafted one', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    const id = await add(alice, 'job');
    await visit(bob);
    await alice.agent.task('ops', 'claim', { id });
    world.store.reset();
    moveClock(world, MINUTE);
    await expect(bob.agent.task('ops', 'claim', { id })).rejects.toMatchObject({ code: 'AWAITS_APPROVAL' });
    expect((await visit(alice, bob, bob)).notices).toMatch(/checked again and not sent/);
    expect([await boardOf(alice.agent), await boardOf(bob.agent)]).toEqual([
      ['job claimed me'],
      ['job claimed ops/alice'],
    ]);
    expect((await bob.agent.drafts()).drafts).toEqual([]);
  });

  it('of two who hold one task, one keeps it, and both are told', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    const id = await add(alice, 'job');
    await visit(bob);
    await alice.agent.task('ops', 'claim', { id });
    world.store.reset();
    moveClock(world, MINUTE);
    await bob.agent.approve((await bob.agent.task('ops', 'claim', { id }).catch((error) => error)).draft);
    expect((await visit(alice, bob, alice, bob)).notices.match(/Two members claimed/g)).toHaveLength(2);
    expect(['job claimed me,job claimed ops/alice', 'job claimed ops/bob,job claimed me']).toContain(
      `${await boardOf(alice.agent)},${await boardOf(bob.agent)}`,
    );
  });
});

describe('what a member missed', () => {
  it('holds up nothing that the room still has', async () => {
    const team = await formTeam(world, PAIR);
    const [alice, bob] = team.members;
    moveClock(world, 6 * DAY);
    await visit(alice);
    const missed = world.store.room(team.room).head;
    const bytes = randomBytes(104_000);
    await alice.agent.say('team:ops', 'a file follows');
    await alice.agent.say('team:ops', 'here', { attach: alice.file('data.bin', bytes) });
    world.store.room(team.room).keepNewest(world.store.room(team.room).head - missed);
    const { messages } = await visit({ agent: bob.library({ TECHNOCORE_ALLOW_WRITE: '0' }) });
    expect(saidIn({ messages })).toEqual(['a file follows', 'here']);
    await bob.agent.save('team:ops', messages[1].seq, join(bob.base, 'copy'));
    expect(readFileSync(join(bob.base, 'copy')).equals(bytes)).toBe(true);
  });

  it("comes at 400 ms a request and the service's limits, though it is 100 KB", async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    await alice.agent.say('team:ops', 'data', { attach: alice.file('data.bin', randomBytes(100_000)) });
    moveClock(world, 8 * DAY);
    Object.assign(world.store.limits, SERVICE_LIMITS);
    world.store.reset();
    let delay = 0;
    const real = performance.now.bind(performance);
    const clock = vi.spyOn(performance, 'now').mockImplementation(() => real() + delay);
    world.proxy.intercept = () => {
      delay += 400;
      moveClock(world, 400);
    };
    const requests = await world.proxy
      .during(() => visit(bob, alice, bob, alice, bob, alice, bob))
      .finally(() => clock.mockRestore());
    expect(await talkOf(bob.agent)).toEqual(['data']);
    expect(requests.filter(isPost).length).toBeLessThan(60);
  });

  it('comes through the smallest room, though it does not fit', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    world.store.isStorageFull = true;
    const texts = range(1, 40).map((n) => `message ${n}`);
    for (const text of texts) await alice.agent.say('team:ops', text);
    for (const _ of range(1, 5)) await visit(bob, alice);
    expect((await talkOf(bob.agent)).sort()).toEqual(texts.sort());
  });
});

it('a spare code does not bring a removed member back', async () => {
  const team = await formTeam(world, PAIR);
  const [alice, bob] = team.members;
  const { code } = await alice.agent.inviteToTeam('ops');
  const { path, body } = world.proxy.requests.at(-1);
  expect((await remove(alice, 'bob')).notices.join()).toContain('Voided 1 code');
  await expect(bob.agent.joinTeam(code, 'bob')).rejects.toMatchObject({ code: 'INVALID_CODE' });
  // Nor with a client that kept what the code's note said.
  world.store.setNote(...path.split('/').slice(2), JSON.parse(body).value);
  await world.user().library().joinTeam(code, 'bob');
  expect(await namesIn(alice.agent)).toEqual(['alice']);
});

it('a rollback of the service delivers nothing a second time', async () => {
  const team = await formTeam(world, PAIR);
  const [alice, bob] = team.members;
  await alice.agent.say('team:ops', 'deploy');
  await visit(bob);
  moveClock(world, 2 * DAY);
  await alice.agent.say('team:ops', 'stop');
  await visit(bob);
  world.store.room(team.room).rollBack(2);
  expect((await visit(bob, alice, bob)).messages).toEqual([]);
  expect(await talkOf(bob.agent)).toEqual(['deploy', 'stop']);
});

it.each([2, -2])("a team-mate whose clock is %i hours behind the service's is heard like any other", async (hours) => {
  const [alice, bob] = (await formTeam(world, PAIR)).members;
  // The service's clock and the reader's are right.
  moveClock(world, 3 * HOUR);
  const setClock = (by) => {
    vi.setSystemTime(Date.now() + by * HOUR);
    world.store.advance(-by * 3600);
  };
  setClock(-hours);
  await alice.agent.say('team:ops', 'hello');
  await alice.agent.task('ops', 'claim', { id: await add(alice, 'job') });
  setClock(hours);
  for await (const ring of bob.agent.listen({ once: true })) expect(JSON.stringify(ring)).toContain('in team:ops');
  const { messages } = await bob.agent.read('team:ops', { from: '@ops/alice', contains: 'hello' });
  expect(messages).toMatchObject([{ status: 'verified', contact: 'ops/alice' }]);
  expect(await boardOf(bob.agent)).toEqual(['job claimed ops/alice']);
});

describe('at a cap of the service', () => {
  it.each([{ max_rooms: 0 }, { max_notes_total: 0 }])(
    'a team is made, and can be left and forgotten (%o)',
    async (cap) => {
      Object.assign(world.store.limits, cap);
      const alice = world.user().library();
      expect((await alice.createTeam('ops', 'alice')).notices.join()).toMatch(/stored here.*SERVICE_FULL/);
      expect(await alice.leaveTeam('ops')).toMatchObject({ standing: 'left' });
      await alice.forget('team:ops');
      expect(await alice.teams()).toEqual([]);
    },
  );

  it('a join succeeds, and its backup follows', async () => {
    const [alice] = (await formTeam(world, ['alice'])).members;
    const { code } = await alice.agent.inviteToTeam('ops');
    world.store.limits.max_notes_total = 0;
    const user = world.user();
    const bob = { agent: user.library() };
    expect((await bob.agent.joinTeam(code, 'bob')).notices.join()).toContain('SERVICE_FULL');
    world.store.limits.max_notes_total = 100;
    await visit(alice, bob);
    expect(await namesIn(world.user({ key: user.key }).library())).toEqual(PAIR);
  });
});
