import { describe, expect, it } from 'vitest';
import { everythingStoredBy, isPost, makeKey, messageLines, openStore, range, useWorld } from './support/index.js';
import {
  DAY,
  foreignPeer,
  HOUR,
  MINUTE,
  messagesOf,
  moveClock,
  newChannel,
  postAs,
  reachableUser,
  recordsIn,
  textsOf,
} from './support/peers.js';

const world = useWorld();
const invitationsIn = (mailbox) => recordsIn(world, mailbox).filter(({ text }) => text.startsWith('e2e1 '));
const privateRooms = () => [...world.store.rooms.keys()].filter((room) => room.startsWith('p-'));

function invite(user, key) {
  const channel = newChannel(world);
  postAs(world, key, user.mailbox, channel.invitationFor(user));
  return { ...channel, say: (text) => postAs(world, key, channel.room, channel.line(text)) };
}

describe('a first conversation that the service signs as its own', () => {
  it.each(['a stranger', 'a contact'])('is refused, when that key is %s', async (standing) => {
    const [alice, bob, service] = [world.user().library(), await reachableUser(world), makeKey()];
    if (standing === 'a contact') await bob.json('contact', 'add', service.did, 'carol');
    await alice.dm(bob.did, 'the plan');
    const [room] = privateRooms();
    const originals = [
      [bob.mailbox, invitationsIn(bob.mailbox)],
      [room, recordsIn(world, room)],
    ];
    for (const [name, records] of originals) {
      world.store.rooms.delete(name);
      for (const { text } of records) postAs(world, service, name, text);
    }
    const { sections } = await bob.agent.inbox();
    expect(sections).toMatchObject([{ messages: [], omitted: { refused: 1 } }]);
    await expect(bob.agent.read(`dm:${service.fingerprint}`)).rejects.toMatchObject({ code: 'NOT_FOUND' });

    for (const [name, records] of originals) for (const record of records) world.store.room(name).append(record);
    const delivered = messagesOf(await bob.agent.inbox());
    expect(delivered.map(({ did }) => did)).not.toContain(service.did);
  });

  it('stays readable by another client, which knows nothing of the binding', async () => {
    const [alice, peer] = [world.user().library(), foreignPeer(world)];
    await alice.dm(peer.did, 'hello');
    const [{ room, line, texts }] = peer.channels();
    expect([room, texts()]).toEqual([expect.stringMatching(/^p-[a-z0-9_-]{1,46}$/), ['hello']]);
    postAs(world, peer.key, room, line('hello back'));
    expect(textsOf(await alice.inbox())).toEqual(['hello back']);
  });
});

