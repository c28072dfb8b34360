import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { afterEffect, isPost, useWorld } from './support/index.js';
import { cancelMidPost, DAY, foreignPeer, MINUTE, moveClock, recordsIn } from './support/peers.js';

const world = useWorld();
const posts = () => world.proxy.requests.filter(isPost);

describe('a limit on writing', () => {
  it.each([
    ['TECHNOCORE_WRITE_TO=team', 'DESTINATION_DENIED'],
    ['TECHNOCORE_CONFIRM=1', 'CONFIRM_UNAVAILABLE'],
    ['TECHNOCORE_WRITES_PER_HOUR=0', 'WRITE_BUDGET_SPENT'],
  ])('such as %s is lifted only by a restart', async (limit, code) => {
    const user = world.user({ write: false });
    const setEnvFile = (text) => writeFileSync(join(user.home, '.env'), text, { mode: 0o600 });
    setEnvFile(`TECHNOCORE_ALLOW_WRITE=1\n${limit}`);
    const { fail } = await user.mcp();
    expect(await fail('say', { room: 'a', text: 'before' })).toContain(code);
    setEnvFile('TECHNOCORE_ALLOW_WRITE=1');
    expect(await fail('say', { room: 'a', text: 'after' })).toContain(code);
    await user.json('say', 'a', 'restarted');
    expect(world.texts('a')).toEqual(['restarted']);
  });

  it("covers a profile's mailbox as well as its note", async () => {
    const user = world.user();
    await expect(user.library({ TECHNOCORE_WRITE_TO: 'note:*' }).publishProfile()).rejects.toMatchObject({
      code: 'DESTINATION_DENIED',
    });
    expect(posts()).toEqual([]);
    await user.library({ TECHNOCORE_WRITE_TO: 'note:*, mb-*' }).publishProfile();
    expect(world.store.note(...user.key.notePath)).toContain(user.did);
  });

  it.each(['n*', '*s', '?*'])('opens rooms and no notes with the pattern %s', async (pattern) => {
    const library = world.user().library({ TECHNOCORE_WRITE_TO: pattern });
    await expect(library.writeNote('team', 'news', 'x')).rejects.toMatchObject({ code: 'DESTINATION_DENIED' });
    expect((await library.say('news', 'x')).seq).toBe(1);
  });

  it('counts a write for one more hour after the clock is set back', async () => {
    const library = world.user().library({ TECHNOCORE_WRITES_PER_HOUR: '1' });
    moveClock(world, DAY);
    await library.writeNote('n', 'k', 'one');
    moveClock(world, -DAY);
    await expect(library.writeNote('n', 'k', 'two')).rejects.toMatchObject({ code: 'WRITE_BUDGET_SPENT' });
    moveClock(world, 62 * MINUTE);
    await library.writeNote('n', 'k', 'three');
    expect(world.store.note('n', 'k')).toBe('three');
  });
});

it("refuses to post the server's HTTP token", async () => {
  const token = 'made-up-words-that-match-no-known-pattern';
  const user = world.user();
  const { fail } = await user.mcp({ env: { TECHNOCORE_HTTP_TOKEN: token } });
  const refusal = await fail('say', { room: 'a', text: `see ${token}` });
  expect(refusal).toMatch(/^SECRET_DETECTED: .*HTTP token/);
  expect([refusal.includes(token), posts()]).toEqual([false, []]);
});

describe('after a write that was cancelled', () => {
  it('a repeat most of an hour later is signed afresh, so that no reader calls it old', async () => {
    const library = world.user().library();
    world.fill('a', 2);
    await cancelMidPost(world, (options) => library.say('a', 'yes', options), { landed: false });
    moveClock(world, 45 * MINUTE);
    const repeatedAt = Date.now();
    await library.say('a', 'yes');
    expect(world.texts('a').slice(2)).toEqual(['yes']);
    expect(Number(recordsIn(world, 'a')[2].nonce)).toBeGreaterThanOrEqual(repeatedAt);
  });

  it('the same words to another person are a message of their own', async () => {
    const [library, bob, carol] = [world.user().library(), foreignPeer(world), foreignPeer(world)];
    for (const { did } of [bob, carol]) await library.dm(did, 'hello');
    await cancelMidPost(world, (options) => library.dm(bob.did, 'yes', options), { landed: true });
    expect((await library.dm(carol.did, 'yes')).resumed).toBe(false);
    expect([bob.received(), carol.received()]).toEqual(Array(2).fill(['hello', 'yes']));
  });
});

it('takes a note as renewed when only the reply to the renewal was lost', async () => {
  world.store.setNote('n', 'k', 'same');
  moveClock(world, 6 * DAY);
  world.proxy.script(isPost, afterEffect('drop'));
  await world.user().library().writeNote('n', 'k', 'same', { ifMatches: 'same' });
  moveClock(world, 6 * DAY);
  expect(world.store.note('n', 'k')).toBe('same');
});
