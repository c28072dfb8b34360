import { randomBytes } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { sealInvitation } from '../src/protocol/e2e.ts';
import { makeKey, range, useWorld } from './support/index.js';
import { textsOf } from './support/peers.js';
import { encrypt } from './support/sealing.js';
import { friend, settledIn, withStore } from './support/store.js';

const world = useWorld();
const settled = () => settledIn(world);
const rowsIn = (user, table) =>
  withStore(user, (database) => database.prepare(`SELECT count(*) AS n FROM ${table}`).get().n);

describe('what strangers can make us store', () => {
  async function drain(library) {
    const texts = [];
    for (let inbox = await library.inbox(); inbox.sections.length > 0; inbox = await library.inbox())
      texts.push(...textsOf(inbox));
    return texts;
  }

  async function reachable() {
    const user = world.user();
    const library = user.library();
    const { mailbox } = await library.publishProfile();
    const x25519 = /e2e: (\S+)/.exec(world.store.note(...user.key.notePath))[1];
    function invite(stranger) {
      const { room, key } = { room: `p-${randomBytes(8).toString('hex')}`, key: randomBytes(32) };
      world.store.room(mailbox).append(stranger.record(mailbox, sealInvitation(x25519, { room, key })));
      return (text) => world.store.room(room).append(stranger.record(room, encrypt(key, text)));
    }
    return { user, library, invite };
  }

  it("is 5,000 delivered lines of rooms, and never pushes out a contact's", async () => {
    const user = await settled();
    const library = user.library();
    const delivered = [];
    for (const _ of range(1, 30)) {
      world.fill('team', 180, '.');
      delivered.push(...(await drain(library)));
    }
    expect(delivered).toEqual(world.texts('team'));
    expect(rowsIn(user, 'mail')).toBe(5000 + 1);
    const stored = withStore(user, (database) => JSON.stringify(database.prepare('SELECT * FROM mail').all()));
    expect(['"hello"', '"message 300."', '"message 500."'].map((text) => stored.includes(text))).toEqual([
      true,
      false,
      true,
    ]);
  });

  it('is one row for a flood from a muted sender, and none for signatures', async () => {
    const [user, pest] = [await settled(), makeKey()];
    await user.json('contact', 'mute', pest.did);
    for (const index of range(1, 400)) world.store.room('team').append(pest.record('team', `spam ${index}`));
    for (const index of range(1, 20)) world.store.room('team').append(makeKey().record('team', `hi ${index}`));
    expect(await drain(user.library())).toHaveLength(1 + 20);
    expect([rowsIn(user, 'mail'), rowsIn(user, 'sightings')]).toEqual([1 + 1 + 20, 1]);
  });

  it('is 200 unread lines of a conversation, and the rest waits on the service', async () => {
    const { user, library, invite } = await reachable();
    const write = invite(makeKey());
    const texts = range(1, 400).map((index) => `line ${index}`);
    for (const text of texts) write(text);
    const first = textsOf(await library.inbox());
    // The mailbox adds a row for our own two lines, and one for the invitation.
    expect(rowsIn(user, 'mail')).toBe(200 + 2);
    expect([...first, ...(await drain(library))]).toEqual(texts);
  });

  it("is three conversations each and 2,000 in all, which does not keep out a contact's", async () => {
    const { user, library, invite } = await reachable();
    await user.json('contact', 'add', friend.did, 'friend');
    const eager = makeKey();
    for (const _ of range(1, 5)) invite(eager);
    await drain(library);
    expect(rowsIn(user, 'conversations')).toBe(3);
    for (const _ of range(1, 2010)) invite(makeKey());
    invite(friend)('let me in');
    expect(await drain(library)).toEqual(['let me in']);
    expect(rowsIn(user, 'conversations')).toBeGreaterThan(500);
    expect(rowsIn(user, 'conversations')).toBeLessThanOrEqual(2000 + 1);
  });
});