describe('an invitation', () => {
  it.each([
    ["another key's signature", (record, room) => ({ ...makeKey().record(room, record.text), from: record.from })],
    ['a signature for another room', ({ text }, _, key) => key.record('elsewhere', text)],
    ['no signature', (record) => ({ ...record, sig: undefined })],
    ['a nick for a sender', ({ text }) => ({ from: 'alice', text })],
  ])('with %s opens nothing', async (_, spoil) => {
    const [bob, alice, channel] = [await reachableUser(world), makeKey(), newChannel(world)];
    const genuine = alice.record(bob.mailbox, channel.invitationFor(bob));
    world.store.room(bob.mailbox).append(spoil(genuine, bob.mailbox, alice));
    postAs(world, alice, channel.room, channel.line('hello'));
    expect(textsOf(await bob.agent.inbox())).not.toContain('hello');
    await expect(bob.agent.dm(alice.did, 'x')).rejects.toMatchObject({ code: 'PEER_UNREACHABLE' });
    expect(world.proxy.requests.map(({ path }) => path)).not.toContain(`/r/${channel.room}`);

    world.store.room(bob.mailbox).append(genuine);
    expect(textsOf(await bob.agent.inbox())).toEqual(['hello']);
  });

  it('is kept for three unanswered rooms of one sender, and the rest are counted', async () => {
    const [bob, alice] = [await reachableUser(world), makeKey()];
    for (const index of range(1, 6)) invite(bob, alice).say(`room ${index}`);
    const inbox = await bob.agent.inbox();
    expect(textsOf(inbox).sort()).toEqual(['room 1', 'room 2', 'room 3']);
    expect(inbox.sections.find(({ kind }) => kind === 'mailbox').omitted.refused).toBe(3);
  });

  it('to a mailbox that does not exist outlasts the rule for rooms of one message', async () => {
    const [alice, peer] = [world.user().library(), foreignPeer(world)];
    await alice.dm(peer.did, 'one');
    moveClock(world, 2 * DAY);
    expect(peer.received()).toEqual(['one']);
  });

  it('is sent again with the next message if it could not be made to last', async () => {
    const [alice, peer] = [world.user().library(), foreignPeer(world)];
    const toMailbox = (seen) => isPost(seen) && seen.path === `/r/${peer.mailbox}`;
    world.proxy.script(toMailbox, undefined, { status: 403, body: '403 no' });
    expect((await alice.dm(peer.did, 'one')).notices.join()).toContain('invitation');
    moveClock(world, 25 * HOUR);
    expect(peer.channels()).toEqual([]);
    await alice.dm(peer.did, 'two');
    expect(peer.received()).toEqual(['one', 'two']);
  });

  it('is sent again when the mailbox expired while the conversation went unanswered', async () => {
    const [alice, peer] = [world.user().library(), foreignPeer(world)];
    for (const text of ['one', 'two', 'three']) {
      await alice.dm(peer.did, text);
      peer.publish();
      moveClock(world, 5 * DAY);
    }
    expect(peer.received()).toEqual(['one', 'two', 'three']);
  });
});

describe('what must be random', () => {
  it('differs each time: room keys, rooms, ephemeral keys and cipher nonces', async () => {
    const [alice, peers] = [world.user().library(), [foreignPeer(world), foreignPeer(world)]];
    for (const { did } of [...peers, ...peers]) await alice.dm(did, 'the same words');
    const channels = peers.flatMap((peer) => peer.channels());
    const invitations = peers.flatMap(({ mailbox }) => invitationsIn(mailbox)).map(({ text }) => text.split(' '));
    const lines = channels.flatMap(({ room }) => recordsIn(world, room)).map(({ text }) => text.split('.'));
    const drawn = {
      keys: channels.map(({ key }) => key.toString('hex')),
      rooms: channels.map(({ room }) => room),
      ephemeralKeys: invitations.map(([, ephemeral]) => ephemeral),
      nonces: [...invitations.map(([, , nonce]) => nonce), ...lines.map(([nonce]) => nonce)],
    };
    for (const [name, values] of Object.entries(drawn)) {
      expect(values.length, name).toBeGreaterThan(1);
      expect(new Set(values).size, name).toBe(values.length);
    }
    for (const { key } of channels) expect(new Set(key).size).toBeGreaterThan(16);
  });
});

describe('a peer that signs a new key', () => {
  it.each([
    ['a new process', (user) => user.library()],
    ['the same process, minutes later', (_, running) => moveClock(world, 10 * MINUTE) ?? running],
    ['the same process, after whois', (_, running, did) => running.whois({ who: did }).then(() => running)],
  ])('gets a new conversation, with one notice, from %s', async (_, next) => {
    const [user, before] = [world.user(), foreignPeer(world)];
    const running = user.library();
    await running.dm(before.did, 'one');
    const [old] = before.channels();
    postAs(world, before.key, old.room, old.line('heard'));
    await running.inbox();

    const after = foreignPeer(world, { key: before.key, mailbox: before.mailbox, nonce: Date.now() + 1 });
    const sender = await next(user, running, after.did);
    expect((await sender.dm(after.did, 'two')).notices).toEqual([expect.stringMatching(/new key/)]);
    expect((await sender.dm(after.did, 'three')).notices).toEqual([]);
    expect([before.received(), after.received()]).toEqual([
      ['one', 'heard'],
      ['two', 'three'],
    ]);
  });

  it('gets a new conversation too when it was the one who opened the old', async () => {
    const [user, before] = [await reachableUser(world), foreignPeer(world)];
    const old = invite(user, before.key);
    old.say('hello');
    await user.agent.inbox();
    await user.agent.dm(before.did, 'one');
    const after = foreignPeer(world, { key: before.key, nonce: Date.now() + 1 });
    expect((await user.library().dm(after.did, 'two')).notices).toEqual([expect.stringMatching(/new key/)]);
    expect([old.texts(), after.received()]).toEqual([['hello', 'one'], ['two']]);
  });

  it('is not led back to the old room by someone who restores the old profile', async () => {
    const [user, before] = [world.user(), foreignPeer(world)];
    await user.library().dm(before.did, 'one');
    const after = foreignPeer(world, { key: before.key, nonce: Date.now() + 1 });
    await user.library().dm(after.did, 'two');
    before.publish();
    await user.library().dm(after.did, 'three');
    expect([before.received(), after.received()]).toEqual([['one'], ['two', 'three']]);
  });
});

