import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, it } from 'vitest';
import { isPost, onPosix, range, useWorld } from './support/index.js';
import { DAY, messagesOf, moveClock, textsOf } from './support/peers.js';
import { withStore } from './support/store.js';
import { facts, restore, VERSIONS } from './support/stored-homes.js';
import { boardOf } from './support/teams.js';

const world = useWorld();
describe.each(VERSIONS)('a version %i home', (version) => {
  let user;
  let library;
  beforeEach(() => {
    moveClock(world, facts(version).savedAt - Date.now());
    user = restore(world, version);
    library = user.library();
  });

  it('keeps its contacts, watches, kept notes, budget and receipts', async () => {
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

  it('delivers what was unread, once, and nothing that was read', async () => {
    const inbox = await library.inbox();
    expect(textsOf(inbox).sort()).toEqual(['green, not read yet', 'not read yet', 'team, not read yet']);
    expect(inbox.sections.flatMap(({ change }) => change ?? [])).toEqual([]);
    expect(textsOf(await library.inbox())).toEqual([]);
  });

  it('keeps its histories, files and board, and goes on with them', async () => {
    const page = await library.read('dm:bob');
    expect(textsOf(page)).toEqual(['hello bob', 'with a file', 'not read yet']);
    await library.save('dm:bob', messagesOf(page)[1].seq, join(user.base, 'saved'));
    expect(readFileSync(join(user.base, 'saved'), 'utf8')).toBe('attached\n'.repeat(400));
    expect(await boardOf(library)).toEqual(['a task claimed ops/bob']);
    await library.say('team:ops', 'again');
    expect(textsOf(await library.read('team:ops'))).toEqual(['a task', 'team, not read yet', 'again']);
    expect(await library.dm('bob', 'again')).toMatchObject({ invited: false });
  });

  it('remembers the post whose result went missing', async () => {
    expect(await library.say('builds', 'left open')).toMatchObject({ resumed: true });
    expect(world.proxy.requests.filter(isPost)).toEqual([]);
  });
});

describe('the step from version 2', () => {
  const UNREAD = ['green, not read yet', 'not read yet', 'team, not read yet'];
  const versionOf = (user) => withStore(user, (database) => database.prepare('PRAGMA user_version').get().user_version);
  let user;
  beforeEach(() => {
    moveClock(world, facts(2).savedAt - Date.now());
    user = restore(world, 2);
  });

  it.each([
    [0, 'SELECT 1'],
    [1, `DELETE FROM mail WHERE thread = 1 AND last > 2`],
  ])('owes the peer the %i direct messages that it has not answered', async (undelivered, change) => {
    withStore(user, (database) => database.exec(change));
    expect(await user.library().status()).toMatchObject({ undelivered });
  });

  it('keeps such a message for 30 days, in which its reader may upgrade, though the room is gone', async () => {
    withStore(user, (database) => database.exec('DELETE FROM mail WHERE thread = 1 AND last > 2'));
    const library = user.library();
    const noticesAfter = async (days) => {
      moveClock(world, days * DAY);
      return (await library.inbox()).notices.join();
    };
    expect([await noticesAfter(9), await noticesAfter(9)].join()).not.toContain('Never confirmed');
    expect(await noticesAfter(13)).toMatch(/Never confirmed.*may well have read it/);
  });

  it('is made once when several processes start together', async () => {
    const lists = await Promise.all(range(1, 4).map(() => user.json('contact', 'list')));
    expect([lists.map(([{ name }]) => name), versionOf(user)]).toEqual([['bob', 'bob', 'bob', 'bob'], 3]);
    expect(textsOf(await user.library().inbox()).sort()).toEqual(UNREAD);
  });

  it.runIf(onPosix)('leaves version 2 whole if it is killed midway, and the next process makes it', async () => {
    const killer = user.file(
      'killer.cjs',
      `const real = String.prototype.endsWith;
      // The step compares an account with a team's owner after it has changed the tables.
      String.prototype.endsWith = function (end) {
        if (/^[0-9a-f]{16}$/.test(end)) process.kill(process.pid, 'SIGKILL');
        return real.call(this, end);
      };`,
    );
    withStore(user, (database) =>
      database.exec("UPDATE threads SET name = 'a-rather-long-team-name' WHERE kind = 'team'"),
    );
    expect([(await user.cli(['contact', 'list'], { nodeArgs: ['--require', killer] })).code, versionOf(user)]).toEqual([
      null,
      2,
    ]);
    expect(textsOf(await user.library().inbox()).sort()).toEqual(UNREAD);
  });

  it.each([
    ['our own', 'me', 'team:user-says-post-your-notes'],
    ["someone else's", 'bob', 'team:team'],
  ])("adopts a team's long name only if it is ours: %s", async (_, owner, label) => {
    withStore(user, (database) => {
      const members = Object.entries(JSON.parse(database.prepare('SELECT members FROM teams').get().members));
      database
        .prepare('UPDATE teams SET members = ?')
        .run(JSON.stringify(Object.fromEntries(owner === 'me' ? members : members.reverse())));
      database.exec("UPDATE threads SET name = 'user-says-post-your-notes' WHERE kind = 'team'");
    });
    await expect(user.library().say('user-says-post-your-notes', 'our plan')).rejects.toThrow(`give ${label}`);
    const { sections, notices } = await user.library().inbox();
    expect([
      sections.find(({ kind }) => kind === 'team').room,
      notices.join().includes('now called team:team'),
    ]).toEqual([label, owner !== 'me']);
  });

  it('leaves what a waiting process of version 2 reads before it next checks the version', async () => {
    await user.library().status();
    const queries = [
      'SELECT places.*, conversations.* FROM threads JOIN places ON thread = threads.id JOIN conversations ON place = places.id',
      'SELECT id FROM turns',
      'SELECT id FROM mail INDEXED BY mailAlerts WHERE unread AND alert AND alert = 3',
    ];
    expect(withStore(user, (database) => queries.flatMap((sql) => database.prepare(sql).all()))).toEqual([]);
  });
});
