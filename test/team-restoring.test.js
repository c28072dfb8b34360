// Teams whose members have lost a store, or part of one.

import { describe, expect, it } from 'vitest';
import { range, useWorld } from './support/index.js';
import { DAY, HOUR, moveClock } from './support/peers.js';
import { lifeIn } from './support/team-life.js';
import { changesIn, copyHome, formTeam, namesIn, PAIR, saidIn, standingOf, TRIO, talkOf } from './support/teams.js';

const world = useWorld();
const { remove, visit, admit, meet, fromKey, inviteBack } = lifeIn(world);

/** Alice removes Carol, and her store and the room are lost before anyone has read that. */
async function loseRemoval({ members: [alice], room }) {
  await remove(alice, 'carol');
  world.store.room(room).keepNewest(0);
  const restored = fromKey(alice);
  await visit(restored);
  return restored;
}

describe('a restored key', () => {
  it.each([
    ['six days after its last check', () => {}, 6 * DAY],
    ['after a reset of the service', () => world.store.reset(), HOUR],
  ])('finds its team %s', async (_, mishap, later) => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    moveClock(world, later > DAY ? 2.8 * DAY : HOUR);
    mishap();
    await alice.agent.say('team:ops', 'hello');
    await visit(alice, bob, alice, bob);
    moveClock(world, later);
    const restored = fromKey(alice);
    await meet(restored, bob);
    expect([await standingOf(restored), await talkOf(restored.agent)]).toEqual(['member', ['hello']]);
  });

  it('is told that it was removed before', async () => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    await remove(alice, 'carol');
    await visit(alice, bob);
    world.store.room(team.room).keepNewest(0);
    const restored = fromKey(carol);
    const told = await meet(restored, alice, bob);
    expect([changesIn(told), await standingOf(restored)]).toEqual([['removed @me'], 'removed']);
  });

  it('finds a team that it has only written to', async () => {
    const [alice] = (await formTeam(world, PAIR)).members;
    for (const day of range(1, 4)) {
      moveClock(world, 2 * DAY);
      await alice.agent.say('team:ops', `day ${day}`);
    }
    expect(await namesIn(fromKey(alice).agent)).toEqual(PAIR);
  });

  it('admits a newcomer and ends its doubt, though its clock is hours ahead', async () => {
    world.store.advance(-8 * 3600);
    const team = await formTeam(world, PAIR);
    world.store.room(team.room).keepNewest(0);
    const [alice, bob] = team.members.map(fromKey);
    await visit(alice);
    const dave = await admit(alice, 'dave');
    await meet(alice, dave, bob);
    expect([await standingOf(alice), (await namesIn(bob.agent)).sort()]).toEqual(['member', ['alice', 'bob', 'dave']]);
  });

  it('is told of no loss by a removal from before its time', async () => {
    const [alice] = (await formTeam(world, TRIO)).members;
    await remove(alice, 'carol');
    const dave = await admit(alice, 'dave');
    await meet(alice, dave);
    expect((await visit(fromKey(dave))).notices).not.toContain('has lost lines');
  });
});

describe('an owner whose removal is lost', () => {
  it('sends an approved draft only to those whom its note lists', async () => {
    const team = await formTeam(world, [...TRIO, 'dave']);
    const [, bob, carol] = team.members;
    const restored = await loseRemoval(team);
    await meet(bob, restored);
    const { draft } = await restored.agent.say('team:ops', 'secret').catch((error) => error);
    await restored.agent.approve(draft);
    expect([saidIn(await visit(bob)), (await team.heardBy(carol)).texts]).toEqual([['secret'], []]);
  });

  it('does not take its new entries for the lost ones, and names whom it waits for', async () => {
    const team = await formTeam(world, TRIO);
    const [, bob, carol] = team.members;
    const restored = await loseRemoval(team);
    await meet(restored, await admit(restored, 'erin'), await admit(restored, 'frank'));
    expect((await restored.agent.teams())[0].notices.join()).toContain('inbox check by @ops/bob');
    await meet(bob, restored);
    await restored.agent.say('team:ops', 'secret');
    expect([saidIn(await visit(bob)), (await team.heardBy(carol)).texts]).toEqual([['secret'], []]);
  });

  it('keeps the codes that it has made since the restore', async () => {
    const team = await formTeam(world, TRIO);
    const [, bob] = team.members;
    const restored = await loseRemoval(team);
    const { code } = await restored.agent.inviteToTeam('ops');
    await meet(bob, restored);
    const dave = { agent: world.user().library() };
    await dave.agent.joinTeam(code, 'dave');
    await meet(restored, dave, bob);
    expect(await namesIn(bob.agent)).toEqual(['alice', 'bob', 'dave']);
  });

  it('is not overruled by a second computer that was off for a month', async () => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    world.store.room(team.room).keepNewest(0);
    const laptop = fromKey(alice);
    await visit(laptop);
    const restored = await loseRemoval(team);
    await meet(bob, restored);
    moveClock(world, 32 * DAY);
    await meet(laptop, restored, bob);
    await bob.agent.say('team:ops', 'secret');
    expect([saidIn(await visit(laptop)), (await team.heardBy(carol)).texts]).toEqual([['secret'], []]);
  });
});