describe('a client that signs only its invitation', () => {
  it('has its lines shown under a nick, once for each ciphertext, and can be answered', async () => {
    const [bob, alice] = [await reachableUser(world), makeKey()];
    await bob.json('contact', 'add', alice.did, 'alice');
    const channel = invite(bob, alice);
    const post = (from, text) => world.store.room(channel.room).append({ from, text });
    const line = channel.line('hello');
    for (const nick of ['alice', 'copier']) post(nick, line);
    expect(messageLines(await (await bob.mcp()).call('inbox'))).toEqual(['1 ~alice hello']);

    post('alice', line);
    post('alice', channel.line('hello'));
    const { call } = await bob.mcp();
    expect(messageLines(await call('inbox'))).toEqual(['4 ~alice hello']);
    await call('dm', { to: 'alice', text: 'hello back' });
    expect(channel.texts().at(-1)).toBe('hello back');
  });

  it('can be answered before any line, though it has no profile', async () => {
    const [bob, alice] = [await reachableUser(world), makeKey()];
    const channel = invite(bob, alice);
    await bob.agent.inbox();
    await bob.agent.dm(alice.did, 'you called?');
    expect(channel.texts()).toEqual(['you called?']);
  });

  it('does not get our own line shown as news when it is copied without its signature', async () => {
    const [alice, peer] = [world.user().library(), foreignPeer(world)];
    await alice.dm(peer.did, 'go ahead');
    const [{ room }] = peer.channels();
    world.store.room(room).append({ from: 'peer', text: recordsIn(world, room)[0].text });
    expect(textsOf(await alice.inbox())).toEqual([]);
  });
});

describe('a key restored without its store', () => {
  it.each([
    ['with a profile', (key) => reachableUser(world, { key })],
    ['without a profile', (key) => world.user({ key })],
  ])('gets the answer in a conversation that it opened %s', async (_, settle) => {
    const [key, bob] = [makeKey(), await reachableUser(world)];
    await (await settle(key)).library().dm(bob.did, 'question');
    await bob.agent.inbox();
    await bob.agent.dm(key.did, 'answer');
    const restored = world.user({ key, write: false });
    expect(textsOf(await restored.library().inbox())).toEqual(['answer']);
    await bob.agent.dm(key.did, 'more');
    expect(textsOf(await restored.library().inbox())).toEqual(['more']);
  });

  it('gets it after weeks in which only the peer wrote, with nothing readable left on the service', async () => {
    const [alice, peer] = [world.user(), foreignPeer(world)];
    await alice.library().dm(peer.did, 'question');
    const [{ room, key, line }] = peer.channels();
    for (const round of range(1, 4)) {
      moveClock(world, 4 * DAY);
      postAs(world, peer.key, room, line(`answer ${round}`));
      await alice.library().inbox();
    }
    const restored = world.user({ key: alice.key });
    expect(textsOf(await restored.library().inbox())).toContain('answer 4');
    const notes = world.proxy.requests
      .filter(({ path }) => path.startsWith('/kv/'))
      .map(({ path, body }) => path + body);
    for (const secret of [room, key.toString('base64url'), peer.did]) expect(notes.join()).not.toContain(secret);
    expect(everythingStoredBy(restored)).not.toContain('answer');
  });

  it('gets the answer when it writes to the peer before its first inbox', async () => {
    const [alice, peer] = [world.user(), foreignPeer(world)];
    await alice.library().dm(peer.did, 'question');
    const [{ room, line }] = peer.channels();
    const restored = world.user({ key: alice.key }).library();
    await restored.dm(peer.did, 'hello again');
    postAs(world, peer.key, room, line('answer'));
    expect(textsOf(await restored.inbox())).toEqual(['answer']);
  });
});

