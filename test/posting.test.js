import { statSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { afterEffect, filesUnder, isPost, onPosix, parts, range, until, useWorld } from './support/index.js';
import { stressPosting } from './support/stress.js';

const world = useWorld();
const UNAVAILABLE = { status: 503, body: 'Service Unavailable' };
const posts = () => world.proxy.requests.filter(isPost);
const copiesOf = (text, room = 'a') => world.texts(room).filter((stored) => stored === text).length;

/** Lets one post through or not, loses its reply, and blocks every read, so that the outcome stays unknown. */
async function leaveUnknown(library, text, landed) {
  world.proxy.intercept = async (seen, forward) => {
    if (!isPost(seen)) return { status: 403, body: 'blocked' };
    if (landed) await forward();
    return 'drop';
  };
  await expect(library.say('a', text)).rejects.toMatchObject({ code: 'OUTCOME_UNKNOWN' });
  world.proxy.intercept = undefined;
}

describe('a post', () => {
  it('is swept, says so, and goes by POST up to 4,096 code points', async () => {
    const { call } = await world.user().mcp();
    expect(await call('say', { room: 'a', text: '\u200bhi\u200b' })).toContain('the service changed the text');
    for (const text of ['🚀 a\u00a0b', '語'.repeat(4096), '🚀'.repeat(4096)])
      expect(await call('say', { room: 'a', text })).not.toContain('changed the text');
    expect(world.texts('a').slice(0, 2)).toEqual(['hi', '🚀 a\u00a0b']);
    expect(posts()).toHaveLength(4);
  });

  it('is a new post when its text is repeated after it was reported', async () => {
    const user = world.user();
    const { call } = await user.mcp();
    for (let count = 0; count < 2; count++) await call('say', { room: 'a', text: 'ping' });
    expect(await user.json('say', 'a', 'ping')).toMatchObject({ seq: 3, resumed: false, nonce: expect.any(String) });
  });

  it('recovers from a higher nonce', async () => {
    const user = world.user();
    world.store.room('a').append(user.key.record('a', 'from another tool', '9000000000000000000'));
    const library = user.library();
    expect((await library.say('a', 'one')).nonce).toBe('9000000000000000001');
    expect([(await library.say('a', 'two')).seq, posts().length]).toEqual([3, 3]);
  });

  it('lands once from each of several processes that share a key', async () => {
    const user = world.user();
    const servers = await Promise.all([user.mcp(), user.mcp()]);
    await Promise.all(range(0, 19).map((index) => servers[index % 2].call('say', { room: 'a', text: `m${index}` })));
    expect(world.texts('a').sort()).toEqual(
      range(0, 19)
        .map((index) => `m${index}`)
        .sort(),
    );
  });

  it('goes unsigned only when asked, and is then never resent', async () => {
    const user = world.user({ key: null });
    expect((await user.cli(['say', 'a', 'x'])).stderr).toContain('NO_IDENTITY');
    expect((await user.cli(['say', 'a', '-', '--nick', 'bot'], { input: 'from stdin\r\n' })).stdout).toBe(
      'seq: 1\nfrom: ~bot (unsigned)\npublic: anyone can read a\n',
    );
    world.proxy.script(isPost, afterEffect('drop'));
    expect((await user.cli(['say', 'a', 'y', '--nick', 'bot'])).stderr).toContain('OUTCOME_UNKNOWN');
    expect(world.texts('a')).toEqual(['from stdin', 'y']);
  });
});

describe('settling', () => {
  it.each([
    ['a connection dropped after it landed', [afterEffect('drop')]],
    ['a connection dropped before', ['drop']],
    ['a stall after it landed', [afterEffect('stall')]],
    ['503, 503, 200', [UNAVAILABLE, UNAVAILABLE]],
    ['a gateway error after it landed', [afterEffect({ status: 524, body: '<html>' })]],
    ['200 with no posted field', [afterEffect({ body: '{"room":"a"}' })]],
    ['an echo of some other record', [afterEffect({ body: '{"posted":{"seq":99,"ts":"","from":"x","text":"once"}}' })]],
    ['a gateway that sends it twice', [(_, forward) => forward().then(() => forward())]],
    [
      'a short rate limit',
      [{ status: 429, headers: { 'retry-after': '1' }, body: '429 rate limited: the write budget' }],
    ],
  ])('finds the real seq after %s, under one signature', async (_, faults) => {
    world.fill('a', 4);
    world.proxy.script(isPost, ...faults);
    expect((await world.user().library({}, { timeoutMs: 1000 }).say('a', 'once')).seq).toBe(5);
    expect([copiesOf('once'), new Set(posts().map(({ body }) => body)).size]).toEqual([1, 1]);
  });

  it('does not resend once the replay window has lapsed', async () => {
    world.proxy.script(isPost, async (_, forward) => {
      await forward();
      world.fill('a', 400, 'x'.repeat(4000));
      return 'drop';
    });
    expect((await world.user().library().say('a', 'once')).seq).toBe(1);
    expect(posts()).toHaveLength(1);
  });

  it.each([true, false])(
    'settles an unknown outcome when asked again, after a later post (landed: %s)',
    async (landed) => {
      const user = world.user();
      await leaveUnknown(user.library(), 'once', landed);
      await user.library().say('a', 'something else');
      expect(await user.json('say', 'a', 'once')).toMatchObject({ seq: landed ? 1 : 2, resumed: true });
      expect(copiesOf('once')).toBe(1);
    },
  );

  it('stays unknown when the room has forgotten, until told to send again', async () => {
    const user = world.user();
    await leaveUnknown(user.library(), 'once', true);
    world.fill('a', 300);
    world.store.room('a').keepNewest(250);
    expect((await user.cli(['say', 'a', 'once'])).stderr).toMatch(/OUTCOME_UNKNOWN.*--again/);
    expect([posts().length, (await user.json('say', 'a', 'once', '--again')).seq]).toEqual([1, 302]);
  });

  it('settles from a new process after kill -9', async () => {
    const user = world.user();
    world.proxy.script(isPost, afterEffect('stall'));
    const run = user.start(['say', 'a', 'once']);
    await until(() => copiesOf('once') === 1);
    run.child.kill('SIGKILL');
    const logged = async () => parts((await user.cli(['log'])).stdout).inside;
    expect(await logged()).toEqual([expect.stringMatching(/Z tried a once$/)]);
    expect(await user.json('say', 'a', 'once')).toMatchObject({ seq: 1, resumed: true });
    expect(await logged()).toEqual([expect.stringMatching(/Z done a seq 1 once$/)]);
  });

  it('remembers a send that is still on its way when the resend is refused', async () => {
    let landLate;
    const slowGateway = (_, forward) => {
      landLate = forward;
      return { status: 524, body: '<html>' };
    };
    world.proxy.script(isPost, slowGateway, { status: 429, body: '429 room-creation budget spent:' });
    const library = world.user().library();
    await expect(library.say('a', 'once')).rejects.toMatchObject({ code: 'ROOM_BUDGET_SPENT' });
    await landLate();
    expect([(await library.say('a', 'once')).resumed, copiesOf('once')]).toEqual([true, 1]);
  });

  it('answers from the receipt when only the report went missing', async () => {
    const user = world.user();
    const run = user.start(['say', 'a', 'once']);
    run.child.stdout.destroy();
    expect((await run.done).code).toBe(1);
    world.store.rooms.clear();
    expect(await user.json('say', 'a', 'once')).toMatchObject({ seq: 1, resumed: true });
    expect([world.proxy.requests.length, (await user.library().log()).entries]).toMatchObject([
      1,
      [{ outcome: 'done', seq: 1 }],
    ]);
  });

  it('settles a call that the host cancelled', async () => {
    const { call } = await world.user().mcp();
    const cancel = new AbortController();
    world.proxy.script(isPost, (_, forward) => forward().then(() => cancel.abort() ?? 'stall'));
    await expect(call('say', { room: 'a', text: 'once' }, { signal: cancel.signal })).rejects.toThrow();
    expect(await call('say', { room: 'a', text: 'once' })).toMatch(/^seq: 1\n.*finished an earlier attempt/s);
  });

  it('makes no duplicate and loses nothing under faults and kills', { timeout: 180_000 }, async () => {
    expect(await stressPosting({ posts: 60, kills: 3, seed: 1 })).toMatchObject({
      reported: 60,
      duplicates: 0,
      missing: 0,
    });
  });
});

describe('refusals', () => {
  it.each([
    ['DUPLICATE_TEXT', { dupe_max_copies: 0 }, 'a'],
    ['SERVICE_FULL', { max_rooms: 0 }, 'a'],
    ['ROOM_BUDGET_SPENT', { rate_rooms_per_day: 0.5 }, 'a'],
    ['RATE_LIMITED', { rate_write: 0.5 }, 'a'],
    ['SIGNATURE_REQUIRED', {}, 'mb-a', { nick: 'bot' }],
    ['REFUSED', {}, 'events'],
  ])('%s is told apart, and not retried', async (code, limits, room, options) => {
    Object.assign(world.store.limits, limits);
    const library = world.user().library();
    await expect(library.say(room, 'a text of some length', options)).rejects.toMatchObject({ code });
    expect([world.proxy.requests.length, (await library.log()).entries]).toMatchObject([
      1,
      [{ outcome: 'refused', code }],
    ]);
  });

  it('calls a post that never left unreachable, not unknown', async () => {
    const library = world.user().library();
    world.proxy.close();
    await expect(library.say('a', 'x')).rejects.toMatchObject({ code: 'UNREACHABLE' });
  });
});

describe('receipts', () => {
  it('verify offline after the service has forgotten', async () => {
    const user = world.user();
    const library = user.library();
    await library.say('a', '語'.repeat(4096));
    await library.say('b', 'elsewhere');
    await library.writeNote('n', 'k', 'v');
    await user.cli(['say', 'a', 'refused'], { env: { TECHNOCORE_ALLOW_WRITE: '0' } });
    world.store.rooms.clear();
    const { stdout } = await user.cli(['log', '--json']);
    expect(stdout).toMatch(/"nonce":"\d{13}"/);
    const path = user.file('receipts.jsonl', stdout);
    expect(await user.json('verify', path)).toMatchObject({ verified: 2, other: 2, failed: 0 });
    expect(await user.json('verify', path, '--room', 'a')).toMatchObject({ verified: 1, other: 3 });
    expect((await user.cli(['verify', user.file('bad.jsonl', stdout.replace('elsewhere', 'altered'))])).code).toBe(1);
    if (onPosix) for (const file of filesUnder(user.home)) expect(statSync(file).mode & 0o077).toBe(0);
  });
});
