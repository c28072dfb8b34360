import { describe, expect, it } from 'vitest';
import { sealInvitation } from '../src/protocol/e2e.ts';
import { makeKey, range, useWorld } from './support/index.js';
import {
  DAY,
  foreignPeer,
  MINUTE,
  messagesOf,
  newChannel,
  postAs,
  reachableUser,
  recordsIn,
  textsOf,
} from './support/peers.js';

const world = useWorld();

/** Names `key` as the sender, but carries someone else's signature. */
const postBadlySigned = (key, room, text) =>
  world.store.room(room).append({ ...makeKey().record(room, text), from: key.did });

/** A conversation to which each of `senders` has signed an invitation, in the way of another client. */
async function invitedBy(...senders) {
  const [bob, channel] = [await reachableUser(world), newChannel(world)];
  for (const key of senders) postAs(world, key, bob.mailbox, channel.invitationFor(bob));
  await bob.agent.inbox();
  return { bob, ...channel };
}

describe("a profile's signed records", () => {
  const X25519 = Buffer.alloc(32, 9).toString('base64url');
  const lookUp = (key, records) => {
    world.store.setNote(...key.notePath, [key.did, ...records].join(' '));
    return world.user().library().whois({ who: key.did });
  };

  it('name the mailbox with the highest nonce, wherever it stands', async () => {
    const key = makeKey();
    const records = [9, 10].map(
      (nonce) => `e2e: ${X25519} mb-${nonce} ${nonce} ${key.sign(`e2e|${key.did}|${X25519}|mb-${nonce}|${nonce}`)}`,
    );
    for (const order of [records, records.toReversed()])
      expect((await lookUp(key, order)).e2e.mailbox.reveal()).toBe('mb-10');
  });

  it('are ranked by time when their nonces are clocks in different units', async () => {
    const [library, key] = [world.user().library(), makeKey()];
    const standing = async () => (await library.whois({ who: key.did })).e2e.standing;
    const earlier = foreignPeer(world, { key, nonce: `${Date.now() - MINUTE}000000` });
    expect(await standing()).toBe('current');
    foreignPeer(world, { key, nonce: Date.now() });
    expect(await standing()).toBe('changed');
    earlier.publish();
    expect(await standing()).toBe('outdated');
  });

  it.each(['everything', 'r:', 'r:a|1', 'kv:A'])('delegate nothing with the malformed scope %s', async (scope) => {
    const [key, agent] = [makeKey(), makeKey().did];
    const signature = key.sign(`delegate|${key.did}|${agent}|${scope}|4000000000|1`);
    expect(await lookUp(key, [`delegate: ${agent} ${scope} 4000000000 1 ${signature}`])).toMatchObject({
      delegations: [],
      failedRecords: 1,
    });
  });
});

it('calls our own signature old when it was made long ago and this home never posted it', async () => {
  const user = world.user();
  await user.json('say', 'a', 'from here');
  postAs(world, user.key, 'a', 'from last month', String(Date.now() - 30 * DAY));
  for (const _ of range(1, 2))
    expect(messagesOf(await user.library().read('a')).map(({ status }) => status)).toEqual(['verified', 'old']);
});

describe('a line in a conversation', () => {
  it('is shown once, however its base64 is spelt', async () => {
    const { bob, room, line } = await invitedBy(makeKey());
    // These 21 bytes fill their last group, so a decoder drops one more character.
    const text = line('hello');
    for (const spelling of [text, `${text}A`]) world.store.room(room).append({ from: 'alice', text: spelling });
    expect(textsOf(await bob.agent.inbox())).toEqual(['hello']);
  });

  it("with a bad signature is not the peer's, and does not displace the real one", async () => {
    const alice = makeKey();
    const { bob, room, line } = await invitedBy(alice);
    const text = line('hello');
    postBadlySigned(alice, room, text);
    postAs(world, alice, room, text);
    expect((await bob.agent.inbox()).sections).toMatchObject([
      { messages: [{ seq: 2, status: 'verified' }], omitted: { outsider: 1 } },
    ]);
  });

  it('with a bad signature does not decide whose invitation was the original', async () => {
    const [alice, copier] = [makeKey(), makeKey()];
    const { bob, room, line } = await invitedBy(alice, copier);
    postBadlySigned(copier, room, line('one'));
    postAs(world, alice, room, line('two'));
    expect(messagesOf(await bob.agent.inbox())).toMatchObject([{ did: alice.did, status: 'verified' }]);
    await expect(bob.agent.dm(copier.did, 'x')).rejects.toMatchObject({ code: 'PEER_UNREACHABLE' });
  });
});

describe('an invitation is refused', () => {
  it('when it names a known room with another key', async () => {
    const { bob, room } = await invitedBy(makeKey());
    postAs(world, makeKey(), bob.mailbox, sealInvitation(bob.x25519, { room, key: Buffer.alloc(32, 1) }));
    expect((await bob.agent.inbox()).sections).toMatchObject([{ omitted: { refused: 1 } }]);
  });

  it.each(['first', 'last'])("as a copy, when the recipient's DID sorts %s", async (place) => {
    const keys = range(1, 3)
      .map(() => makeKey())
      .sort((a, b) => (a.did < b.did ? -1 : 1));
    const [key, alice, copier] = place === 'first' ? keys : keys.toReversed();
    const bob = await reachableUser(world, { key });
    await world.user({ key: alice }).library().dm(bob.did, 'hello');
    const { text } = recordsIn(world, bob.mailbox).at(-1);
    world.store.rooms.delete(bob.mailbox);
    postAs(world, copier, bob.mailbox, text);
    expect((await bob.agent.inbox()).sections).toMatchObject([{ messages: [], omitted: { refused: 1 } }]);
  });
});
