import { randomBytes } from 'node:crypto';
import { cpSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { isPost, makeKey, range, until, useWorld } from './support/index.js';
import { acquainted } from './support/listening.js';
import { textOfParts } from './support/long-text.js';
import {
  cancelMidPost,
  DAY,
  foreignPeer,
  HOUR,
  MINUTE,
  messagesOf,
  moveClock,
  postAs,
  reachableUser,
  textsOf,
} from './support/peers.js';
import { withStore } from './support/store.js';
import { formTeam, PAIR } from './support/teams.js';

const world = useWorld();
const pass = (ms) => moveClock(world, ms);
const postCount = () => world.proxy.requests.filter(isPost).length;
const unreadOf = async (user) => (await user.agent.status()).conversations[0].unread;

async function pair(options) {
  const [alice, bob] = [await reachableUser(world), await reachableUser(world, options)];
  await alice.agent.addContact(bob.did, 'bob');
  await bob.agent.addContact(alice.did, 'alice');
  return [alice, bob];
}

/** One inbox check each, some time apart. Returns the texts that they delivered. */
async function visit(...users) {
  const texts = [];
  for (const { agent } of users) {
    pass(2 * MINUTE);
    texts.push(...textsOf(await agent.inbox()).filter((text) => !text.startsWith('mailbox ')));
  }
  return texts;
}

const reachesOf = async ({ agent }, label = 'dm:bob') =>
  (await agent.read(label)).messages.flatMap(({ reach }) => reach ?? []);
describe('the sender of a direct message', () => {
  it('sees it go from undelivered to delivered to read, and no receipt is news', async () => {
    const [alice, bob] = await pair();
    await alice.agent.dm('bob', 'are you there?');
    const tool = await alice.mcp();
    expect(await tool.call('status')).toMatch(/^undelivered: 1$/m);
    expect(await tool.call('read', { room: 'dm:bob' })).toMatch(/^yours: undelivered 1$/m);
    await tool.client.close();

    expect(await visit(bob)).toEqual(['are you there?']);
    expect(await reachesOf(alice)).toEqual(['delivered']);
    await visit(bob);
    expect(await reachesOf(alice)).toEqual(['read']);
    expect([(await alice.agent.status()).undelivered, await unreadOf(alice)]).toEqual([0, 0]);

    const before = postCount();
    expect(await visit(alice, bob, alice, bob)).toEqual([]);
    expect(postCount()).toBe(before);
  });

  it("is told that it was read by the reader's server, with no further call", async () => {
    const [alice, bob] = await pair();
    await alice.agent.dm('bob', 'hello');
    await (await bob.mcp()).call('inbox');
    await until(async () => `${await reachesOf(alice)}` === 'read');
    expect(await reachesOf(alice)).toEqual(['read']);
  });

  it('gets no receipt from a stranger who has not answered, nor from a reader with writing off', async () => {
    const [alice, bob] = await pair();
    const carol = await reachableUser(world);
    await alice.agent.dm(carol.did, 'cold call');
    await alice.agent.dm('bob', 'hello');
    const before = postCount();
    expect(await visit(carol, { agent: bob.library({ TECHNOCORE_ALLOW_WRITE: '0' }) })).toEqual(['cold call', 'hello']);
    expect(postCount()).toBe(before);
    await carol.agent.dm(alice.did, 'who is this?');
    await visit(carol, alice);
    expect(await reachesOf(alice, `dm:${carol.did}`)).toEqual(['read']);
  });

  it('sees more lines confirmed than one receipt can name, and posts none again', async () => {
    const [alice, bob] = await pair();
    await alice.agent.dm('bob', 'short');
    await alice.agent.dm('bob', 'large', { attach: alice.file('large.bin', randomBytes(850_000)) });
    await visit(bob, bob);
    const posts = postCount();
    await visit(alice);
    expect([await reachesOf(alice), postCount() - posts]).toEqual([
      [expect.not.stringMatching('undelivered'), 'read'],
      0,
    ]);
  });

  it('is told once when it is given up, after which nothing more is posted', async () => {
    const [alice] = await pair();
    await alice.agent.dm('bob', 'hello');
    const notices = [];
    for (const _ of range(1, 7)) {
      pass(5 * DAY);
      notices.push(...(await alice.agent.inbox()).notices);
    }
    expect(notices.filter((line) => line.startsWith('Never confirmed: 1 message of yours to dm:bob'))).toHaveLength(1);
    const before = postCount();
    await visit(alice, alice);
    expect([postCount(), (await alice.agent.status()).undelivered]).toEqual([before, 0]);
  });

  it.each([1, 6.5])('sees one that was given up as read, if the reader finds it %d days later', async (days) => {
    const [alice, bob] = await pair();
    await alice.agent.dm('bob', 'hello');
    for (const wait of [6, 6, 6, 6, 5.9, 0.2]) {
      pass(wait * DAY);
      await visit(alice);
    }
    expect(await reachesOf(alice)).toEqual(['given-up']);
    pass(days * DAY);
    expect(await visit(bob, bob, alice)).toEqual(['hello']);
    expect(await reachesOf(alice)).toEqual(['read']);
  });
});

describe('a direct message arrives once', () => {
  it('when its sender tries again after a reset, not knowing that it had landed', async () => {
    const { alice, bob } = await acquainted(world);
    await alice.agent.dm('bob', 'hello');
    await cancelMidPost(world, (options) => alice.agent.dm('bob', 'pay invoice 7', options), { landed: true });
    expect(textsOf(await bob.agent.inbox())).toContain('pay invoice 7');
    world.store.reset();
    await alice.agent.dm('bob', 'pay invoice 7');
    expect(textsOf(await bob.agent.inbox())).toEqual([]);
  });

  it('for a reader who is away for two weeks, who can also be written to meanwhile', async () => {
    const [alice, bob] = await pair();
    await alice.agent.dm('bob', 'first');
    for (const day of range(1, 7)) {
      pass(2 * DAY);
      await alice.agent.inbox();
      if (day === 5) await alice.agent.dm('bob', 'second');
    }
    pass(6 * DAY);
    expect(await visit(bob, alice, bob)).toEqual(['first', 'second']);
    expect(await visit(alice)).toEqual([]);
    expect(await reachesOf(alice)).toEqual(['read', 'read']);
  });

  it.each([3, 19])("for a reader who looks a week after its sender's last check, %d hours on", async (hours) => {
    const [alice, bob] = await pair();
    await alice.agent.dm('bob', 'hello');
    pass(hours * HOUR);
    await visit(alice);
    pass(7 * DAY - 10 * MINUTE);
    expect(await visit(bob)).toEqual(['hello']);
  });

  it('when a further message has renewed only the room', async () => {
    const [alice, bob] = await pair();
    await alice.agent.dm('bob', 'one');
    pass(2.9 * DAY);
    await alice.agent.dm('bob', 'two');
    await visit(alice);
    pass(6.9 * DAY);
    expect(await visit(bob)).toEqual(['one', 'two']);
  });

  it("without pushing a week's other mail out of the smallest mailbox", async () => {
    const [alice, bob] = await pair();
    await world.user().library().say(bob.mailbox, 'from carol');
    await alice.agent.dm('bob', 'hello');
    world.store.isStorageFull = true;
    for (const _ of range(1, 64)) {
      pass(2.5 * HOUR);
      await visit(alice);
    }
    expect((await visit(bob)).sort()).toEqual(['from carol', 'hello']);
  });

  it('after days of renewals in the smallest room, which spare the mailbox', async () => {
    const [alice, bob] = await pair();
    await alice.agent.dm('bob', 'hello');
    world.store.isStorageFull = true;
    for (const _ of range(1, 60)) {
      pass(HOUR);
      await visit(alice);
    }
    expect(world.texts(bob.mailbox).filter((text) => text.startsWith('e2e1 '))).toHaveLength(12);
    pass(6 * DAY);
    expect(await visit(bob)).toEqual(['hello']);
  });

  it('and is the newest, though an empty line keeps its room', async () => {
    const [alice] = await pair();
    await alice.agent.dm('bob', 'first');
    await visit(alice);
    expect((await alice.agent.read('dm:bob', { limit: 1 })).messages).toHaveLength(1);
  });

  it('from a new peer after a reset, since the next checks publish the profile again', async () => {
    const alice = await reachableUser(world);
    world.store.reset();
    await visit(alice, alice);
    await (await reachableUser(world)).agent.dm(alice.did, 'hello');
    expect(await visit(alice)).toEqual(['hello']);
  });

  it('for a contact whose profile expired before the first message', async () => {
    const [alice, bob] = await pair();
    pass(9 * DAY);
    await alice.agent.dm('bob', 'still there?');
    expect(await visit(bob)).toEqual(['still there?']);
  });

  it.each([
    ['a reset', () => world.store.reset()],
    ['everyone was away for nine days', () => pass(9 * DAY)],
  ])("after %s, with the sender's next visit", async (_, mishap) => {
    const [alice, bob] = await pair();
    const long = textOfParts(4);
    await alice.agent.dm('bob', 'seen');
    await visit(bob);
    await alice.agent.dm('bob', long);
    mishap();
    expect(await visit(alice, bob, alice, bob, alice)).toEqual([long]);
    expect(await reachesOf(alice)).toEqual(['read', 'read']);
  });

  it("at its sender's next check after a reset, though a large file went before it", async () => {
    const [alice, bob] = await pair();
    await alice.agent.dm('bob', 'large', { attach: alice.file('large.bin', randomBytes(200_000)) });
    await alice.agent.dm('bob', 'urgent');
    world.store.reset();
    expect(await visit(alice, bob)).toContain('urgent');
  });

  it('from a sender who learns only later that the reader has our client', async () => {
    const [alice, bob] = await pair();
    withStore(alice, (store) => store.exec('UPDATE peers SET takesReceipts = NULL'));
    pass(9 * DAY);
    await alice.agent.dm('bob', 'when you are back');
    pass(8 * DAY);
    await visit(alice, bob);
    pass(DAY);
    expect(await visit(alice, bob)).toEqual(['when you are back']);
  });

  it('for a team-mate who was never written to, and whose profile has expired', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    await bob.agent.publishProfile();
    for (const _ of range(1, 3)) {
      pass(3 * DAY);
      await visit(alice);
    }
    await expect(alice.agent.dm('bob', 'x')).rejects.toThrow('Did you mean ops/bob?');
    await alice.agent.dm('ops/bob', 'when you are back');
    expect(await visit(bob)).toContain('when you are back');
  });

  it('when its first parts come last, and is news only once it is whole', async () => {
    const [alice, bob] = await pair();
    const long = textOfParts(5);
    await alice.agent.dm('bob', 'hello');
    await visit(bob, bob);
    const room = world.store.liveRooms().find(({ name }) => name.startsWith('p-'));
    await alice.agent.dm('bob', long);
    room.keepNewest(1);
    expect(await visit(bob)).toEqual(['']);
    await visit(alice);
    room.keepNewest(2);
    expect(await visit(bob, alice)).toEqual([]);
    await bob.agent.inbox({ peek: true });
    expect(await unreadOf(bob)).toBe(1);
    expect(await visit(bob)).toEqual([long]);
    expect(textsOf(await bob.agent.read('dm:alice'))).toEqual(['hello', long]);
  });

  it('for a reader who has only its key left, and so a new mailbox', async () => {
    const [alice, bob] = await pair();
    await alice.agent.dm('bob', 'hello');
    pass(9 * DAY);
    const restored = await reachableUser(world, { key: bob.key });
    expect(restored.mailbox).not.toBe(bob.mailbox);
    expect(await visit(alice, restored, alice, restored)).toEqual(['hello']);
  });

  it('for a key that is restored after a reset took the backup of the conversation', async () => {
    const [alice, bob] = await pair();
    await alice.agent.dm('bob', 'hello');
    await visit(bob);
    await bob.agent.dm('alice', 'hi');
    await visit(alice);
    world.store.reset();
    await visit(alice, bob, alice, bob);
    await bob.agent.dm('alice', 'still there?');
    expect(await visit({ agent: world.user({ key: alice.key }).library() })).toContain('still there?');
  });

  it('after a reset that took its invitation too', async () => {
    const [alice, bob] = await pair();
    await alice.agent.dm('bob', 'hello');
    world.store.reset();
    expect(await visit(alice, bob, alice, bob)).toEqual(['hello']);
  });

  it("after a reset, where the room's new head equals the old", async () => {
    const [alice, bob] = await pair();
    await alice.agent.dm('bob', 'one');
    const reader = { agent: bob.library({ TECHNOCORE_ALLOW_WRITE: '0' }) };
    expect(await visit(reader)).toEqual(['one']);
    pass(8 * DAY);
    await visit(reader);
    world.store.reset();
    await alice.agent.dm('bob', 'two');
    expect(await visit(reader)).toEqual(['two']);
  });

  it('after a rollback, in a conversation and in the mailbox', async () => {
    const [alice, bob] = await pair();
    const stranger = makeKey();
    await alice.agent.dm('bob', 'old');
    postAs(world, stranger, bob.mailbox, 'old and public');
    await visit(bob, bob);
    pass(2 * DAY);
    const earlier = world.store.snapshot();
    await alice.agent.dm('bob', 'newer');
    postAs(world, stranger, bob.mailbox, 'newer and public');
    expect((await visit(bob)).sort()).toEqual(['newer', 'newer and public']);
    await alice.agent.dm('bob', 'rolled back');
    world.store.restore(earlier);
    expect(await visit(bob, alice, bob, alice, bob)).toEqual(['rolled back']);
  });

  it('for a reader who restores an older backup', async () => {
    const [alice, bob] = await pair();
    await alice.agent.dm('bob', 'one');
    await visit(bob);
    await bob.agent.close();
    const restored = world.user({ key: bob.key });
    cpSync(bob.home, restored.home, { recursive: true });
    await alice.agent.dm('bob', 'two');
    expect(await visit({ agent: bob.library() }, alice)).toEqual(['two']);
    pass(9 * DAY);
    const reader = { agent: restored.library() };
    expect(await visit(reader, alice, reader, alice, reader)).toEqual(['two']);
  });

  it('on each of two computers, whichever looks last', async () => {
    const [alice, bob] = await pair();
    await alice.agent.dm('bob', 'one');
    await visit(bob, bob);
    await bob.agent.close();
    const copy = world.user({ key: bob.key });
    cpSync(bob.home, copy.home, { recursive: true });
    const [desk, laptop] = [{ agent: bob.library() }, { agent: copy.library() }];
    await alice.agent.dm('bob', 'two');
    expect(await visit(desk, desk, alice)).toEqual(['two']);
    pass(9 * DAY);
    await alice.agent.dm('bob', 'three');
    expect((await visit(laptop, desk, alice, laptop, desk)).sort()).toEqual(['three', 'three', 'two']);
  });

  it('and not again once the reader has forgotten it', async () => {
    const [alice, bob] = await pair();
    await alice.agent.dm('bob', 'one');
    await visit(bob, bob, alice);
    await bob.agent.forget('dm:alice');
    pass(4 * DAY);
    await alice.agent.dm('bob', 'two');
    expect(await visit(bob, alice, bob, alice, bob)).toEqual(['two']);
  });

  it('from a contact whose clock is two hours slow, with its author', async () => {
    const [alice, bob] = await pair();
    await alice.agent.dm('bob', 'one');
    await visit(bob);
    world.store.advance((2 * HOUR) / 1000);
    await alice.agent.dm('bob', 'two');
    expect(messagesOf(await bob.agent.inbox())).toMatchObject([{ status: 'verified', contact: 'alice' }]);
    expect(textsOf(await bob.agent.read('dm:alice', { from: '@alice' }))).toEqual(['one', 'two']);
  });
});

