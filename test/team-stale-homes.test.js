// A second computer that has missed a change of the members, and then acts.

import { describe, expect, it } from 'vitest';
import { useWorld } from './support/index.js';
import { DAY, HOUR, moveClock } from './support/peers.js';
import { lifeIn } from './support/team-life.js';
import { copyHome, formTeam, namesIn, PAIR, saidIn, standingOf, TRIO, talkOf } from './support/teams.js';

const world = useWorld();
const { remove, visit, admit, meet, fromKey, inviteBack } = lifeIn(world);

async function leaveOffline({ agent }) {
  world.proxy.intercept = () => ({ status: 400, body: 'down' });
  await agent.leaveTeam('ops');
  world.proxy.intercept = undefined;
}

it('removes someone whose return it has missed', async () => {
  const team = await formTeam(world, TRIO);
  const [alice, bob, carol] = team.members;
  await remove(alice, 'carol');
  await meet(carol, bob, alice);
  const laptop = await copyHome(world, alice);
  await inviteBack(alice, carol);
  await meet(alice, carol, bob);
  moveClock(world, 9 * DAY);
  await remove(laptop, 'carol');
  await meet(laptop, bob, alice, carol);
  await bob.agent.say('team:ops', 'secret');
  expect([saidIn(await visit(alice)), (await team.heardBy(carol)).texts]).toEqual([['secret'], []]);
});

describe('a leave that did not know of a handover', () => {
  it('does not bring back the former owner, whom the heir has removed', async () => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    const laptop = await copyHome(world, carol);
    await alice.agent.handOverTeam('ops', 'carol');
    await remove(carol, 'alice');
    await meet(carol, bob, alice);
    moveClock(world, 9 * DAY);
    await laptop.agent.leaveTeam('ops');
    await meet(bob, carol, laptop, alice);
    await bob.agent.say('team:ops', 'secret');
    expect([await namesIn(bob.agent), (await team.heardBy(alice)).texts]).toEqual([['bob', 'carol'], []]);
  });

  it('does not bring back the former owner, who has left too', async () => {
    const team = await formTeam(world, TRIO);
    const [alice, bob, carol] = team.members;
    await leaveOffline(carol);
    moveClock(world, HOUR);
    await alice.agent.handOverTeam('ops', 'carol');
    await alice.agent.leaveTeam('ops');
    await meet(bob, carol, alice);
    await bob.agent.say('team:ops', 'secret');
    expect([await namesIn(bob.agent), (await team.heardBy(alice)).texts]).toEqual([['bob'], []]);
  });

  it('takes the former owner out, and closes the team for nobody', async () => {
    const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
    const laptop = await copyHome(world, alice);
    await alice.agent.handOverTeam('ops', 'carol');
    await visit(carol, alice);
    moveClock(world, 9 * DAY);
    await laptop.agent.leaveTeam('ops');
    await visit(bob);
    expect(await standingOf(bob)).toBe('removed');
    await meet(carol, bob, laptop, alice);
    await bob.agent.say('team:ops', 'still here');
    expect([saidIn(await visit(carol)), await namesIn(carol.agent)]).toEqual([['still here'], ['bob', 'carol']]);
  });
});

describe('hands the team to nobody who', () => {
  it('left before the reset that came before its own set-up', async () => {
    const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
    await carol.agent.leaveTeam('ops');
    world.store.reset();
    await meet(alice, bob);
    const laptop = fromKey(alice);
    await meet(laptop, bob);
    await expect(laptop.agent.handOverTeam('ops', 'carol')).rejects.toThrow('may be out of the team');
  });

  it('withdrew its request to join', async () => {
    const [alice] = (await formTeam(world, PAIR)).members;
    await (await admit(alice, 'dave')).agent.leaveTeam('ops');
    await visit(alice);
    await expect(alice.agent.handOverTeam('ops', 'dave')).rejects.toThrow('may be out of the team');
  });
});

it('can still read a team that it has left, while the service is down', async () => {
  const [alice, bob] = (await formTeam(world, PAIR)).members;
  await alice.agent.say('team:ops', 'hello');
  await bob.agent.leaveTeam('ops');
  moveClock(world, 2 * HOUR);
  world.proxy.intercept = () => ({ status: 400, body: 'down' });
  expect(await talkOf(bob.agent)).toEqual(['hello']);
});

it('hands the team to a newcomer as soon as that has looked', async () => {
  const [alice] = (await formTeam(world, PAIR)).members;
  const dave = await admit(alice, 'dave');
  await alice.agent.inbox();
  moveClock(world, 6000);
  await dave.agent.inbox();
  expect((await alice.agent.handOverTeam('ops', 'dave')).members.find(({ isOwner }) => isOwner).did).toBe(dave.did);
});

it('learns from a member that it is back, when all that its backup holds is the leave', async () => {
  const team = await formTeam(world, PAIR);
  const [alice, bob] = team.members;
  await bob.agent.leaveTeam('ops');
  await visit(alice);
  const backup = await copyHome(world, alice);
  await inviteBack(alice, bob);
  await meet(alice, bob);
  moveClock(world, 9 * DAY);
  await bob.agent.say('team:ops', 'hello');
  expect([saidIn(await meet(backup, bob)), await namesIn(backup.agent)]).toEqual([['hello'], PAIR]);
});

it('leaves out by a handover someone whose return it has missed, who is told so', async () => {
  const [alice, bob, carol] = (await formTeam(world, TRIO)).members;
  await remove(alice, 'carol');
  await meet(carol, bob, alice);
  const laptop = await copyHome(world, alice);
  await inviteBack(alice, carol);
  await meet(alice, carol);
  moveClock(world, 9 * DAY);
  await meet(laptop, bob);
  await laptop.agent.handOverTeam('ops', 'bob');
  await laptop.agent.leaveTeam('ops');
  await visit(bob);
  await carol.agent.say('team:ops', 'anyone?').catch(() => {});
  await meet(carol, bob);
  expect([await standingOf(carol), await namesIn(bob.agent)]).toEqual(['removed', ['bob']]);
});

it('follows its key back into a team that it had once forgotten, also for a write', async () => {
  const [alice, carol] = (await formTeam(world, ['alice', 'carol'])).members;
  await carol.agent.leaveTeam('ops');
  await carol.agent.forget('team:ops');
  await visit(alice);
  await inviteBack(alice, carol);
  await meet(alice, carol);
  const laptop = await copyHome(world, carol);
  await remove(alice, 'carol');
  await meet(laptop, carol, alice);
  await inviteBack(alice, laptop);
  await meet(alice, laptop);
  await carol.agent.task('ops', 'list');
  expect(await standingOf(carol)).not.toBe('removed');
});
