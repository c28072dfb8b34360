import { randomBytes } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { makeKey, PASSPHRASE, parts, useWorld } from './support/index.js';
import { foreignPeer, postAs, textsOf } from './support/peers.js';

const world = useWorld();

describe('a DID note without its DID', () => {
  function peerWithPipes() {
    const peer = foreignPeer(world);
    const x25519 = /e2e: (\S+)/.exec(world.store.note(...peer.key.notePath))[1];
    const note = `nick: pat | mailbox: ${peer.mailbox} | x25519: ${x25519} | status: up`;
    world.store.setNote(...peer.key.notePath, note);
    return { ...peer, note };
  }

  it('is shown as hints, and is used only once a person has pinned it', async () => {
    const [user, peer] = [world.user(), peerWithPipes()];
    const { call, fail } = await user.mcp();
    const { inside, outside } = parts(await call('whois', { who: peer.did }));
    expect(inside).toEqual([`unsigned hints, which anyone could have written: ${peer.note}`]);
    expect(outside).toContain(`contact add ${peer.did} NAME --from-note`);
    expect(await fail('dm', { to: peer.did, text: 'too soon' })).toMatch(/^PEER_UNREACHABLE.*--from-note/);
    await user.library().addContact(peer.did, 'pat', { fromNote: true });
    await call('dm', { to: 'pat', text: 'hello' });
    expect(peer.received()).toEqual(['hello']);
  });

  it("cannot be pinned if it is another DID's, and does not hide a signed record at the older address", async () => {
    const [agent, peer] = [world.user().library(), peerWithPipes()];
    world.store.setNote(...peer.key.notePath, `${makeKey().did} ${peer.note}`);
    await expect(agent.addContact(peer.did, 'pat', { fromNote: true })).rejects.toThrow('Nothing was added');
    peer.publish();
    world.store.setNote('did', peer.key.fingerprint, world.store.note(...peer.key.notePath));
    world.store.setNote(...peer.key.notePath, peer.note);
    expect((await agent.whois({ who: peer.did })).e2e.standing).toBe('current');
  });

  it('of our own key is replaced only when asked, and its mailbox is still read', async () => {
    const { key, note, mailbox } = peerWithPipes();
    const agent = world.user({ key }).library();
    await agent.dm(foreignPeer(world).did, 'hello');
    expect(world.store.note(...key.notePath)).toBe(note);
    await agent.publishProfile();
    postAs(world, makeKey(), mailbox, 'to the old mailbox');
    expect(textsOf(await agent.inbox())).toEqual(['to the old mailbox']);
  });
});

it.each([
  ['import', (file) => ['import', file]],
  ['setup', (file) => ['setup', '--import', file, '--hosts', 'none']],
])("%s says what it leaves behind in another client's key file", async (_, argumentsFor) => {
  const [key, secret] = [makeKey(), randomBytes(32).toString('hex')];
  const user = world.user({ key: null, env: { TECHNOCORE_PASSPHRASE: PASSPHRASE } });
  const content = {
    did: key.did,
    ed25519_private_key_hex: key.seed.toString('hex'),
    x25519_private_key_hex: secret,
    x25519_public_key_b64url: randomBytes(32).toString('base64url'),
    mailbox: 'mb-p-0123456789abcdef01234567',
  };
  const { code, stdout, stderr } = await user.cli(argumentsFor(user.file('id.json', JSON.stringify(content))));
  expect([code, stdout.includes(key.did), (stdout + stderr).includes(secret)]).toEqual([0, true, false]);
  expect(stderr).toMatch(/X25519 encryption key was not imported.*Keep the file.*profile publish/);
  expect(stderr).toContain(`watch ${content.mailbox}`);
});
