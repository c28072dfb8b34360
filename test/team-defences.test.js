// What a member, a former member or bad luck can do to a team, and what it must not lead to.
import { describe, expect, it } from 'vitest';
import { welcomeFor } from '../src/channels/team/welcome.ts';
import { isPost, makeKey, range, useWorld } from './support/index.js';
import { cancelMidPost, DAY, HOUR, messagesOf, moveClock, postAs, textsOf } from './support/peers.js';
import { derive, eavesdrop, toParts, writeLine, writeWelcome } from './support/team-codec.js';
import { boardOf, formTeam, removeMember, transcriptOf } from './support/teams.js';

const world = useWorld();
const TRIO = ['alice', 'bob', 'carol'];
const remove = (owner, name) => removeMember(owner.agent, name, (ms) => moveClock(world, ms));
const standingOf = async ({ agent }) => (await agent.teams())[0].standing;
const heardBy = (team, { key }) => eavesdrop(key, team.room, team.records());
const welcomeOf = (team, member) => heardBy(team, member).messages.find(({ event }) => event?.type === 'welcome').event;

let counter = 0;
/** Posts a part as a member would whose client keeps no rules. */
function postPart(team, member, part, envelope = heardBy(team, member).newest) {
  counter = Math.max(counter + 1, Date.now());
  postAs(world, member.key, team.room, writeLine({ room: team.room, sender: member.key, counter, ...envelope }, part));
}

/** Everyone who has not read the room's newest line will find a gap. */
function openGap({ room }) {
  for (const _ of range(1, 3)) postAs(world, makeKey(), room, 'junk');
  world.store.room(room).keepNewest(2);
}

describe('a message', () => {
  it('that waited for confirmation during a removal goes under the new key', async () => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    const approve = () => remove(alice, 'carol').then(() => true);
    await bob.library({ TECHNOCORE_CONFIRM: '1' }, { approve }).say('team:ops', 'not for carol');
    const texts = (member) => heardBy(team, member).messages.flatMap(({ text }) => text || []);
    expect([texts(bob), texts(carol)]).toEqual([['not for carol'], []]);
  });

  it('whose first part was overtaken by a later message arrives once, and whole', async () => {
    const [alice, bob] = (await formTeam(world, ['alice', 'bob'])).members;
    const long = 'x'.repeat(6000);
    await cancelMidPost(world, (options) => alice.agent.say('team:ops', long, options), { landed: false });
    await alice.agent.say('team:ops', 'short');
    await alice.agent.say('team:ops', long);
    expect(textsOf(await bob.agent.inbox())).toEqual(['short', long]);
  });
});

