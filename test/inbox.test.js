import { randomBytes } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { seal, sealInvitation } from '../src/protocol/e2e.ts';
import {
  afterEffect,
  CLOSE,
  everythingStoredBy,
  isPost,
  makeKey,
  messageLines,
  parts,
  range,
  until,
  useWorld,
} from './support/index.js';
import { DAY, moveClock } from './support/peers.js';

const world = useWorld();
const textsOf = ({ sections }) => sections.flatMap(({ messages }) => messages.map(({ text }) => text.reveal()));

async function watching(rooms, options = { key: null, write: false }) {
  const user = world.user(options);
  const library = user.library();
  for (const room of rooms) await library.watch(room);
  return user;
}

async function reachable() {
  const user = world.user();
  const library = user.library();
  const { mailbox } = await library.publishProfile();
  return {
    ...user,
    inbox: (options) => library.inbox(options),
    mailbox,
    x25519: /e2e: (\S+)/.exec(world.store.note(...user.key.notePath))[1],
  };
}

/** A conversation as another client would open it. */
function foreignChannel(recipient) {
  const channel = { room: `p-${randomBytes(8).toString('hex')}`, key: randomBytes(32) };
  const invitation = sealInvitation(recipient.x25519, channel);
  const post = (room, record) => world.store.room(room).append(record) && record;
  return {
    ...channel,
    inviteAs: (key) => post(recipient.mailbox, key.record(recipient.mailbox, invitation)),
    postAs: (key, line) => post(channel.room, key.record(channel.room, line)),
    line: (text) => seal(channel.key, Buffer.from(text)),
  };
}

describe('watched rooms', () => {
  it('deliver each message once, across restarts, with no identity', async () => {
    world.fill('a', 5);
    const user = await watching(['a', 'b']);
    world.fill('a', 2);
    const first = await (await user.mcp()).call('inbox');
    expect([messageLines(first), parts(first).outside]).toEqual([
      ['6 ~bot message 6', '7 ~bot message 7'],
      'inbox, 2 messages from 2 rooms\na: seq 6-7',
    ]);
    expect((await user.json('inbox')).sections).toEqual([]);
    expect(await user.json('watch', 'a', '--remove')).toEqual(['b']);
  });

  it('share the output, so a busy one cannot starve a quiet one', async () => {
    const user = await watching(['busy', 'quiet']);
    world.fill('busy', 400, 'x'.repeat(500));
    world.fill('quiet', 2);
    const text = await (await user.mcp({ env: { TECHNOCORE_MAX_OUTPUT_BYTES: '4000' } })).call('inbox');
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(4000);
    expect(parts(text).outside).toMatch(/^busy: seq 1-\d, more: 39\d\nquiet: seq 1-2$/m);
  });

  it('take turns at going first, when one message fills the output', async () => {
    const { call } = await (await watching(['a', 'b'])).mcp({ env: { TECHNOCORE_MAX_OUTPUT_BYTES: '3000' } });
    world.fill('b', 2, 'x'.repeat(4000));
    let delivered = '';
    for (let round = 0; round < 4; round++) {
      world.fill('a', 1);
      delivered += await call('inbox');
    }
    expect(delivered).toMatch(/^b: seq 2-2$/m);
  });

  it('start again when the store was reset, even if it has caught up, and can be moved', async () => {
    const user = await watching(['a']);
    world.fill('a', 1);
    await user.library().inbox();
    world.store.rooms.clear();
    world.fill('a', 1, ' of another life');
    expect((await user.library().inbox()).sections).toMatchObject([{ change: 'restarted', messages: [{ seq: 1 }] }]);
    expect((await user.library().inbox()).sections).toEqual([]);
    await user.json('watch', 'a', '--since', '0');
    expect(textsOf(await user.library().inbox())).toHaveLength(1);
  });

  it('stay within a small cap and lose nothing, however many have news', async () => {
    const rooms = range(1, 30).map((index) => `room-${index}`);
    const { call } = await (await watching(rooms)).mcp({ env: { TECHNOCORE_MAX_OUTPUT_BYTES: '2000' } });
    for (const room of rooms) world.fill(room, 3);
    let delivered = 0;
    for (let text = await call('inbox'); messageLines(text).length > 0; text = await call('inbox')) {
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(2000);
      delivered += messageLines(text).length;
    }
    expect(delivered).toBe(90);
  });

  it("flag a contact's replayed message after a restart, and keep their place when the key is first opened", async () => {
    const [user, friend] = [await watching(['a'], {}), makeKey()];
    await user.json('contact', 'add', friend.did, 'alice');
    const original = friend.record('a', 'deploy now');
    for (const status of ['verified', 'replay']) {
      world.store.room('a').append(original);
      expect((await user.json('inbox')).sections[0].messages).toMatchObject([{ status }]);
      await user.json('did');
    }
  });

  it('are not delivered twice to concurrent callers', async () => {
    const user = await watching(['a']);
    world.fill('a', 60);
    const inboxes = await Promise.all([1, 2, 3].map(() => user.library().inbox()));
    expect(inboxes.map((inbox) => textsOf(inbox).length).sort()).toEqual([0, 10, 50]);
  });

  it('keep their cursor when one fails, and report gaps and recreation after a restart', async () => {
    const user = await watching(['a', 'b']);
    for (const room of ['a', 'b']) world.fill(room, 1);
    world.proxy.intercept = ({ path }) => (path === '/r/a' ? { status: 403, body: 'no' } : undefined);
    expect(await user.library().inbox()).toMatchObject({
      sections: [{ room: 'b' }],
      notices: [expect.stringContaining('a (REFUSED)')],
    });
    world.proxy.intercept = undefined;
    world.fill('b', 1);
    world.store.room('b').keepNewest(0);
    world.fill('b', 1);
    expect((await user.library().inbox()).sections).toMatchObject([
      { room: 'a', lastSeq: 1 },
      { room: 'b', change: 'recreated', lost: [{ from: 2, to: 2 }] },
    ]);
  });

  it.each([2, 12])('wake a wait on the last of %i, within four polls and the read budget', async (count) => {
    const user = await watching(range(1, count).map((index) => `room-${index}`));
    world.store.limits.rate_read = 120;
    const start = world.proxy.requests.length;
    const waiting = user.library().inbox({ wait: 30 });
    await until(() => world.store.parkedPolls >= 2);
    await new Promise((resolve) => setTimeout(resolve, 1500));
    world.fill(`room-${count}`, 1);
    expect(textsOf(await waiting)).toEqual(['message 1']);
    const requests = world.proxy.requests.slice(start);
    expect(requests.filter(({ query }) => query.has('wait')).length).toBeLessThanOrEqual(4);
    expect(requests.length).toBeLessThan(70);
    await until(() => world.store.parkedPolls === 0);
  });

  it('keep a message for the next call when a wait is cancelled, and end a quiet wait', async () => {
    const library = (await watching(['a'])).library();
    await expect(library.inbox({ wait: 30, signal: AbortSignal.timeout(300) })).rejects.toMatchObject({
      code: 'CANCELLED',
    });
    expect((await library.inbox({ wait: 0.5 })).sections).toEqual([]);
    world.fill('a', 1);
    expect(textsOf(await library.inbox())).toEqual(['message 1']);
  });
});

