import { describe, expect, it } from 'vitest';
import { isPost, makeKey, parts, useWorld } from './support/index.js';
import { DAY, moveClock } from './support/peers.js';

const world = useWorld();
const X25519 = Buffer.alloc(32, 9).toString('base64url');
const e2e = (key, mailbox, nonce, signer = key) =>
  `e2e: ${X25519} ${mailbox} ${nonce} ${signer.sign(`e2e|${key.did}|${X25519}|${mailbox}|${nonce}`)}`;
const setNote = (key, tokens) => world.store.setNote(...key.notePath, `${key.did} ${tokens}`);

describe('publishing', () => {
  it('makes a lasting mailbox and a sharded note, keeps unknown tokens, and is safe to repeat', async () => {
    const user = world.user();
    world.store.setNote('did', user.key.fingerprint, `${user.did} tclk1:a,b mailbox: old`);
    const { mailbox } = await user.json('profile', 'publish');
    const note = world.store.note(...user.key.notePath);
    expect(note).toMatch(
      new RegExp(
        `^${user.did} x25519:(\\S{43}) mailbox:${mailbox} e2e: \\1 ${mailbox} \\d+ \\S{86} receipts1:\\S{86} tclk1:a,b$`,
      ),
    );
    world.store.advance((DAY * 0.9) / 1000);
    // Also from another machine, with the key file alone.
    for (const again of [user, world.user({ key: user.key })]) await again.library().publishProfile();
    expect([world.store.note(...user.key.notePath), world.texts(mailbox).length]).toEqual([note, 2]);
  });

  it.each([{ max_rooms: 0 }, { max_notes_per_ns: 0 }])('fails, and advertises nothing, under %j', async (limits) => {
    Object.assign(world.store.limits, limits);
    const user = world.user();
    await expect(user.library().publishProfile()).rejects.toMatchObject({ code: 'SERVICE_FULL' });
    expect(world.store.note(...user.key.notePath)).toBeUndefined();
  });

  it('reports an overwritten note and a vanished one with the repair', async () => {
    const user = world.user();
    const library = user.library();
    await library.publishProfile();
    world.store.setNote(...user.key.notePath, makeKey().did);
    expect((await library.inbox()).notices).toEqual([expect.stringMatching(/overwritten.*profile publish/)]);
    await library.publishProfile();
    expect((await library.checkProfile()).problems).toEqual([]);
    world.store.advance((8 * DAY) / 1000);
    expect(await user.cli(['profile'])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/note has vanished.*\n.*mailbox has vanished/),
    });
  });

  it('is renewed by the inbox when due, only while writing is on', async () => {
    const user = world.user();
    await user.library().publishProfile();
    moveClock(world, 4 * DAY);
    for (const settings of [{ TECHNOCORE_ALLOW_WRITE: '0' }, { TECHNOCORE_WRITE_TO: 'lobby' }]) {
      const requests = await world.proxy.during(async () =>
        expect((await user.library(settings).inbox()).notices[0]).toContain('due for renewal'),
      );
      expect(requests.filter(isPost)).toEqual([]);
    }
    expect((await user.library({ TECHNOCORE_CONFIRM: '1' }).inbox()).notices).toEqual([
      'Renewed the profile and mailbox.',
    ]);
    world.store.advance((6 * DAY) / 1000);
    expect((await user.library().checkProfile()).problems).toEqual([]);
  });
});

describe('whois', () => {
  it('keeps signed facts apart from hints, and verifies before it ranks', async () => {
    const [key, agent, forger] = [makeKey(), makeKey().did, makeKey()];
    const delegate = (scope, expires, nonce, signer = key) =>
      `delegate: ${agent} ${scope} ${expires} ${nonce} ${signer.sign(`delegate|${key.did}|${agent}|${scope}|${expires}|${nonce}`)}`;
    setNote(
      key,
      `mailbox:mb-hint ${e2e(key, 'mb-real', 5)} ${e2e(key, 'mb-forged', 9, forger)} ${delegate('r:a', 4e9, 1)} ${delegate('*', 4e9, 2, forger)}`,
    );
    const { call } = await world.user({ key: null }).mcp();
    const { inside, outside } = parts(await call('whois', { who: key.fingerprint }));
    expect(inside).toEqual([
      'signed e2e: mailbox mb-real',
      expect.stringMatching(/^signed delegate: \S+ for r:a until 2096/),
      expect.stringMatching(/^unsigned hints.*mb-hint.*mb-forged/),
    ]);
    expect(outside).toMatch(new RegExp(`^did: ${key.did}\n.*2 records in the profile did not verify$`, 's'));

    setNote(key, `${delegate('*', 4e9, 1)} ${delegate('*', 1, 2)}`);
    expect(await call('whois', { who: key.did })).not.toContain('delegate');
  });

  it('finds a DID by message, by a fingerprint it has seen, and at the legacy address', async () => {
    const [key, old] = [makeKey(), makeKey()];
    world.store.room('a').append(key.record('a', 'x'));
    world.fill('a', 300);
    world.store.setNote('did', old.fingerprint, old.did);
    const library = world.user().library();
    await expect(library.whois({ who: key.fingerprint })).rejects.toMatchObject({ code: 'NOT_FOUND' });
    expect(await library.whois({ room: 'a', seq: 1 })).toMatchObject({
      did: key.did,
      status: 'verified',
      note: 'missing',
    });
    for (const { did, fingerprint } of [key, old]) expect((await library.whois({ who: fingerprint })).did).toBe(did);
    await expect(library.whois({ room: 'a', seq: 2 })).rejects.toThrow('unsigned');
  });
});

