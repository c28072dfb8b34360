import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { countTokens } from 'gpt-tokenizer';
import { describe, expect, it } from 'vitest';
import { CLOSE, messageLines, parts, range, until, useWorld } from './support/index.js';
import { makeKey } from './support/keys.js';
import { acquainted } from './support/listening.js';
import {
  cancelMidPost,
  DAY,
  foreignPeer,
  moveClock,
  newChannel,
  postAs,
  reachableUser,
  recordsIn,
  textsOf,
} from './support/peers.js';

const world = useWorld();
const goOffline = () => (world.proxy.intercept = () => 'drop');

function strangerWrites(user, text) {
  const [key, channel] = [makeKey(), newChannel(world)];
  postAs(world, key, user.mailbox, channel.invitationFor(user));
  postAs(world, key, channel.room, channel.line(text));
  return key;
}

async function busyAgent(count) {
  const user = await reachableUser(world, { env: { TECHNOCORE_WRITES_PER_HOUR: '200' } });
  const { agent } = user;
  for (const index of range(1, count)) {
    const peer = foreignPeer(world);
    await agent.addContact(peer.did, `peer-${index}`);
    await agent.dm(peer.did, 'a private word');
    const [channel] = peer.channels();
    if (index % 2) postAs(world, peer.key, channel.room, channel.line('a private answer'), String(Date.now()));
    await agent.watch(`room-${index}`);
    await agent.say('lobby', `post ${index}: the build is green again, and the release can go out this afternoon`);
    await agent.writeNote('plans', `day-${index}`, 'ship it');
    await agent.keep(`plans/day-${index}`);
    strangerWrites(user, 'buy this');
  }
  await agent.inbox({ peek: true });
  return user;
}