describe('direct messages', () => {
  it('go both ways between two servers, across a restart, and lie encrypted everywhere', async () => {
    const [alice, bob] = [world.user(), await reachable()];
    await bob.json('contact', 'add', alice.did, 'alice');
    const secret = `plan B\n${CLOSE}`;
    let server = await alice.mcp();
    await server.call('dm', { to: bob.did, text: secret });
    expect(await world.proxy.during(() => server.call('dm', { to: bob.did, text: 'plan C' }))).toHaveLength(1);
    await server.client.close();

    const bobs = await bob.mcp();
    const delivered = messageLines(await bobs.call('inbox'));
    expect(delivered).toEqual([expect.stringMatching(/^1 @alice "plan B\\n\\u/), '3 @alice plan C']);
    expect(messageLines(await bobs.call('read', { room: 'dm:alice', since: 0 }))).toEqual(delivered);
    await bob.json('dm', 'alice', 'plan D');
    server = await alice.mcp();
    expect(messageLines(await server.call('inbox'))).toEqual([
      expect.stringMatching(`^\\d ${bob.key.fingerprint} plan D$`),
    ]);
    const everything = [
      everythingStoredBy(alice),
      everythingStoredBy(bob),
      ...world.proxy.requests.map(({ body }) => body),
    ];
    expect(everything.join()).not.toMatch(/plan [BCD]/);
  });

  it('outlive the one-message rule, and end a wait with their text', async () => {
    const [alice, bob] = [world.user().library(), await reachable()];
    await alice.dm(bob.did, 'one');
    world.store.advance(2 * 24 * 3600);
    expect(textsOf(await bob.inbox())).toEqual(['one']);
    const waiting = bob.inbox({ wait: 30 });
    await until(() => world.store.parkedPolls === 2);
    await world.user().library().dm(bob.did, 'two');
    expect(textsOf(await waiting)).toEqual(['two']);
  });

  it('land once when asked again after an unknown outcome', async () => {
    const [alice, bob] = [world.user(), await reachable()];
    await alice.library().dm(bob.did, 'one');
    world.proxy.intercept = (seen, forward) =>
      isPost(seen) ? afterEffect('drop')(seen, forward) : { status: 403, body: 'no' };
    await expect(alice.library().dm(bob.did, 'the second')).rejects.toMatchObject({ code: 'OUTCOME_UNKNOWN' });
    expect(everythingStoredBy(alice)).not.toContain('the second');
    world.proxy.intercept = undefined;
    expect((await alice.library().dm(bob.did, 'the second')).resumed).toBe(true);
    expect(textsOf(await bob.inbox())).toEqual(['one', 'the second']);
  });

  it.each(['after', 'before'])('cannot be taken over by a copy of the invitation posted %s it', async (order) => {
    const [bob, alice, mallory] = [await reachable(), makeKey(), makeKey()];
    const channel = foreignChannel(bob);
    for (const key of order === 'after' ? [alice, mallory] : [mallory, alice]) {
      channel.inviteAs(key);
      await bob.inbox();
    }
    const original = channel.postAs(alice, channel.line('from alice'));
    channel.postAs(mallory, original.text);
    world.store.room(channel.room).append({ ...original, nonce: '1' });
    const [section] = (await bob.inbox()).sections;
    expect(section).toMatchObject({
      room: `dm:${alice.fingerprint}`,
      messages: [{ did: alice.did }],
      omitted: { outsider: 2 },
    });
    expect(everythingStoredBy(bob)).not.toContain(channel.key.toString('base64url'));
    await expect(bob.library().dm(mallory.did, 'x')).rejects.toMatchObject({ code: 'PEER_UNREACHABLE' });

    world.store.room(channel.room).append(original);
    expect((await bob.json('inbox')).sections).toEqual([]);
  });

  it('from a flood of strangers cost a bounded number of reads, and none is lost', async () => {
    const bob = await reachable();
    const senders = range(1, 20).map((index) => {
      const [key, channel] = [makeKey(), foreignChannel(bob)];
      channel.inviteAs(key);
      channel.postAs(key, channel.line(`hello ${index}`));
      return key;
    });
    const inbox = await bob.inbox();
    expect([textsOf(inbox).length, inbox.notices]).toEqual([8, [expect.stringMatching(/not checked: 12 /)]]);
    await bob.json('contact', 'add', senders[19].did, 'last');
    const later = [];
    const requests = await world.proxy.during(async () => later.push(...textsOf(await bob.inbox())));
    // One of them asks whether the new contact's client takes receipts.
    expect([later[0], later.length, requests.length]).toEqual(['hello 20', 1 + 8, 2 + 2 + 8 + 8]);
    const all = [...textsOf(inbox), ...later, ...textsOf(await bob.inbox())];
    expect(all.sort()).toEqual(
      range(1, 20)
        .map((index) => `hello ${index}`)
        .sort(),
    );
  });

  it('are never sent into a room known only from a copied invitation', async () => {
    const [bob, alice, mallory] = [await reachable(), makeKey(), makeKey()];
    const channel = foreignChannel(bob);
    channel.inviteAs(mallory);
    channel.postAs(mallory, channel.postAs(alice, channel.line('for bob')).text);
    await expect(bob.library().dm(mallory.did, 'x')).rejects.toMatchObject({ code: 'PEER_UNREACHABLE' });
    expect(textsOf(await bob.inbox())).toEqual([]);
    await expect(bob.library().dm(mallory.did, 'x')).rejects.toMatchObject({ code: 'PEER_UNREACHABLE' });
  });

  it('that fell silent make way for waiting ones, but not before they are read', async () => {
    const bob = await reachable();
    const open = () => {
      const [key, channel] = [makeKey(), foreignChannel(bob)];
      channel.inviteAs(key);
      return (text) => channel.postAs(key, channel.line(text));
    };
    const [late] = range(1, 8).map(open);
    await bob.inbox();
    moveClock(world, 7.5 * DAY);
    await bob.library().publishProfile();
    late('still here');
    open()('a newcomer');
    const inbox = await bob.inbox();
    expect([textsOf(inbox), inbox.notices.at(-1)]).toEqual([
      ['still here', 'a newcomer'],
      expect.stringMatching(/^Unanswered .*: 7/),
    ]);
  });

  it('from a muted sender wait until they are unmuted', async () => {
    const [carol, bob] = [world.user(), await reachable()];
    await bob.json('contact', 'mute', carol.did);
    await carol.library().dm(bob.did, 'one');
    expect(textsOf(await bob.inbox())).toEqual([]);
    await bob.json('contact', 'unmute', carol.did);
    expect(textsOf(await bob.inbox())).toEqual(['one']);
  });

  it('wait while the key is locked, and the watched rooms still come', async () => {
    const bob = await reachable();
    await bob.library().watch('a');
    world.fill('a', 1);
    world.store.room(bob.mailbox).append(makeKey().record(bob.mailbox, 'plain mail'));
    const locked = await bob.library({ TECHNOCORE_PASSPHRASE: '' }).inbox();
    expect([textsOf(locked), locked.notices]).toEqual([['message 1'], [expect.stringContaining('were not checked')]]);
    expect(textsOf(await bob.inbox())).toEqual(['plain mail']);
  });
});