it("the owner's list names a member who knew more of the roster and stays away, whose removal frees the drafts", async () => {
  const team = await formTeam(world, [...TRIO, 'dave']);
  const [alice, bob, carol] = team.members;
  const backup = await copyHome(world, alice);
  await remove(alice, 'dave');
  world.store.room(team.room).keepNewest(1);
  await visit(bob);
  world.store.room(team.room).keepNewest(1);
  await meet(backup, carol);
  await expect(carol.agent.say('team:ops', 'waited')).rejects.toMatchObject({ code: 'AWAITS_APPROVAL' });
  expect((await backup.agent.teams())[0].notices.join()).toContain('inbox check by @ops/bob');
  await remove(backup, 'bob');
  expect(saidIn(await meet(carol, backup))).toEqual(['waited']);
});

it('a second computer that was off for a month removes nobody whom its note lacks', async () => {
  const [alice, bob] = (await formTeam(world, PAIR)).members;
  const backup = await copyHome(world, alice);
  const dave = await admit(alice, 'dave');
  await meet(alice, dave, bob);
  moveClock(world, 9 * DAY);
  const erin = await admit(backup, 'erin');
  await meet(backup, erin);
  moveClock(world, 8 * DAY);
  await visit(backup);
  const laptop = fromKey(alice);
  await visit(laptop);
  await meet(backup, bob, dave, erin);
  moveClock(world, 32 * DAY);
  await meet(laptop, backup, bob, dave, erin);
  expect([await namesIn(bob.agent), await standingOf(dave)]).toEqual([['alice', 'bob', 'dave', 'erin'], 'member']);
});

it.each(['owner', 'former owner'])(
  "one whom the %s's backup does not know writes nothing to whom that removes",
  async (role) => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    const backup = await copyHome(world, alice);
    if (role === 'former owner') await alice.agent.handOverTeam('ops', 'bob');
    const owner = role === 'owner' ? alice : bob;
    const dave = await admit(owner, 'dave');
    await meet(owner, dave);
    await dave.agent.say('team:ops', 'hello');
    world.store.room(team.room).keepNewest(1);
    await remove(backup, 'carol');
    await expect(dave.agent.say('team:ops', 'secret')).rejects.toMatchObject({ code: 'AWAITS_APPROVAL' });
    await meet(dave, backup, bob);
    expect([await talkOf(bob.agent), (await team.heardBy(carol)).texts]).toEqual([['hello', 'secret'], ['hello']]);
  },
);

describe('a handover after a break', () => {
  it('does not go to someone whose removal is lost, and who no longer reads', async () => {
    const team = await formTeam(world, TRIO);
    const [alice, , carol] = team.members;
    const backup = await copyHome(world, alice);
    await remove(alice, 'carol');
    await visit(carol);
    world.store.room(team.room).keepNewest(0);
    await meet(backup, carol);
    await expect(backup.agent.handOverTeam('ops', 'carol')).rejects.toThrow('may be out of the team');
    await backup.agent.inviteToTeam('ops');
  });

  it("goes once the heir has looked, though the break was only the owner's", async () => {
    const team = await formTeam(world, PAIR);
    const [alice, bob] = team.members;
    await bob.agent.say('team:ops', 'missed');
    world.store.room(team.room).keepNewest(0);
    moveClock(world, HOUR);
    await expect(alice.agent.handOverTeam('ops', 'bob')).rejects.toMatchObject({ code: 'BUSY' });
    await visit(bob);
    await alice.agent.handOverTeam('ops', 'bob');
    await bob.agent.inviteToTeam('ops');
  });
});

