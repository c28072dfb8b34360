import { describe, expect, it } from 'vitest';
import { isPost, parts, useWorld } from './support/index.js';
import { makeKey } from './support/keys.js';
import { DAY, foreignPeer, MINUTE, moveClock, postAs, reachableUser, recordsIn, textsOf } from './support/peers.js';

const world = useWorld();
const noteOf = ({ key }) => world.store.note(...key.notePath);

/** Like most other clients, it shows a key and a mailbox without signing them. */
function barePeer(options) {
  const peer = foreignPeer(world, options);
  const x25519 = /e2e: (\S+)/.exec(noteOf(peer))[1];
  const show = (hints = `x25519:${x25519} mailbox:${peer.mailbox}`) =>
    world.store.setNote(...peer.key.notePath, `${peer.did} ${hints}`);
  show();
  return { ...peer, x25519, show };
}

async function pinning(peer) {
  const user = await reachableUser(world);
  await user.agent.addContact(peer.did, 'bob', { fromNote: true });
  return user;
}

describe('becoming reachable', () => {
  it('takes two fresh agents no help from a person', async () => {
    const [alice, bob] = [world.user(), world.user()];
    const [a, b] = [await alice.mcp(), await bob.mcp()];
    expect(await a.fail('dm', { to: bob.did, text: 'hello' })).toMatch(/PEER_UNREACHABLE.*no profile.*technocore_say/s);
    expect(await b.call('status')).toContain('call technocore_profile');
    await b.call('profile');
    expect(await a.call('dm', { to: bob.did, text: 'hello' })).toContain('Also published your profile');
    expect(await a.call('dm', { to: bob.did, text: 'again' })).not.toContain('profile');
    const label = /^== (dm:\S+)$/m.exec(await b.call('inbox'))[1];
    await b.call('dm', { to: label, text: 'hello back' });
    expect(await a.call('inbox')).toContain('hello back');
    expect(await b.call('whois', { who: alice.did })).toContain('dm: reachable');
  });

  it('is repaired by the tool, with the same mailbox', async () => {
    const user = await reachableUser(world);
    const { call } = await user.mcp();
    world.store.setNote(...user.key.notePath, 'graffiti');
    expect(await call('inbox')).toContain('technocore_profile');
    expect(await call('status')).toContain('reachable: no');
    const { inside, outside } = parts(await call('profile'));
    expect([inside, outside]).toEqual([['graffiti'], expect.stringContaining(user.mailbox)]);
    expect(await call('status')).toContain('reachable: yes');
  });

  it('is left out of a first message where the gate allows only that message', async () => {
    const bob = await reachableUser(world);
    const alice = world.user({ env: { TECHNOCORE_WRITE_TO: 'dm:*' } });
    const { notices } = await alice.library().dm(bob.did, 'hello');
    expect([notices.join(), noteOf(alice)]).toEqual([
      expect.stringContaining('until a profile is published'),
      undefined,
    ]);
    await bob.agent.inbox();
    await bob.agent.dm(alice.did, 'hello back');
    expect(textsOf(await alice.library().inbox())).toEqual(['hello back']);
  });

  it("leaves another program's profile for this key alone, and still sends", async () => {
    const [alice, bob] = [world.user(), await reachableUser(world)];
    barePeer({ key: alice.key });
    const before = noteOf(alice);
    const { notices } = await alice.library().dm(bob.did, 'hello');
    expect([notices.join(), noteOf(alice)]).toEqual([expect.stringContaining('was not published'), before]);
    expect(textsOf(await bob.agent.inbox())).toEqual(['hello']);
  });

  it('comes again with a first message once the profile has expired', async () => {
    const alice = await reachableUser(world);
    moveClock(world, 8 * DAY);
    await alice.agent.dm(foreignPeer(world).did, 'hello');
    expect(noteOf(alice)).toContain(alice.mailbox);
  });

  it('is not claimed by status after a publication that failed, and the next first message tries again', async () => {
    const alice = world.user();
    world.proxy.intercept = (request) =>
      isPost(request) && request.path.startsWith('/kv/') ? { status: 400 } : undefined;
    await expect(alice.library().publishProfile()).rejects.toThrow();
    world.proxy.intercept = undefined;
    expect((await alice.cli(['status'])).stdout).toMatch(/reachable: not confirmed.*technocore_profile/);
    await alice.json('dm', foreignPeer(world).did, 'hello');
    expect((await alice.cli(['status'])).stdout).toContain('reachable: yes');
  });
});