describe('a member who keeps no rules', () => {
  it('cannot hold up the team, or its own removal, by claiming a later key', async () => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    const { seq } = postAs(world, carol.key, team.room, 'team1 99 unreadable');
    expect((await transcriptOf(bob.agent)).lost).toMatchObject([{ from: seq, to: seq }]);
    expect([await standingOf(alice), await standingOf(bob)]).toEqual(['member', 'member']);
    expect((await remove(alice, 'carol')).members).toHaveLength(2);
  });

  it('cannot split the board with a claim that begins before a newcomer', async () => {
    const team = await formTeam(world, ['alice', 'bob']);
    const [alice, bob] = team.members;
    const { id } = await alice.agent.task('ops', 'add', { text: 'job' });
    const [first, last] = toParts({ event: { type: 'claim', id, padding: 'x'.repeat(3000) } });
    postPart(team, bob, first);
    const carol = world.user().library();
    await carol.joinTeam((await alice.agent.inviteToTeam('ops')).code, 'carol');
    await alice.agent.inbox();
    postPart(team, bob, last);
    expect([await boardOf(alice.agent), await boardOf(carol)]).toEqual([['job open'], ['job open']]);
  });

  it('draws three welcomes an hour, however often it asks', async () => {
    const team = await formTeam(world, ['alice', 'bob']);
    const [alice, bob] = team.members;
    const [ask] = toParts({ event: { type: 'ask', after: 0, counted: 0 } });
    const isAnswered = async () => {
      postPart(team, bob, ask, { label: 'open', key: derive(team.room, 'open') });
      return (await world.proxy.during(() => alice.agent.inbox())).some(isPost);
    };
    moveClock(world, 2 * HOUR);
    const answers = [];
    for (const _ of range(1, 5)) answers.push(await isAnswered());
    moveClock(world, HOUR);
    expect([...answers, await isAnswered()]).toEqual([true, true, true, false, false, true]);
  });

  it('cannot invent a named person in a welcome', async () => {
    const team = await formTeam(world, TRIO);
    const [, bob, carol] = team.members;
    const [honest, { newest, keys }, sender] = [welcomeOf(team, carol), heardBy(team, carol), makeKey()];
    const { room } = team;
    openGap(team);
    await bob.agent.inbox();
    const seq = team.records().at(-1).seq;
    const text = writeLine({ room, sender, ...newest }, toParts({ text: 'pay them' })[0]);
    const { x25519 } = JSON.parse(honest.shared.roster.json).members[1];
    const lie = {
      ...honest,
      seq,
      answers: Date.now(),
      keys: { [newest.label]: keys[newest.label].toString('hex') },
      shared: { ...honest.shared, people: { ...honest.shared.people, [sender.did]: { name: 'the-boss', since: 0 } } },
      lines: [{ number: seq, isShown: true, record: { seq, ts: new Date().toISOString(), from: sender.did, text } }],
    };
    for (const line of writeWelcome({ room, sender: carol.key, fingerprint: bob.key.fingerprint, x25519 }, lie))
      postAs(world, carol.key, room, line);
    expect(messagesOf(await bob.agent.inbox())).toMatchObject([{ contact: `ops/${sender.fingerprint}` }]);
  });
});