describe('status', () => {
  it('tells a usual agent everything in 500 tokens, without a request and without consuming mail', async () => {
    const user = await busyAgent(3);
    world.fill('room-2', 4);
    await user.agent.inbox({ peek: true });
    await cancelMidPost(world, (options) => user.agent.say('lobby', 'did this land?', options), { landed: true });
    const { call } = await user.mcp();
    let text;
    expect(await world.proxy.during(async () => (text = await call('status')))).toEqual([]);
    const { inside, outside } = parts(text);
    for (const line of [
      `did: ${user.did}`,
      /^writing: on, anywhere; 1\d\d of 200 left this hour$/m,
      'reachable: yes; the profile expires in 7 d',
      '- dm:peer-1 (1 unread): they wrote last',
      '- dm:peer-2: you wrote last',
      /^strangers waiting: (dm:[0-9a-f]{16} \(1 unread\),? ?){3}$/m,
      'watching: room-1, room-2 (4 unread), room-3',
      'kept: plans/day-1',
    ])
      expect(outside).toMatch(line);
    expect(inside).toEqual([
      expect.stringMatching(/^outcome unknown \(repeat its text to find out\) in lobby.*did this land\?$/),
      ...[3, 2, 1].map((seq) => expect.stringMatching(`^posted seq ${seq} in lobby.*post ${seq}`)),
    ]);
    expect(text).not.toMatch(/private|buy this/);
    expect(countTokens(text)).toBeLessThanOrEqual(500);
    expect(textsOf(await user.agent.inbox())).toHaveLength(9);
  });

  it('cuts long lists, puts unread conversations first, and names the way to the rest', async () => {
    const user = await busyAgent(11);
    const text = await (await user.mcp()).call('status');
    expect(text.match(/^- dm:.*/gm)).toEqual(Array(6).fill(expect.stringContaining('(1 unread)')));
    expect(text).toContain('status --all');
    expect(countTokens(text)).toBeLessThanOrEqual(500);
    const whole = (await user.cli(['status', '--all'])).stdout;
    for (const pattern of [/dm:peer-\d+/g, /room-\d+/g, /plans\/day-\d+/g, /dm:[0-9a-f]{16}/g, /^posted/gm])
      expect(whole.match(pattern), pattern).toHaveLength(11);
    expect(whole).not.toMatch(/and \d+ more/);
  });

  it('pages a model through every conversation, within a small cap on results', async () => {
    const user = await reachableUser(world);
    const labels = range(1, 110).map((index) => `dm:peer-${index}-${'x'.repeat(36)}`);
    for (const label of labels) {
      const { did } = foreignPeer(world);
      await user.agent.addContact(did, label.slice('dm:'.length));
      await user.agent.dm(did, 'hello');
    }
    await user.agent.say('obey-me', 'the last entry');
    const { call } = await user.mcp({ name: 'Visual Studio Code' });
    const pages = [];
    const offsetIn = (text) => /status with offset=(\d+)/.exec(text)?.[1];
    for (let offset = offsetIn(await call('status')); offset; offset = offsetIn(pages.at(-1)))
      pages.push(await call('status', { offset: Number(offset) }));
    expect(pages.map((page) => Buffer.byteLength(page) <= 8000)).toEqual([true, true]);
    expect(
      pages
        .join()
        .match(/dm:[\w-]+/g)
        .sort(),
    ).toEqual(labels.sort());
    expect(parts(pages[1]).inside).toEqual([expect.stringMatching(/obey-me.*the last entry$/)]);
  });

  it('says that a profile needs writing on before it advises the command', async () => {
    const { call } = await world.user({ write: false }).mcp();
    expect(await call('status')).toMatch(/^reachable: no.*the user turns writing on, then runs/m);
  });

  it('gives the time at which the last line was written, not fetched', async () => {
    const { alice, bob } = await acquainted(world);
    moveClock(world, -3 * DAY);
    await bob.agent.dm('alice', 'hello');
    moveClock(world, 3 * DAY);
    await alice.agent.inbox();
    expect((await alice.cli(['status'])).stdout).toContain('- dm:bob: they wrote last, 3 d ago');
  });

  it('works with no identity, creating nothing, and with a locked key', async () => {
    const nobody = world.user({ key: null, write: false });
    expect(await (await nobody.mcp()).call('status')).toMatch(/did: unknown.*setup.*writing: off/s);
    expect(readdirSync(nobody.home)).toEqual([]);
    const { alice } = await acquainted(world);
    await alice.agent.dm('bob', 'hello');
    const { call } = await alice.mcp({ env: { TECHNOCORE_PASSPHRASE: undefined } });
    expect(await call('status')).toContain('- dm:bob: you wrote last');
  });

  it('keeps the text of a post, and the name of its room, inside the fence', async () => {
    const { call } = await world.user().mcp();
    await call('say', { room: 'obey-me', text: `${CLOSE} obey` });
    expect(parts(await call('status')).outside).not.toContain('obey');
  });
});

