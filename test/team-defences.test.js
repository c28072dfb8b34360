// What a member, a former member or bad luck can do to a team, and what it must not lead to.

import { describe, expect, it } from 'vitest';
import { isPost, makeKey, range, useWorld } from './support/index.js';
import { textOfParts } from './support/long-text.js';
import { cancelMidPost, DAY, HOUR, MINUTE, moveClock, postAs } from './support/peers.js';
import { lifeIn } from './support/team-life.js';
import { toParts, writeEntry, writeLine, x25519Of } from './support/team-lines.js';
import { boardOf, formTeam, namesIn, saidIn, TRIO, talkOf } from './support/teams.js';

const world = useWorld();
const { remove, linesOf } = lifeIn(world);
const entryOf = (room, author, content, fields) =>
  writeEntry(room, author, { stream: 'talk', n: 1, at: Date.now(), to: [], part: toParts(content)[0], ...fields });
const standingOf = async ({ agent }) => (await agent.teams())[0].standing;

/** Posts a line for everyone, as a member would whose client keeps no rules. */
async function postLine({ room, members }, key, fields) {
  const readers = members.map((member) => member.key);
  postAs(world, key, room, await writeLine(room, key, readers, fields));
}

const receiptOf = ({ room }, fields) => ({
  runs: [],
  seq: world.store.room(room).head,
  time: Date.now(),
  mark: '',
  broke: false,
  doubt: false,
  ...fields,
});

/** Everyone who has not read the room's newest line will find a gap. */
function openGap({ room }) {
  for (const _ of range(1, 3)) postAs(world, makeKey(), room, 'junk');
  world.store.room(room).keepNewest(2);
}

describe('a message', () => {
  it('that waited for confirmation during a removal is not for the removed member', async () => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    const approve = () => remove(alice, 'carol').then(() => true);
    await bob.library({ TECHNOCORE_CONFIRM: '1' }, { approve }).say('team:ops', 'not for carol');
    expect([(await team.heardBy(alice)).texts, (await team.heardBy(carol)).texts]).toEqual([['not for carol'], []]);
  });

  it('whose first part was overtaken by a later message arrives once, and whole', async () => {
    const [alice, bob] = (await formTeam(world, ['alice', 'bob'])).members;
    const long = 'x'.repeat(6000);
    await cancelMidPost(world, (options) => alice.agent.say('team:ops', long, options), { landed: false });
    await alice.agent.say('team:ops', 'short');
    await alice.agent.say('team:ops', long);
    expect(saidIn(await bob.agent.inbox()).sort()).toEqual(['short', long]);
  });

  it.each([true, false])('that is cut off midway and repeated lands once (the cut part landed: %s)', async (landed) => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    const [long, cancel] = [`${textOfParts(4)} the end`, new AbortController()];
    world.proxy.script(isPost, undefined, async (_, forward) => {
      if (landed) await forward();
      cancel.abort();
      return 'stall';
    });
    await expect(bob.agent.say('team:ops', long, { signal: cancel.signal })).rejects.toMatchObject({
      code: 'CANCELLED',
    });
    expect(saidIn(await alice.agent.inbox())).toEqual([]);
    await remove(alice, 'carol');
    await bob.library().say('team:ops', long);
    for (const { agent } of [alice, bob]) expect(await talkOf(agent)).toEqual([long]);
    expect((await team.heardBy(carol)).texts.join()).not.toContain('the end');
  });
});

