import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { noteIn, roomIn } from '../src/core/spellings.ts';
import { isPost, makeKey, parts, seqsIn, useWorld } from './support/index.js';

const world = useWorld();
const posts = () => world.proxy.requests.filter(isPost);

describe('what hosts do to arguments', () => {
  it.each([
    [{ since: '1', limit: '1' }, [2]],
    [{ since: '', verbose: '', limit: {} }, [1, 2, 3]],
    [{ since: 0, limit: 0, wait: 0, from: '', contains: '', offset: 0 }, [1, 2, 3]],
    [{ from: 'null', contains: 'null', since: 'undefined', verbose: 'False' }, [1, 2, 3]],
    [{ contains: 2 }, [2]],
    [{ toolCallId: 'call_1', _sessionID: 'a', mood: 'fine' }, [1, 2, 3]],
  ])('does not disturb a read with %j', async (args, seqs) => {
    world.fill('lobby', 3);
    expect(seqsIn(await (await world.user().mcp()).call('read', { room: 'lobby', ...args }))).toEqual(seqs);
  });

  it('does not disturb the other tools, and says what was ignored', async () => {
    const user = world.user();
    const { call } = await user.mcp();
    expect(await call('did', { random_string: 'x' })).toBe(user.did);
    expect(await call('rooms', { limit: 5, order: '' })).toMatch(/^0 rooms/);
    await call('note_write', {
      namespace: 'plans',
      key: 'new',
      value: 7,
      if_matches: '',
      if_absent: 'true',
      toolCallId: 'a',
    });
    expect(parts(await call('note_read', { namespace: 'plans', key: '', after: '' })).inside).toEqual(['new']);
    expect(world.store.note('plans', 'new')).toBe('7');
    expect(await call('read', { room: 'a', query: 'x' })).toContain('"query" is no argument');
  });

  it.each([
    ['read', { room: 'a', sinse: 1 }, /Did you mean since/],
    ['note_write', { namespace: 'n', key: 'k', value: 'v', ifAbsent: true }, /Did you mean if_absent/],
    ['note_write', { namespace: 'n', key: 'k', value: 'v', only_if_new: true }, /"only_if_new"/],
    ['note_write', { namespace: 'n', key: 'k', value: 'v', _if: 'old' }, /"_if"/],
    ['note_write', { namespace: 'n', key: 'k', value: 'v', if_absent: 'maybe' }, /true or false/],
    ['note_write', { namespace: 'n', key: 'k', value: { a: 1 } }, /must be a string/],
    ['note_write', { namespace: '/kv/n/k', key: 'other', value: 'v' }, /does not fit/],
    ['say', { room: 'a', text: 'x', dry_run: true }, /"dry_run"/],
    ['say', { room: 'a', text: 1.1 }, /must be a string/],
  ])('is refused in %s where it could change the meaning: %j', async (tool, args, cause) => {
    expect(await (await world.user().mcp()).fail(tool, args)).toMatch(cause);
    expect(world.proxy.requests).toEqual([]);
  });

  it("names, once, the host's keys that a write did not send", async () => {
    const { call } = await world.user().mcp();
    const extra = { description: 'only the CSV one', reason: 'asked', _meta: 'x', thought: '' };
    expect(await call('say', { room: 'a', text: 'fix it', ...extra })).toContain(
      '"description", "reason" are no arguments of this tool, and were ignored and not sent',
    );
    expect([world.texts('a'), await call('read', { room: 'a', ...extra })]).toEqual([
      ['fix it'],
      expect.not.stringContaining('ignored'),
    ]);
  });

  it('never drops "null" as a condition', async () => {
    world.store.setNote('n', 'k', 'theirs');
    expect(
      await (await world.user().mcp()).fail('note_write', { namespace: 'n', key: 'k', value: 'v', if_matches: 'null' }),
    ).toMatch(/^CONFLICT/);
  });
});

