import { describe, expect, it } from 'vitest';
import { afterEffect, CLOSE, isPost, makeKey, parts, useWorld } from './support/index.js';

const world = useWorld();

describe('notes', () => {
  it.each([false, true])('round-trip exactly and win a conditional write (footer: %s)', async (footer) => {
    world.proxy.intercept = async (seen, forward) =>
      footer && !isPost(seen)
        ? { body: `${(await forward()).body}# budget: 3 of 120 reads left this minute\n` }
        : undefined;
    const library = world.user({ key: null }).library();
    for (const value of ['{"a":1}', '# budget: 1 of 2', '!! UNTRUSTED CONTENT']) {
      await library.writeNote('n', 'k', value);
      expect((await library.readNote('n', 'k')).value.reveal()).toBe(value);
      await library.writeNote('n', 'k', 'next', { ifMatches: value });
    }
    const busters = world.proxy.requests.filter((seen) => !isPost(seen)).map(({ query }) => query.get('n'));
    expect(new Set(busters).size).toBe(3);
  });

  it('keep a secret in a condition from the service, unless the note holds it', async () => {
    const [library, ifMatches] = [world.user().library(), 'DB_PASSWORD=hV7q2LmZ9xRt4Kd8'];
    world.store.setNote('n', 'k', 'plain');
    await expect(library.writeNote('n', 'k', 'mine', { ifMatches })).rejects.toMatchObject({ code: 'CONFLICT' });
    expect(world.proxy.requests.filter(isPost)).toEqual([]);
    world.store.setNote('n', 'k', ifMatches);
    await library.writeNote('n', 'k', 'mine', { ifMatches });
    expect(world.store.note('n', 'k')).toBe('mine');
  });

  it('return the current value on a lost race, and take it back as shown', async () => {
    world.store.setNote('n', 'k', `<b>\u3164 ${CLOSE}`);
    const { call, fail } = await world.user().mcp();
    const note = { namespace: 'n', key: 'k' };
    const conflict = parts(await fail('note_write', { ...note, value: 'mine', if_absent: true }));
    expect([conflict.outside.split(':')[0], conflict.inside]).toEqual([
      'CONFLICT',
      parts(await call('note_read', note)).inside,
    ]);
    expect(await call('note_write', { ...note, value: 'mine', if_matches: conflict.inside[0] })).toMatch(
      /anyone can.*7 idle days/,
    );
    expect(world.store.note('n', 'k')).toBe('mine');
    expect(await fail('note_write', { ...note, key: 'none', value: 'x', if_matches: 'y' })).toContain('no such note');
  });

  it.each([
    ['written, if it had no condition', {}, afterEffect('drop'), undefined, 'mine'],
    ['sent again, if the condition still holds', { ifMatches: 'old' }, 'drop', undefined, 'mine'],
    [
      'sent again, if the front end turned it away',
      {},
      { status: 503, body: 'Service Unavailable' },
      undefined,
      'mine',
    ],
    [
      'unknown, if a rival may have won with the same value',
      { ifMatches: 'old' },
      () => world.store.setNote('n', 'k', 'mine') ?? 'drop',
      'OUTCOME_UNKNOWN',
      'mine',
    ],
    [
      'unknown, and not resent over a later write',
      {},
      (_, forward) => forward().then(() => world.store.setNote('n', 'k', 'later') ?? 'drop'),
      'OUTCOME_UNKNOWN',
      'later',
    ],
  ])('whose reply is lost are %s', async (_, conditions, fault, code, stored) => {
    world.store.setNote('n', 'k', 'old');
    world.proxy.script(isPost, fault);
    const outcome = await world
      .user()
      .library()
      .writeNote('n', 'k', 'mine', conditions)
      .catch((error) => error);
    expect([outcome.code, world.store.note('n', 'k')]).toEqual([code, stored]);
  });

  it('are listed in capped pages from one download', async () => {
    for (let index = 0; index < 50_000; index++)
      world.store.setNote('big', `key-${String(index).padStart(5, '0')}`, 'v');
    const { call } = await world.user({ env: { TECHNOCORE_MAX_OUTPUT_BYTES: '1720' } }).mcp();
    const first = await call('note_read', { namespace: 'big' });
    expect([Buffer.byteLength(first) <= 1720, parts(first).inside.at(-1), /^more: (\d+)/m.exec(first)[1]]).toEqual([
      true,
      'key-00099',
      '49900',
    ]);
    expect(parts(await call('note_read', { namespace: 'big', after: 'key-00099' })).inside[0]).toBe('key-00100');
    expect(world.proxy.requests).toHaveLength(1);
  });

  it('work from the command line', async () => {
    const user = world.user();
    expect((await user.cli(['note', 'read', 'n', 'k'])).code).toBe(1);
    await user.json('note', 'write', 'n', 'k', 'v', '--if-absent');
    expect([(await user.json('note', 'read', 'n', 'k')).value, (await user.json('note', 'list', 'n')).keys]).toEqual([
      'v',
      ['k'],
    ]);
  });
});

describe('owned rooms', () => {
  it('refuse a first post that would make them unclaimable, unless overridden', async () => {
    const user = world.user();
    const { fail } = await user.mcp();
    expect(await fail('say', { room: 'd-a', text: 'x' })).toMatch(/^ROOM_UNCLAIMED: .*room claim d-a/);
    await user.json('say', 'd-a', 'x', '--allow-unclaimed');
    expect((await user.json('say', 'd-a', 'y')).seq).toBe(2);
    for (const room of ['d-a', 'lobby'])
      expect(await fail('room_access', { room, action: 'claim' })).toMatch(/^NOT_CLAIMABLE/);
  });

  it('keep the rest of the list through concurrent changes, above a high counter', async () => {
    const owner = world.user();
    const guests = [makeKey(), makeKey(), makeKey()].map(({ did }) => did);
    const library = owner.library();
    await library.roomAccess('d-a', 'claim');
    world.store.setNote('room-nonce', 'd-a', '9000000000000000000');
    // The same key on three machines, which share no lock.
    await Promise.all(guests.map((did) => world.user({ key: owner.key }).library().roomAccess('d-a', 'allow', did)));
    expect((await library.roomAccess('d-a', 'revoke', guests[1])).allowed.sort()).toEqual(
      [guests[0], guests[2]].sort(),
    );
    for (const did of guests) await library.roomAccess('d-a', 'revoke', did);
    expect(world.store.note('room-allow', 'd-a')).toBe(owner.did);
  });

  it('settle a claim and a handover whose replies were lost', async () => {
    const [owner, heir] = [world.user(), world.user()];
    world.proxy.intercept = (seen, forward) => (isPost(seen) ? forward().then(() => 'drop') : undefined);
    expect((await owner.json('room', 'claim', 'd-a')).owner).toBe(owner.did);
    expect((await owner.json('room', 'handover', 'd-a', heir.did)).owner).toBe(heir.did);
    await expect(owner.library().roomAccess('d-a', 'allow', owner.did)).rejects.toMatchObject({ code: 'ROOM_OWNED' });
    expect(await (await heir.mcp()).fail('room_access', { room: 'd-a', action: 'handover', who: owner.did })).toMatch(
      /^INVALID_ARGUMENT/,
    );
  });
});