describe('a peer who signs no record', () => {
  it('is refused with what is possible, and a public line does reach it', async () => {
    const peer = barePeer();
    const { call, fail } = await world.user().mcp();
    const { inside, outside } = parts(await fail('dm', { to: peer.did, text: 'secret plan' }));
    expect(outside).toMatch(/PEER_UNREACHABLE.*signed, public line.*--from-note/s);
    expect([inside, outside.includes(peer.mailbox)]).toEqual([[peer.mailbox], false]);
    expect(world.proxy.requests.filter(isPost)).toEqual([]);
    await call('say', { room: inside[0], text: 'hello' });
    expect(world.texts(peer.mailbox)).toEqual(['hello']);
  });

  it('is reached once a person has pinned its key, and not by a name alone', async () => {
    const [peer, user] = [barePeer(), world.user()];
    const { call, fail } = await user.mcp();
    await user.json('contact', 'add', peer.did, 'bob');
    expect(await fail('dm', { to: 'bob', text: 'hello' })).toContain('PEER_UNREACHABLE');
    expect((await user.cli(['contact', 'add', peer.did, 'bob', '--from-note'])).stderr).toContain(peer.x25519);
    await call('dm', { to: 'bob', text: 'hello' });
    expect(peer.received()).toEqual(['hello']);
    const [channel] = peer.channels();
    postAs(world, peer.key, channel.room, channel.line('hello back'), String(Date.now()));
    expect(await call('inbox')).toContain('@bob hello back');
    expect(await call('whois', { who: 'bob' })).toContain('by the key that the user pinned');
  });

  it('is not pinned from a note that is unclear', async () => {
    const [peer, other, { agent }] = [barePeer(), barePeer(), await reachableUser(world)];
    for (const hints of [
      `x25519:${peer.x25519}`,
      `mailbox:${peer.mailbox}`,
      `x25519:${peer.x25519} mailbox:lobby`,
      `x25519:${peer.x25519} x25519:${other.x25519} mailbox:${peer.mailbox}`,
      `x25519:${peer.x25519} mailbox:${peer.mailbox} mailbox:${other.mailbox}`,
    ]) {
      peer.show(hints);
      await expect(agent.addContact(peer.did, 'bob', { fromNote: true }), hints).rejects.toThrow('Nothing was added');
    }
    await expect(agent.dm('bob', 'hello')).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
  });

  it.each(['key', 'mailbox'])('is refused when its note shows another %s, until it is pinned again', async (what) => {
    const [peer, other] = [barePeer(), barePeer()];
    const { agent } = await pinning(peer);
    peer.show(`x25519:${(what === 'key' ? other : peer).x25519} mailbox:${(what === 'key' ? peer : other).mailbox}`);
    const requests = await world.proxy.during(() => expect(agent.dm('bob', 'hello')).rejects.toThrow('--from-note'));
    expect([requests.filter(isPost), (await agent.whois({ who: 'bob' })).pin]).toEqual([[], 'changed']);
    other.show();
    peer.show(`x25519:${other.x25519} mailbox:${other.mailbox}`);
    await agent.addContact(peer.did, 'bob', { fromNote: true });
    await agent.dm('bob', 'hello');
    expect(other.received()).toEqual(['hello']);
  });

  it('stays with the pinned key in a conversation under way, and reports the change', async () => {
    const [peer, thief] = [barePeer(), barePeer()];
    const { agent } = await pinning(peer);
    await agent.dm('bob', 'one');
    peer.show(`x25519:${thief.x25519} mailbox:${thief.mailbox}`);
    moveClock(world, 10 * MINUTE);
    expect((await agent.dm('bob', 'two')).notices.join()).toContain('than the user pinned');
    expect([peer.received(), recordsIn(world, thief.mailbox)]).toEqual([['one', 'two'], []]);
  });

  it('is still reached after its note has expired, and no longer once the contact is removed', async () => {
    const peer = barePeer();
    const { agent } = await pinning(peer);
    moveClock(world, 8 * DAY);
    await agent.dm('bob', 'hello');
    expect(peer.received()).toEqual(['hello']);
    await agent.forget('dm:bob');
    await agent.removeContact('bob');
    await agent.addContact(peer.did, 'bob');
    await expect(agent.dm('bob', 'hello')).rejects.toMatchObject({ code: 'PEER_UNREACHABLE' });
  });

  it('cannot be taken back to the pinned key once it has signed another', async () => {
    const old = barePeer();
    const { agent } = await pinning(old);
    const signed = foreignPeer(world, { key: old.key });
    await agent.dm('bob', 'one');
    await agent.forget('dm:bob');
    old.show();
    await agent.dm('bob', 'two');
    expect([signed.received(), old.received()]).toEqual([['one', 'two'], []]);
  });

  it('cannot be taken back to a key that it signed before the pin', async () => {
    const key = makeKey();
    const signed = foreignPeer(world, { key });
    const { agent } = await reachableUser(world);
    await agent.whois({ who: key.did });
    const bare = barePeer({ key });
    await agent.addContact(key.did, 'bob', { fromNote: true });
    await agent.dm('bob', 'one');
    await agent.dm('bob', 'two');
    signed.publish();
    await agent.forget('dm:bob');
    await expect(agent.dm('bob', 'three')).rejects.toMatchObject({ code: 'STALE_PROFILE' });
    expect((await agent.whois({ who: 'bob' })).pin).toBe('changed');
    expect([bare.received(), signed.received()]).toEqual([['one', 'two'], []]);
    await agent.addContact(key.did, 'bob', { fromNote: true });
    await agent.dm('bob', 'four');
    expect(signed.received()).toEqual(['four']);
  });
});