describe('a first direct message', () => {
  it('goes only to a signed record, and not to an older one than was seen', async () => {
    const [user, peer] = [world.user(), makeKey()];
    const library = user.library();
    for (const tokens of [
      `x25519:${X25519}`,
      `x25519:${X25519} mailbox:mb-a`,
      e2e(peer, 'mb-a', 1, makeKey()),
      e2e(peer, 'lobby', 1),
      e2e(peer, 'd-p-plans', 1),
    ]) {
      setNote(peer, tokens);
      await expect(library.dm(peer.did, 'x')).rejects.toMatchObject({ code: 'PEER_UNREACHABLE' });
    }
    setNote(peer, e2e(peer, 'mb-a', 5));
    await user.json('whois', peer.did);
    setNote(peer, e2e(peer, 'mb-old', 4));
    await expect(library.dm(peer.did, 'x')).rejects.toMatchObject({ code: 'STALE_PROFILE' });
    expect(world.proxy.requests.filter(isPost)).toEqual([]);
    setNote(peer, e2e(peer, 'mb-new', 6));
    expect((await library.dm(peer.did, 'x')).notices.slice(0, 1)).toEqual([
      expect.stringContaining('new mailbox or key'),
    ]);
  });

  it('reaches a peer who restored the key file alone', async () => {
    const [alice, bob] = [world.user().library(), world.user()];
    for (const library of [alice, bob.library()]) await library.publishProfile();
    await bob.library().dm(await alice.did(), 'one');
    await alice.inbox();
    const restored = world.user({ key: bob.key }).library();
    await restored.publishProfile();
    moveClock(world, 4 * DAY);
    await alice.dm(bob.did, 'two');
    expect(
      (await restored.inbox()).sections.flatMap(({ messages }) => messages.map(({ text }) => text.reveal())),
    ).toEqual(['two']);
  });

  it('is invited to again after days without an answer', async () => {
    const [library, peer] = [world.user().library(), makeKey()];
    setNote(peer, e2e(peer, 'mb-a', 1));
    const invitations = [(await library.dm(peer.did, 'one')).invited, (await library.dm(peer.did, 'two')).invited];
    moveClock(world, 4 * DAY);
    expect([...invitations, (await library.dm(peer.did, 'three')).invited]).toEqual([true, false, true]);
  });
});

it('manages contacts, and keeps their names unambiguous', async () => {
  const [user, one, two] = [world.user(), makeKey(), makeKey()];
  await user.json('contact', 'add', one.did, 'alice');
  for (const name of ['alice', 'me', one.fingerprint])
    expect((await user.cli(['contact', 'add', two.did, name])).code).toBe(2);
  expect(await user.json('contact', 'mute', '@alice')).toEqual([{ did: one.did, name: 'alice', muted: true }]);
  expect(await user.json('contact', 'remove', one.fingerprint)).toEqual([]);
});

describe('a note that another tool wrote for this DID', () => {
  it('keeps its tokens, wherever the DID stands', async () => {
    const user = world.user();
    const tokens = `technocore-profile-v1 did:${user.did} agent:wren contribution:/kv/contrib/fc5f x:@wren`;
    world.store.setNote(...user.key.notePath, tokens);
    expect((await user.json('whois', user.key.fingerprint)).note).toBe('found');
    expect((await user.json('profile', 'publish')).replaced).toBeUndefined();
    expect(
      world.store
        .note(...user.key.notePath)
        .split(' ')
        .slice(9)
        .join(' '),
    ).toBe(tokens);
  });

  it('is ours when it holds only a record that we signed, which outlasts any padding', async () => {
    const [user, agent] = [world.user(), makeKey().did];
    const record = `delegate: ${agent} * 4000000000 1 ${user.key.sign(`delegate|${user.did}|${agent}|*|4000000000|1`)}`;
    world.store.setNote(...user.key.notePath, `${'x '.repeat(3980)}${record}`);
    expect((await user.json('whois', user.did)).delegations).toMatchObject([{ agent }]);
    expect((await user.json('profile', 'publish')).replaced).toMatch(/^x( x)+$/);
    expect(world.store.note(...user.key.notePath)).toContain(record);
  });

  it('has what is replaced shown and logged, and its mailbox still read', async () => {
    const user = world.user();
    setNote(user.key, `x25519:${X25519} mailbox:mb-p-oldbox name:wren`);
    world.store.room('mb-p-oldbox').append(makeKey().record('mb-p-oldbox', 'earlier mail'));
    const { inside, outside } = parts((await user.cli(['profile', 'publish'])).stdout);
    const replaced = `x25519:${X25519} mailbox:mb-p-oldbox`;
    expect([inside, outside]).toEqual([[replaced], expect.stringContaining('goes on reading')]);
    expect((await user.library().log()).entries.at(-1)).toMatchObject({ outcome: 'done', replaced });
    expect((await user.json('inbox')).sections.flatMap(({ messages }) => messages)).toMatchObject([
      { text: 'earlier mail' },
    ]);
  });

  it("is told from a stranger's, whose text is shown when it goes", async () => {
    const user = world.user();
    world.store.setNote(...user.key.notePath, 'squatted');
    expect((await user.json('profile', 'publish')).replaced).toBe('squatted');
    expect(world.store.note(...user.key.notePath)).not.toContain('squatted');
  });
});