describe('catching up', () => {
  it('is not crowded out by strangers who begin welcomes of their own', async () => {
    const team = await formTeam(world, ['alice', 'bob']);
    const [alice, bob] = team.members;
    const { x25519 } = JSON.parse(welcomeOf(team, bob).shared.roster.json).members[1];
    const { room } = team;
    await alice.agent.say('team:ops', 'x'.repeat(3000));
    world.store.room(room).keepNewest(1);
    await bob.agent.inbox();
    world.proxy.script(isPost, async (_, forward) => {
      const reply = await forward();
      for (const sender of range(1, 5).map(() => makeKey())) {
        const [line] = writeWelcome(
          { room, sender, fingerprint: bob.key.fingerprint, x25519 },
          { x: 'x'.repeat(3000) },
        );
        postAs(world, sender, room, line);
      }
      return reply;
    });
    await alice.agent.inbox();
    expect(textsOf(await bob.agent.inbox())).toEqual(['x'.repeat(3000)]);
  });

  it('goes on without an heir who never comes back', async () => {
    const team = await formTeam(world, ['alice', 'bob']);
    const [alice, bob] = team.members;
    await bob.agent.say('team:ops', 'only bob saw this');
    openGap(team);
    await bob.agent.inbox();
    await alice.agent.inbox();
    expect(await standingOf(alice)).toBe('catching-up');
    moveClock(world, DAY + HOUR);
    expect(await standingOf(alice)).toBe('member');
  });

  it.each([
    ['could not ask at first', '0', 2],
    ['had asked in a room that was then deleted', '1', 8],
  ])('gives the members a day to answer an owner who %s', async (_, mayWrite, days) => {
    const team = await formTeam(world, ['alice', 'bob']);
    const [alice, bob] = team.members;
    await bob.agent.task('ops', 'add', { text: 'job' });
    await bob.agent.say('team:ops', 'one');
    await bob.agent.say('team:ops', 'two');
    world.store.room(team.room).keepNewest(2);
    await alice.library({ TECHNOCORE_ALLOW_WRITE: mayWrite }).inbox();
    moveClock(world, days * DAY);
    for (const { agent } of [alice, bob, alice, bob]) await agent.inbox();
    expect([await boardOf(alice.agent), await boardOf(bob.agent)]).toEqual([['job open'], ['job open']]);
  });

  it("finds a change of key that a restart of the room's numbering has hidden", async () => {
    const team = await formTeam(world, [...TRIO, 'dave']);
    const [alice, bob, carol] = team.members;
    await remove(alice, 'dave');
    await carol.agent.inbox();
    Object.assign(world.store.room(team.room), { head: 0 }).keepNewest(0);
    moveClock(world, HOUR);
    await carol.agent.say('team:ops', 'under the new key');
    for (const { agent } of [bob, carol]) await agent.inbox();
    expect(textsOf(await bob.agent.inbox())).toEqual(['under the new key']);
  });

  it('names its heir again when the room has lost the line that named it', async () => {
    const team = await formTeam(world, ['alice', 'bob']);
    const [alice, bob] = team.members;
    await bob.agent.task('ops', 'add', { text: 'job' });
    openGap(team);
    for (const { agent } of [bob, alice]) await agent.inbox();
    openGap(team);
    for (const { agent } of [alice, bob, alice, bob, alice]) await agent.inbox();
    expect([await boardOf(alice.agent), await boardOf(bob.agent)]).toEqual([['job open'], ['job open']]);
  });

  it('does not take a member for behind whose answer the owner has missed', async () => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    const watcher = alice.library({ TECHNOCORE_ALLOW_WRITE: '0' });
    for (const text of ['one', 'two', 'three']) await carol.agent.say('team:ops', text);
    await watcher.inbox();
    world.store.room(team.room).keepNewest(2);
    for (const agent of [bob.agent, watcher, carol.agent, bob.agent]) await agent.inbox();
    await bob.agent.task('ops', 'add', { text: 'job' });
    for (const text of ['four', 'five']) await bob.agent.say('team:ops', text);
    world.store.room(team.room).keepNewest(2);
    for (const { agent } of [carol, alice, bob, carol, alice, bob]) await agent.inbox();
    for (const { agent } of team.members) expect(await boardOf(agent)).toEqual(['job open']);
  });

  it('does not admit again someone whose admission the owner learns of from a welcome', async () => {
    const team = await formTeam(world, ['alice', 'bob']);
    const [alice, bob] = team.members;
    const carol = world.user().library();
    await carol.joinTeam((await alice.agent.inviteToTeam('ops')).code, 'carol');
    await cancelMidPost(world, (options) => alice.agent.teams(options), { landed: true });
    for (const text of ['one', 'two']) await bob.agent.say('team:ops', text);
    world.store.room(team.room).keepNewest(2);
    for (const { agent } of [alice, bob]) await agent.inbox();
    expect((await world.proxy.during(() => alice.agent.inbox())).filter(isPost).length).toBeLessThan(6);
    expect(await alice.agent.teams()).toMatchObject([{ standing: 'member', members: { length: 3 } }]);
  });

  it('works for a full board, a long history of members and much missed talk', async () => {
    const team = await formTeam(world, ['alice', 'bob']);
    const [alice, bob] = team.members;
    const { did } = bob;
    const task = { id: 't000000', text: 'x'.repeat(1498), by: did, holder: did, until: Date.now() };
    const shared = {
      ...welcomeOf(team, bob).shared,
      tasks: range(1, 110).map((index) => (index > 100 ? { ...task, result: task.text } : task)),
      people: Object.fromEntries(range(1, 300).map((index) => [`${did}${index}`, { name: 'n'.repeat(40), since: 0 }])),
    };
    const items = range(1, 200).map((last) => ({ kind: 'record', last, from: alice.did, text: 'x'.repeat(3600) }));
    const vault = { did: alice.did, account: { history: { after: () => items } } };
    const event = welcomeFor(vault, { seq: 200 }, { shared, keys: {}, base: 0 }, shared, did);
    expect(event.lines.length).toBeGreaterThan(0);
    expect(toParts({ event }).length).toBeLessThanOrEqual(128);
  });
});