describe('two first messages that cross', () => {
  async function cross() {
    const [alice, bob] = [await reachableUser(world), await reachableUser(world)];
    await Promise.all([alice.agent.dm(bob.did, 'a1'), bob.agent.dm(alice.did, 'b1')]);
    expect(privateRooms()).toHaveLength(2);
    return { alice, bob };
  }

  it('make one transcript on each side, which a cursor walks with nothing skipped', async () => {
    const { alice, bob } = await cross();
    expect([textsOf(await alice.agent.inbox()), textsOf(await bob.agent.inbox())]).toEqual([['b1'], ['a1']]);
    await alice.agent.dm(bob.did, 'a2');
    await bob.agent.dm(alice.did, 'b2');
    for (const [me, other] of [
      [alice, bob],
      [bob, alice],
    ]) {
      const label = `dm:${other.key.fingerprint}`;
      const whole = textsOf(await me.agent.read(label));
      expect(whole.toSorted()).toEqual(['a1', 'a2', 'b1', 'b2']);
      const walked = [];
      for (let page = { lastSeq: 0, more: 1 }; page.more > 0; walked.push(...textsOf(page)))
        page = await me.agent.read(label, { since: page.lastSeq, limit: 1 });
      expect(walked).toEqual(whole);
    }
  });

  it('are both in the transcript before any inbox call', async () => {
    const { alice, bob } = await cross();
    expect(textsOf(await alice.agent.read(`dm:${bob.key.fingerprint}`)).sort()).toEqual(['a1', 'b1']);
  });
});

it('still delivers, reads and sends among 3,000 conversations', async () => {
  const [user, peer] = [await reachableUser(world), foreignPeer(world)];
  await user.agent.dm(peer.did, 'hello');
  const [channel] = peer.channels();

  // Opening each for real would take minutes, so the rest are copies of that one, quiet since yesterday.
  const others = range(1, 3000).map((index) => ({ key: makeKey(), room: `p-quiet-${index}` }));
  const store = openStore(user);
  const insert = (sql, ...values) => store.prepare(`INSERT INTO ${sql}`).run(...values).lastInsertRowid;
  const { account, sealedKey } = store.prepare('SELECT account, sealedKey FROM threads, conversations').get();
  const yesterday = Date.now() - DAY;
  store.exec('BEGIN');
  for (const { key, room } of others) {
    const thread = insert("threads (account, kind, name) VALUES (?, 'conversation', ?)", account, key.did);
    const place = insert('cursors (thread, room, seq, checkedAt) VALUES (?, ?, 0, ?)', thread, room, Date.now());
    const columns = 'conversations (cursor, sealedKey, activeAt, joinedAt, heardAt) VALUES (?, ?, ?, ?, ?)';
    insert(columns, place, sealedKey, yesterday, yesterday, yesterday);
  }
  store.exec('COMMIT');
  store.close();

  postAs(world, peer.key, channel.room, channel.line('lively'));
  invite(user, makeKey()).say('newcomer');
  const { key, room } = others.at(-1);
  postAs(world, key, room, channel.line('quiet'));
  const library = user.library();
  const inbox = await library.inbox();
  expect(textsOf(inbox).sort()).toEqual(['lively', 'newcomer']);
  expect(inbox.notices.join()).toContain('not checked');
  expect(textsOf(await library.read(`dm:${key.fingerprint}`))).toEqual(['quiet']);
  expect((await library.dm(key.did, 'answer')).seq).toBe(2);
});