describe('names', () => {
  it('are taken as the service prints them and people type them, in every interface', async () => {
    const user = world.user();
    const { call } = await user.mcp();
    const { url } = world.proxy;
    const spellings = [
      '/r/lobby',
      '#lobby',
      'Lobby',
      ' r/lobby/ ',
      `${url}/r/lobby?since=1`,
      `${url}/humans#r/lobby/2`,
      `${url.slice(7)}/r/lobby/export`,
    ];
    for (const room of spellings) {
      expect(await call('say', { room, text: 'x' })).toContain('room taken as lobby');
      expect(await call('read', { room })).toMatch(/^room lobby, /);
      expect((await user.library().read(room)).room).toBe('lobby');
    }
    expect([
      (await user.json('read', '#lobby')).lastSeq,
      new Set(world.proxy.requests.map(({ path }) => path)),
    ]).toEqual([7, new Set(['/r/lobby'])]);

    await user.json('note', 'write', '/kv/plans/today', 'ship');
    for (const args of [
      { namespace: '/kv/plans/today' },
      { namespace: 'note:plans/today' },
      { namespace: 'Plans', key: '/kv/plans/today' },
      { namespace: `${url}/kv/plans`, key: 'today' },
    ])
      expect(parts(await call('note_read', args)).inside).toEqual(['ship']);
    expect((await user.json('note', 'read', 'plans/today')).value).toBe('ship');
  });

  it.each([
    ['https://elsewhere.example/r/lobby', /not to the configured service/],
    ['/r/lobby/say/bot/hello', /never followed/],
    ['My Room', /Did you mean my-room\?/],
    ['dm:bob', /technocore_dm/],
    ['/kv/plans/today', /is a note/],
  ])('are refused with the cause for %s', async (room, cause) => {
    expect(await (await world.user().mcp()).fail('say', { room, text: 'x' })).toMatch(cause);
    expect(world.proxy.requests).toEqual([]);
  });

  it('never yield anything but a name', () => {
    const piece = fc.constantFrom(
      '/',
      'r',
      'kv',
      'a',
      'B',
      '..',
      '#',
      '?',
      'say',
      'set',
      '%2f',
      'http://h.example',
      ':',
      ' ',
      'humans',
    );
    const property = fc.property(fc.array(piece, { maxLength: 8 }), (pieces) => {
      for (const parse of [(...args) => roomIn(...args), (...args) => noteIn('key', ...args) && 'a']) {
        try {
          expect(parse(pieces.join(''), () => 'http://h.example') ?? 'a').toMatch(/^[a-z0-9][a-z0-9_-]*$/);
        } catch (error) {
          expect(error.code).toBe('INVALID_NAME');
        }
      }
    });
    fc.assert(property, { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: 3000 });
  });
});

describe('a label that a result showed', () => {
  it('works in any tool, in a new process too', async () => {
    const [user, bob, stranger] = [world.user(), world.user(), makeKey()];
    await bob.library().publishProfile();
    world.store.room('a').append(stranger.record('a', 'no profile here'));
    await user.cli(['read', 'a']);
    const { call } = await user.mcp();
    expect(await call('whois', { who: stranger.fingerprint })).toContain(stranger.did);
    await call('room_access', { room: 'd-a', action: 'claim' });
    expect(await call('room_access', { room: 'd-a', action: 'allow', who: stranger.fingerprint })).toContain(
      stranger.did,
    );

    await call('dm', { to: bob.key.fingerprint, text: 'one' });
    await user.json('contact', 'add', `dm:${bob.key.fingerprint}`, 'bob');
    for (const label of [
      'dm:bob',
      '@Bob',
      `?${bob.key.fingerprint}`,
      `/kv/${bob.key.notePath.join('/')}`,
      `did:${bob.did}`,
    ]) {
      expect(await call('dm', { to: label, text: label })).toContain('conversation: dm:bob');
      expect(await call('whois', { who: label })).toContain(`did: ${bob.did}`);
    }
    expect(seqsIn(await call('read', { room: '@bob', from: '@me', limit: 1 }))).toEqual([1]);
    expect(await call('whois', { room: 'dm:bob', seq: 1 })).toContain(`did: ${user.did}`);
  });

  it('is suggested for a near miss, and never guessed', async () => {
    const user = world.user();
    await user.json('contact', 'add', makeKey().did, 'alice');
    expect([await (await user.mcp()).fail('dm', { to: 'alcie', text: 'x' }), posts()]).toEqual([
      expect.stringContaining('Did you mean alice?'),
      [],
    ]);
  });
});
