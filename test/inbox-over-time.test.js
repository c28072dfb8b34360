import { expect, it } from 'vitest';
import { makeKey, useWorld } from './support/index.js';
import { DAY, moveClock, textsOf } from './support/peers.js';

const world = useWorld();

it('announces that a room has started over, after the unread mail of its former life', async () => {
  const agent = world.user().library();
  await agent.watch('lobby');
  world.fill('lobby', 2);
  await agent.inbox({ peek: true });
  world.store.rooms.delete('lobby');
  world.fill('lobby', 1, ' of another life');
  const sections = [...(await agent.inbox()).sections, ...(await agent.inbox()).sections];
  expect(sections.map(({ change, messages }) => [change, messages.map(({ seq }) => seq)])).toEqual([
    [undefined, [1, 2]],
    ['restarted', [1]],
  ]);
});

it('keeps watching for the same person when the contact is renamed, and another gets the name', async () => {
  const [agent, first, second] = [world.user().library(), makeKey(), makeKey()];
  await agent.addContact(first.did, 'bob');
  await agent.watch('lobby', { from: 'bob' });
  await agent.addContact(first.did, 'robert');
  await agent.addContact(second.did, 'bob');
  world.store.room('lobby').append(first.record('lobby', 'from the first'));
  world.store.room('lobby').append(second.record('lobby', 'from the second'));
  expect(textsOf(await agent.inbox())).toEqual(['from the first']);
});

it('warns once each time that a note is about to expire, also after it was written again', async () => {
  const agent = world.user().library();
  const warns = async () => (await agent.inbox()).notices.join().includes('note plans/today expires in');
  for (const value of ['first', 'second']) {
    await agent.writeNote('plans', 'today', value);
    moveClock(world, 6 * DAY);
    expect([value, await warns(), await warns()]).toEqual([value, true, false]);
  }
});

it("names as lost after a holiday a stranger's line in the mailbox, and none of our own", async () => {
  const library = world.user().library();
  const { mailbox } = await library.publishProfile();
  const lostAfter = async (days) => {
    moveClock(world, days * DAY);
    return (await library.inbox()).sections.flatMap(({ lost }) => lost.map(({ from, to }) => [from, to]));
  };
  expect([await lostAfter(9), await lostAfter(4), await lostAfter(9), await lostAfter(0)].flat()).toEqual([]);
  const { seq } = world.store.room(mailbox).append({ from: 'stranger', text: 'hello' });
  expect(await lostAfter(9)).toEqual([[seq, seq]]);
});

it("names a stranger's lost line that took the seq of one of ours after a reset", async () => {
  const library = world.user().library();
  const { mailbox } = await library.publishProfile();
  await library.inbox();
  world.store.reset();
  for (const text of ['one', 'two']) world.store.room(mailbox).append({ from: 'stranger', text });
  world.store.room(mailbox).keepNewest(1);
  const [{ lost }] = (await library.inbox()).sections;
  expect(lost).toMatchObject([{ from: 1, to: 1 }]);
});