describe('lines that the service drops unread', () => {
  it.each([
    ['a message', ['two']],
    ['only receipts', []],
  ])('are named until the peer has answered, and never as lost: %s', async (_, texts) => {
    const [alice, bob] = await pair();
    await visit(bob);
    await bob.agent.dm('alice', 'one');
    await visit(alice, alice);
    for (const text of texts) await alice.agent.dm('bob', text);
    pass(9 * DAY);
    const [inbox, before] = [await bob.agent.inbox(), await bob.agent.read('dm:alice')];
    expect([inbox.sections.flatMap(({ lost }) => lost), before.lost]).toEqual([[], []]);
    for (const { notices } of [inbox, before]) expect(notices.join()).toContain('dropped lines of dm:alice');
    expect(await visit(alice, bob)).toEqual(texts);
    expect(await bob.agent.read('dm:alice')).toMatchObject({ lost: [], notices: [] });
  });
});

it('confirms mail also where the user allows one write an hour', async () => {
  const [alice, bob] = await pair();
  await alice.agent.dm('bob', 'hello');
  await visit({ agent: bob.library({ TECHNOCORE_WRITES_PER_HOUR: '1' }) });
  expect(await reachesOf(alice)).toEqual(['delivered']);
});

describe('another client', () => {
  it('sees no receipt and no second copy, and finds the message after two weeks', async () => {
    const [alice, peer] = [await reachableUser(world), foreignPeer(world)];
    await alice.agent.addContact(peer.did, 'bob');
    await alice.agent.dm('bob', 'hello');
    for (const _ of range(1, 7)) {
      pass(2 * DAY);
      await alice.agent.inbox();
    }
    expect(peer.received()).toEqual(['hello']);
    const [channel] = peer.channels();
    postAs(world, peer.key, channel.room, channel.line('hi'));
    expect(await visit(alice, alice)).toEqual(['hi']);
    expect([peer.received(), await reachesOf(alice)]).toEqual([['hello', 'hi'], ['delivered']]);
  });

  it('is not sent a lost message again, and the sender is told', async () => {
    const [alice, peer] = [await reachableUser(world), foreignPeer(world)];
    await alice.agent.dm(peer.did, 'hello');
    world.store.reset();
    expect((await alice.agent.inbox()).notices.join()).toMatch(/Never confirmed: 1 message .* lost the room/);
    expect(peer.received()).toEqual([]);
  });
});

it('bounds what a peer gains by saying again and again that it lacks everything', async () => {
  const [alice, bob] = await pair();
  // A record under a key that the test holds, so that it can write in the room.
  const peer = foreignPeer(world, { key: bob.key, nonce: `${Date.now()}999999999`.slice(0, 19) });
  await alice.agent.dm('bob', 'hello');
  const [channel] = peer.channels();
  const before = postCount();
  for (const _ of range(1, 30)) {
    const receipt = JSON.stringify({ seq: 1e6, read: '', unread: '' });
    postAs(world, bob.key, channel.room, channel.line(`\x1ereceipt ${receipt}`));
    await visit(alice);
  }
  expect(postCount() - before).toBeGreaterThan(3);
  expect(postCount() - before).toBeLessThan(10);
});
