import { expect, it } from 'vitest';
import { messageLines, useWorld } from './support/index.js';
import { makeKey } from './support/keys.js';
import { MonthAlone } from './support/month-alone.js';
import { newChannel, postAs, reachableUser } from './support/peers.js';

const world = useWorld();

it('over thirty days with only a listener, the profile, kept notes, a kept room and the history survive', async () => {
  const { store } = world;
  const [user, contact, channel] = [await reachableUser(world), makeKey(), newChannel(world)];
  const { agent } = user;
  await agent.addContact(contact.did, 'bob');
  postAs(world, contact, user.mailbox, channel.invitationFor(user));
  await agent.inbox();
  await agent.dm('bob', 'write when you can');
  await agent.roomAccess('d-ours', 'claim');
  await agent.roomAccess('d-ours', 'allow', 'bob');
  for (const key of ['kept', 'shared', 'unkept']) await agent.writeNote('plans', key, 'our words');
  for (const name of ['d-ours', 'plans/kept', 'plans/shared']) await agent.keep(name);
  store.setNote('plans', 'shared', 'their words');

  const note = (namespace, key) => () => store.notes.get(namespace).get(key)?.at;
  const room = (name) => () => store.room(name).size > 1 && store.room(name).writtenAt;
  const things = {
    profile: note(...user.key.notePath),
    mailbox: room(user.mailbox),
    'kept note': note('plans', 'kept'),
    'kept room': room('d-ours'),
  };
  const month = new MonthAlone({ world, user, channel, contact, things, seed: 1 });
  await month.run();

  expect(month.problems).toEqual([]);
  expect([...month.happened].sort()).toEqual(['deleted conversation', 'kill', 'outage']);
  expect(['kept', 'shared', 'unkept'].map((key) => store.note('plans', key))).toEqual([
    'our words',
    undefined,
    undefined,
  ]);
  expect(await agent.roomAccess('d-ours')).toMatchObject({ owner: user.did, allowed: [contact.did] });
  expect(month.written.length).toBeGreaterThan(4);
  expect(month.rings.length).toBeGreaterThan(0);
  for (const ring of month.rings) expect(ring).toMatch(/^Technocore: \d+ new messages? from @bob\./);

  const newcomer = world.user();
  await newcomer.json('dm', user.did, 'still there?');
  const run = async (...args) => (await user.cli(args, month.clock)).stdout;
  const texts = (output) => messageLines(output).map((line) => line.replace(/^\d+ \S+ /, ''));
  const delivered = texts(await run('inbox'));
  expect(delivered.filter((text) => text.startsWith('word of'))).toEqual(month.written);
  expect(delivered).toContain('still there?');
  expect(await run('status')).toMatch(/reachable: yes.*plans\/shared was changed by someone else/s);
  expect(texts(await run('read', 'dm:bob'))).toEqual(['write when you can', ...month.written]);
}, 180_000);
