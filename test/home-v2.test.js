import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, it } from 'vitest';
import { facts, restore } from './support/home-v2.js';
import { isPost, useWorld } from './support/index.js';
import { messagesOf, moveClock, textsOf } from './support/peers.js';
import { boardOf } from './support/teams.js';

const world = useWorld();
let user;
let library;
beforeEach(() => {
  moveClock(world, facts().savedAt - Date.now());
  user = restore(world);
  library = user.library();
});

it('a version 2 home keeps its contacts, watches, kept notes, budget and receipts', async () => {
  expect(await library.status()).toMatchObject({
    did: user.did,
    profile: { isBroken: false },
    conversations: [{ label: 'dm:bob', unread: 1, lastBy: 'peer' }],
    teams: [{ label: 'team:ops', members: 2, openTasks: 1, unread: 1 }],
    watches: [{ room: 'builds', contains: 'green', unread: 1 }],
    kept: [expect.stringContaining('plans/today')],
    writing: { left: expect.toSatisfy((left) => left < 1_000_000) },
  });
  expect((await library.log(100)).entries).toContainEqual(
    expect.objectContaining({ room: 'builds', text: 'a receipt', outcome: 'done' }),
  );
});

it('a version 2 home delivers what was unread, once, and nothing that was read', async () => {
  const inbox = await library.inbox();
  expect(textsOf(inbox).sort()).toEqual(['green, not read yet', 'not read yet', 'team, not read yet']);
  expect(inbox.sections.flatMap(({ change }) => change ?? [])).toEqual([]);
  expect(textsOf(await library.inbox())).toEqual([]);
});

it('a version 2 home keeps its histories, files and board, and goes on with them', async () => {
  const page = await library.read('dm:bob');
  expect(textsOf(page)).toEqual(['hello bob', 'with a file', 'not read yet']);
  await library.save('dm:bob', messagesOf(page)[1].seq, join(user.base, 'saved'));
  expect(readFileSync(join(user.base, 'saved'), 'utf8')).toBe('attached\n'.repeat(400));
  expect(await boardOf(library)).toEqual(['a task claimed ops/bob']);
  await library.say('team:ops', 'again');
  expect(textsOf(await library.read('team:ops'))).toEqual(['a task', 'team, not read yet', 'again']);
  expect(await library.dm('bob', 'again')).toMatchObject({ invited: false });
});

it('a version 2 home remembers the post whose result went missing', async () => {
  expect(await library.say('builds', 'left open')).toMatchObject({ resumed: true });
  expect(world.proxy.requests.filter(isPost)).toEqual([]);
});