describe('someone who is invited back', () => {
  it.each([
    ['removal, and is removed again', (alice) => remove(alice, 'carol'), true],
    ['removal', (alice) => remove(alice, 'carol'), false],
    ['leave, and is removed', (_, carol) => carol.agent.leaveTeam('ops'), true],
  ])('gets in, who alone holds its %s', async (_, end, isRemovedAnew) => {
    const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
    const backup = await copyHome(world, alice);
    await end(alice, carol);
    await visit(carol);
    moveClock(world, 31 * DAY);
    await meet(backup, bob);
    if (isRemovedAnew) await remove(backup, 'carol');
    await meet(backup, bob);
    await inviteBack(backup, carol);
    await meet(backup, carol, bob);
    await backup.agent.say('team:ops', 'welcome');
    await carol.agent.say('team:ops', 'thanks');
    expect([saidIn(await visit(bob)), await talkOf(carol.agent)]).toEqual(Array(2).fill(['welcome', 'thanks']));
  });

  it.each(['store', 'key'])(
    'with its %s, before hearing of the removal, gets in though a member tells of that first',
    async (has) => {
      const team = await formTeam(world, TRIO);
      const [alice, bob, before] = team.members;
      await remove(alice, 'carol');
      await visit(bob);
      world.store.room(team.room).keepNewest(0);
      const carol = has === 'key' ? { ...fromKey(before), name: 'carol' } : before;
      await visit(carol);
      await inviteBack(alice, carol);
      await visit(bob, carol);
      await meet(alice, carol, bob);
      await carol.agent.say('team:ops', 'thanks');
      expect(saidIn(await visit(bob))).toEqual(['thanks']);
    },
  );

  it.each([
    ['removal', (alice) => remove(alice, 'carol'), false],
    ['leave', (_, carol) => carol.agent.leaveTeam('ops'), false],
    ['removal, and forgot the team where it joins', (alice) => remove(alice, 'carol'), true],
  ])('is back on its second computer too, which had read of its %s', async (_, end, forgets) => {
    const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
    await alice.agent.say('team:ops', 'before');
    await visit(carol);
    const laptop = await copyHome(world, carol);
    await end(alice, carol);
    await meet(laptop, carol, alice, bob);
    if (forgets) await carol.agent.forget('team:ops');
    await alice.agent.say('team:ops', 'while out');
    await meet(laptop);
    expect(await standingOf(laptop)).toMatch(/left|removed/);

    await inviteBack(alice, carol);
    await meet(alice, carol, bob);
    await alice.agent.say('team:ops', 'welcome');
    expect(changesIn(await meet(laptop, alice))).toEqual(['joined @me']);
    await laptop.agent.say('team:ops', 'thanks');
    expect([await talkOf(laptop.agent), saidIn(await visit(bob))]).toEqual([
      ['before', 'welcome', 'thanks'],
      ['welcome', 'thanks'],
    ]);
  });

  it('and made the owner is not sent what was said while it was out', async () => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    await alice.agent.handOverTeam('ops', 'bob');
    await remove(bob, 'carol');
    await bob.agent.say('team:ops', 'while out');
    await meet(carol, alice, bob);
    await inviteBack(bob, carol);
    await meet(bob, carol, alice);
    await bob.agent.handOverTeam('ops', 'carol');
    await meet(carol, alice, bob);
    await alice.agent.say('team:ops', 'welcome');
    expect((await team.heardBy(carol)).texts).toEqual(['welcome']);
  });

  it('who was never out is told that it is in', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    moveClock(world, 9 * DAY);
    const restored = { ...fromKey(bob), name: 'bob' };
    await inviteBack(alice, restored);
    expect([changesIn(await meet(alice, restored)), await standingOf(restored)]).toEqual([['joined @me'], 'member']);
  });

  it('after forgetting the team is told only that it has joined', async () => {
    const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
    await remove(alice, 'carol');
    await meet(carol, alice, bob);
    await carol.agent.forget('team:ops');
    moveClock(world, 9 * DAY);
    await inviteBack(alice, carol);
    await visit(alice);
    expect([changesIn(await meet(carol)), await standingOf(carol)]).toEqual([['joined @me'], 'member']);
  });
});

describe('when the members who are left have only their keys, and the room is gone', () => {
  async function restoreAll(team, ...members) {
    await visit(...team.members, ...team.members);
    world.store.room(team.room).keepNewest(0);
    const restored = members.map(fromKey);
    for (const { agent } of restored) await agent.publishProfile();
    return restored;
  }

  it.each(['before', 'after'])('a removed member stays out, whose backup comes %s they have met', async (when) => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    const backup = await copyHome(world, carol);
    await remove(alice, 'carol');
    const restored = await restoreAll(team, alice, bob);
    if (when === 'after') await meet(...restored);
    await meet(backup, ...restored);
    await restored[0].agent.say('team:ops', 'secret');
    expect([saidIn(await visit(restored[1])), (await team.heardBy(carol)).texts]).toEqual([['secret'], []]);
    expect((await backup.agent.teams())[0].standing).toBe('removed');
  });

  it('a handover stands, and the founder who was removed stays out', async () => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    const backup = await copyHome(world, alice);
    await alice.agent.handOverTeam('ops', 'bob');
    await remove(bob, 'alice');
    const restored = await restoreAll(team, bob, carol);
    await meet(backup, ...restored);
    await restored[1].agent.say('team:ops', 'secret');
    expect([saidIn(await visit(restored[0])), (await team.heardBy(alice)).texts]).toEqual([['secret'], []]);
    const [{ members }] = await restored[1].agent.teams();
    expect(members.map(({ did, isOwner }) => [did, isOwner]).sort()).toEqual(
      [
        [bob.did, true],
        [carol.did, false],
      ].sort(),
    );
  });
});