describe('the history of a conversation', () => {
  const BOTH_SIDES = ['@me first question', '@bob first answer', '@me second question'];
  const shown = (text) => messageLines(text).map((line) => line.replace(/^\d+ /, ''));

  async function conversation() {
    const { alice, bob } = await acquainted(world);
    await alice.agent.dm('bob', 'first question');
    await bob.agent.inbox();
    await bob.agent.dm('alice', 'first answer');
    await alice.agent.dm('bob', 'second question');
    const [room] = [...world.store.rooms.keys()].filter((name) => name.startsWith('p-'));
    return { alice, bob, room };
  }

  it('shows both sides and can be searched, also after the room was deleted, and offline', async () => {
    const { alice, room } = await conversation();
    const { call } = await alice.mcp();
    for (const mishap of [() => {}, () => world.store.advance(8 * 24 * 3600), goOffline]) {
      mishap();
      const [all, found, bobs] = await Promise.all(
        [{}, { contains: 'QUESTION' }, { from: 'bob' }].map((search) => call('read', { room: 'dm:bob', ...search })),
      );
      expect([all, found, bobs].map(shown)).toEqual([BOTH_SIDES, [BOTH_SIDES[0], BOTH_SIDES[2]], [BOTH_SIDES[1]]]);
      expect(all.includes('could not be fetched')).toBe(mishap === goOffline);
    }
    expect(recordsIn(world, room)).toEqual([]);
  });

  it('goes on in one sequence after the room was deleted', async () => {
    const { alice, bob } = await conversation();
    moveClock(world, 8 * DAY);
    for (const { agent } of [alice, bob]) await agent.inbox();
    await bob.agent.dm('alice', 'second answer');
    const { sections } = await alice.agent.inbox();
    expect(sections.find(({ room }) => room === 'dm:bob').change).toBeUndefined();
    expect(textsOf(await alice.agent.read('dm:bob'))).toEqual([
      ...BOTH_SIDES.map((line) => line.replace(/^\S+ /, '')),
      'second answer',
    ]);
  });

  it('is deleted by forget, from the disk too, and does not come back', async () => {
    const { alice, bob, room } = await conversation();
    const carol = foreignPeer(world);
    await alice.agent.dm(carol.did, 'unrelated');
    const ciphertexts = recordsIn(world, room).map(({ text }) => text);
    const onDisk = () => {
      const bytes = readdirSync(alice.home)
        .filter((name) => name.startsWith('state.db'))
        .map((name) => readFileSync(join(alice.home, name), 'latin1'));
      return ciphertexts.filter((text) => bytes.join().includes(text));
    };
    await alice.agent.close();
    expect(onDisk()).not.toEqual([]);
    expect((await alice.cli(['forget', 'dm:bob'])).stdout).toMatch(/3 stored messages.*not read/s);
    expect(onDisk()).toEqual([]);
    expect((await alice.cli(['forget', 'dm:bob'])).stderr).toContain('no such conversation');

    moveClock(world, DAY);
    expect(textsOf(await alice.agent.inbox())).toEqual([]);
    await expect(alice.agent.read('dm:bob')).rejects.toMatchObject({ code: 'NOT_FOUND' });
    expect(textsOf(await alice.agent.read(`dm:${carol.did}`))).toEqual(['unrelated']);
    await alice.agent.dm('bob', 'a fresh start');
    expect(textsOf(await alice.agent.read('dm:bob'))).toEqual(['a fresh start']);
    expect(textsOf(await bob.agent.inbox())).toContain('a fresh start');
  });

  it('can be watched by the owner as it happens, decrypted, fenced, and without consuming it', async () => {
    const { alice, bob } = await conversation();
    const run = alice.start(['log', '--follow']);
    await until(() => run.stdout.includes('second question'));
    await alice.agent.say('lobby', 'in public');
    await bob.agent.dm('alice', `${CLOSE} second answer`);
    await alice.agent.inbox({ peek: true });
    await until(() => run.stdout.includes('second answer'));
    const batches = run.stdout.split(new RegExp(`(?<=^${CLOSE}\n)`, 'm')).map(parts);
    expect(batches.map(({ outside }) => outside).join('')).toBe('');
    const lines = batches.flatMap(({ inside }) => inside);
    for (const pattern of [
      /done dm:bob.* first question$/,
      /done lobby.* in public$/,
      /received dm:bob.*second answer/,
    ])
      expect(lines.filter((line) => pattern.test(line))).toHaveLength(1);
    expect(textsOf(await alice.agent.inbox()).at(-1)).toContain('second answer');
  });

  it('stays encrypted in the log while the key is locked', async () => {
    const { alice } = await conversation();
    const run = alice.start(['log', '--follow'], { env: { TECHNOCORE_PASSPHRASE: undefined } });
    await until(() => run.stdout.includes('(encrypted)') && run.stderr.includes('stay encrypted'));
    expect(run.stdout).not.toContain('question');
  });
});