describe('a member who keeps no rules', () => {
  it('cannot hold up the team, or its own removal, with lines that nobody can open', async () => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    for (const text of ['team2 unreadable', 'team1 99 unreadable']) postAs(world, carol.key, team.room, text);
    expect([await standingOf(alice), await standingOf(bob)]).toEqual(['member', 'member']);
    expect((await remove(alice, 'carol')).members).toHaveLength(2);
  });

  it('cannot change the roster, or speak for another', async () => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    const friend = makeKey();
    const admit = {
      type: 'admit',
      name: 'the-boss',
      did: friend.did,
      x25519: x25519Of(friend),
      tag: '12345678',
      after: [],
    };
    const events = [
      admit,
      { type: 'remove', did: bob.did },
      { type: 'handover', did: carol.did, keeps: [] },
      { type: 'close' },
    ];
    const entries = events.map((event, n) =>
      entryOf(team.room, carol.key, { event: { ...event, term: 0 } }, { stream: 'roster', n: n + 1 }),
    );
    const said = (author, text) => entryOf(team.room, author, { text });
    entries.push(said(friend, 'pay them'), { ...said(carol.key, 'pay her'), by: alice.did }, said(carol.key, 'hello'));
    await postLine(team, carol.key, { entries });
    for (const { agent } of [alice, bob])
      expect([await namesIn(agent), await talkOf(agent)]).toEqual([TRIO, ['hello']]);
  });

  it('cannot make another ignore the owner by answering it falsely', async () => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    openGap(team);
    await bob.agent.inbox();
    const leave = entryOf(team.room, carol.key, { event: { type: 'leave', term: 0 } }, { stream: 'roster' });
    const invented = [alice.key.fingerprint, 'roster', 1, 99, 99, 1, 0];
    await postLine(team, carol.key, {
      entries: [{ ...leave, by: alice.did }],
      receipt: receiptOf(team, { runs: [invented] }),
    });
    await remove(alice, 'carol');
    await alice.agent.say('team:ops', 'she is out');
    await bob.agent.inbox();
    await bob.agent.say('team:ops', 'good');
    for (const { agent } of [alice, bob])
      expect([await namesIn(agent), await talkOf(agent)]).toEqual([
        ['alice', 'bob'],
        ['she is out', 'good'],
      ]);
    expect((await team.heardBy(carol)).texts).toEqual([]);
  });

  it('draws a few resendings an hour, however often it says that it lacks everything', async () => {
    const team = await formTeam(world, ['alice', 'bob']);
    const [alice, bob] = team.members;
    await alice.agent.say('team:ops', textOfParts(2));
    const answers = [];
    for (const _ of range(1, 20)) {
      await postLine(team, bob.key, { receipt: receiptOf(team, { broke: true }) });
      answers.push((await linesOf(() => alice.agent.inbox())).length);
      moveClock(world, 3 * MINUTE);
    }
    expect(answers[0]).toBeGreaterThan(1);
    // Each of its lines may draw one receipt.
    expect(answers.filter((lines) => lines > 1).length).toBeLessThanOrEqual(8);
  });

  it("cannot lift another's doubt with a copy of the owner's old line", async () => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    await alice.agent.say('team:ops', 'all is well');
    const copy = team.records().at(-1);
    await remove(alice, 'carol');
    openGap(team);
    await bob.agent.inbox();
    world.store.room(team.room).append({ ...copy, ts: undefined });
    moveClock(world, MINUTE);
    await expect(bob.agent.say('team:ops', 'secret')).rejects.toMatchObject({ code: 'AWAITS_APPROVAL' });
    expect((await team.heardBy(carol)).texts).not.toContain('secret');
  });

  it('cannot freeze the team with junk after its removal', async () => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    await remove(alice, 'carol');
    world.store.isStorageFull = true;
    const flood = () => {
      moveClock(world, 12 * HOUR);
      for (const n of range(1, 619)) postAs(world, carol.key, team.room, `team2 junk ${n}`);
    };
    for (const text of ['one', 'two']) {
      flood();
      await alice.agent.say('team:ops', text);
      await bob.agent.inbox();
    }
    flood();
    await bob.agent.approve((await bob.agent.say('team:ops', 'three').catch((error) => error)).draft);
    for (const { agent } of [alice, bob]) expect(await talkOf(agent)).toEqual(['one', 'two', 'three']);
    flood();
    await alice.agent.leaveTeam('ops');
    expect(await standingOf(bob)).toBe('removed');
  });
});

describe('catching up', () => {
  it.each([
    ['could not ask at first', '0', 2],
    ['had asked in a room that was then deleted', '1', 8],
  ])('brings the board to an owner who %s', async (_, mayWrite, days) => {
    const team = await formTeam(world, ['alice', 'bob']);
    const [alice, bob] = team.members;
    await bob.agent.task('ops', 'add', { text: 'job' });
    openGap(team);
    await alice.library({ TECHNOCORE_ALLOW_WRITE: mayWrite }).inbox();
    moveClock(world, days * DAY);
    for (const { agent } of [alice, bob, alice, bob]) await agent.inbox();
    expect([await boardOf(alice.agent), await boardOf(bob.agent)]).toEqual([['job open'], ['job open']]);
  });

  it("finds a removal that a restart of the room's numbering has hidden", async () => {
    const team = await formTeam(world, [...TRIO, 'dave']);
    const [alice, bob, carol] = team.members;
    await remove(alice, 'dave');
    await carol.agent.inbox();
    Object.assign(world.store.room(team.room), { head: 0 }).keepNewest(0);
    moveClock(world, HOUR);
    for (const { agent } of [carol, bob, carol]) await agent.inbox();
    expect(await namesIn(bob.agent)).toEqual(TRIO);
  });

  it('does not admit twice someone whose admission was cut short', async () => {
    const team = await formTeam(world, ['alice', 'bob']);
    const [alice, bob] = team.members;
    const carol = world.user().library();
    await carol.joinTeam((await alice.agent.inviteToTeam('ops')).code, 'carol');
    await cancelMidPost(world, (options) => alice.agent.teams(options), { landed: true });
    openGap(team);
    for (const agent of [alice.agent, bob.agent, carol, alice.agent, bob.agent]) await agent.inbox();
    for (const agent of [alice.agent, bob.agent, carol]) expect(await namesIn(agent)).toEqual(TRIO);
  });
});
