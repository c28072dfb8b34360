import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { filesUnder, makeKey, messageLines, PASSPHRASE, parts, useWorld } from './support/index.js';
import { foreignPeer, newChannel, postAs, reachableUser, sealedFor, textsOf } from './support/peers.js';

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

describe('text that is sealed to us', () => {
  const SECRET = 'the launch is on Friday, 金曜日';
  const PUBLIC_POST = { room: 'lobby', text: 'hello' };
  async function withContact() {
    const [user, bob] = [await reachableUser(world), makeKey()];
    await user.agent.addContact(bob.did, 'bob');
    await user.agent.inbox();
    return { user, bob, send: (key, line) => postAs(world, key, user.mailbox, line) };
  }

  it.each(['inbox', 'read'])(
    "is shown by %s if it is a contact's, as private mail that is not stored",
    async (tool) => {
      const { user, bob, send } = await withContact();
      send(bob, sealedFor(user, SECRET));
      const { call, fail } = await user.mcp();
      const shown = await call(tool, tool === 'read' ? { room: user.mailbox, since: 2 } : {});
      expect(messageLines(shown)).toEqual([`3 @bob [sealed] ${SECRET}`]);
      expect(await fail('say', PUBLIC_POST)).toMatch(/^AWAITS_APPROVAL/);
      expect(filesUnder(user.home).filter((path) => readFileSync(path).includes(SECRET))).toEqual([]);
    },
  );

  it("is not shown from a stranger, whose line may be a copy of a contact's that never came", async () => {
    const [{ user, send }, eve] = [await withContact(), makeKey()];
    send(eve, sealedFor(user, SECRET));
    const { call } = await user.mcp();
    const shown = await call('inbox');
    expect(messageLines(shown)).toEqual([`3 ${eve.fingerprint} [sealed, not opened]`]);
    expect(parts(shown).outside).toMatch(/^sealed: 3 .*contact add/m);
    await call('say', PUBLIC_POST);
    await user.agent.addContact(eve.did, 'eve');
    expect(textsOf(await user.agent.read(user.mailbox, { since: 2 }))).toEqual([SECRET]);
  });

  it('is not shown as the words of another contact who copies it, however the copy is spelt', async () => {
    const [{ user, bob, send }, eve] = [await withContact(), makeKey()];
    await user.agent.addContact(eve.did, 'eve');
    const line = sealedFor(user, SECRET);
    const reasons = async (options) =>
      (await user.agent.read(user.mailbox, options)).messages.map(({ sealed }) => sealed);
    send(bob, line);
    send(eve, `${line}=`);
    expect(await reasons({ since: 2, newest: true })).toEqual(['opened', 'copy']);
    await user.agent.inbox();
    expect(await reasons({ since: 3 })).toEqual(['copy']);
  });

  it('is named for what it is where it cannot be shown', async () => {
    const { user, bob, send } = await withContact();
    send(bob, sealedFor({ x25519: randomBytes(32).toString('base64url') }, SECRET));
    send(bob, sealedFor(user, Buffer.concat([Buffer.alloc(32, 0xff), Buffer.from('lobby')])));
    send(bob, newChannel(world).invitationFor(user));
    send(bob, '[sealed] in plain text');
    const read = async (env) => (await user.cli(['read', user.mailbox, '--since', '2'], { env })).stdout;
    const shown = await read();
    expect(messageLines(shown)).toEqual([
      ...[3, 4, 5].map((seq) => `${seq} @bob [sealed, not opened]`),
      '6 @bob "[sealed] in plain text"',
    ]);
    expect(shown).toMatch(/sealed: 3 \(encrypted to a key.*sealed: 5 \(an invitation.*sealed: 4 \(neither/s);
    expect(await read({ TECHNOCORE_PASSPHRASE: undefined })).toContain('sealed: 3-5 (the key is locked');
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
