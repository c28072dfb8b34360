import { expect, it } from 'vitest';
import { isPost, useWorld } from './support/index.js';
import { DAY, moveClock } from './support/peers.js';

const world = useWorld();
const isNoteWrite = (seen) => isPost(seen) && seen.path.startsWith('/kv/');

it('sends the renewal of a note again when the request was lost', async () => {
  world.store.setNote('n', 'k', 'same');
  moveClock(world, 6 * DAY);
  world.proxy.script(isNoteWrite, 'drop');
  await world.user().library().writeNote('n', 'k', 'same', { ifMatches: 'same' });
  moveClock(world, 2 * DAY);
  expect(world.store.note('n', 'k')).toBe('same');
});

it('sends the renewal of a profile again when the request was lost', async () => {
  const user = world.user();
  await user.library().publishProfile();
  moveClock(world, 6 * DAY);
  world.proxy.script(isNoteWrite, 'drop');
  expect((await user.library().inbox()).notices).toEqual(['Renewed the profile and mailbox.']);
  moveClock(world, 2 * DAY);
  expect(String(world.store.note(...user.key.notePath))).toContain(user.did);
});

it('renewals that keep failing do not take the turn of the others', async () => {
  const library = world.user().library();
  for (const namespace of ['bad1', 'bad2', 'bad3', 'bad4', 'bad5', 'good']) {
    await library.writeNote(namespace, 'key', 'value');
    await library.keep(`${namespace}/key`);
  }
  moveClock(world, 4 * DAY);
  world.proxy.intercept = (seen) =>
    isPost(seen) && seen.path.startsWith('/kv/bad') ? { status: 403, body: '403 no' } : undefined;
  for (let count = 0; count < 10; count++) await library.inbox();
  moveClock(world, 4 * DAY);
  expect(world.store.note('good', 'key')).toBe('value');
});
