import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { entropyToMnemonic } from '@scure/bip39';
import { wordlist } from '@scure/bip39/wordlists/english.js';
import { describe, expect, it } from 'vitest';
import { ERAS, everythingStoredBy, isPost, makeKey, PASSPHRASE, useWorld } from './support/index.js';

import { foreignPeer } from './support/peers.js';

const world = useWorld();
const posts = () => world.proxy.requests.filter(isPost);
const codeOf = (promise) =>
  promise.then(
    () => 'ok',
    ({ code }) => code,
  );
const peer = makeKey().did;

const WRITES = {
  say: (library) => library.say('a', 'x'),
  nick: (library) => library.say('a', 'x', { nick: 'bot' }),
  note: (library) => library.writeNote('a', 'b', 'x'),
  dm: (library, to = peer) => library.dm(to, 'x'),
  claim: (library) => library.roomAccess('d-a', 'claim'),
  profile: (library) => library.publishProfile(),
};

describe('every kind of write', () => {
  it.each([
    ['WRITE_DISABLED', { TECHNOCORE_ALLOW_WRITE: '' }],
    ['DESTINATION_DENIED', { TECHNOCORE_WRITE_TO: 'lobby' }],
    ['CONFIRM_UNAVAILABLE', { TECHNOCORE_CONFIRM: '1' }],
    ['INVALID_SETTING', { TECHNOCORE_CONFIRM: 'always' }],
    ['INVALID_SETTING', { TECHNOCORE_WRITE_TO: 'a; b' }],
    ['INVALID_SETTING', { TECHNOCORE_WRITE_TO: ',' }],
    ['INVALID_SETTING', { TECHNOCORE_WRITES_PER_HOUR: 'ten' }],
  ])('is refused with %s under %j, and logged', async (code, settings) => {
    const library = world.user().library(settings);
    await library.did();
    const peer = foreignPeer(world).did;
    for (const write of Object.values(WRITES)) {
      await expect(write(library, peer)).rejects.toMatchObject({
        code,
        message: expect.stringContaining(Object.keys(settings)[0]),
      });
    }
    expect([posts(), (await library.log()).entries.map((entry) => entry.code)]).toEqual([[], Array(6).fill(code)]);
  });

  it('is refused beside a misspelt limit', async () => {
    const user = world.user();
    writeFileSync(join(user.home, '.env'), 'TECHNOCORE_WRITES_TO=lobby\n');
    await expect(user.library().say('a', 'x')).rejects.toThrow('TECHNOCORE_WRITES_TO');
  });
});

it('turns writing on only for the listed words, and names any other value', async () => {
  const user = world.user({ write: false });
  for (const value of ['1', 'TRUE', 'Yes', 'on'])
    expect(await codeOf(WRITES.say(user.library({ TECHNOCORE_ALLOW_WRITE: value })))).toBe('ok');
  await expect(WRITES.say(user.library({ TECHNOCORE_ALLOW_WRITE: 'enabled' }))).rejects.toThrow('"enabled"');
  expect(await (await user.mcp()).fail('say', { room: 'a', text: 'x' })).toMatch(
    /^WRITE_DISABLED: .*TECHNOCORE_ALLOW_WRITE=1/,
  );
  expect((await user.cli(['say', 'a', 'x'])).stderr).toContain('WRITE_DISABLED');
});

it('matches each kind of destination with its own globs', async () => {
  const user = world.user();
  await user.json('contact', 'add', peer, 'alice');
  const library = user.library({ TECHNOCORE_WRITE_TO: 'lobby, team-*, d*, note:plans/*, dm:alice' });
  const outcomes = [];
  for (const room of ['lobby', 'team-a', 'lobby2', 'my-team-a']) outcomes.push(await codeOf(library.say(room, 'x')));
  for (const namespace of ['plans', 'lobby']) outcomes.push(await codeOf(library.writeNote(namespace, 'k', 'x')));
  for (const did of [peer, makeKey().did]) outcomes.push(await codeOf(library.dm(did, 'x')));
  const denied = 'DESTINATION_DENIED';
  expect(outcomes).toEqual(['ok', 'ok', denied, denied, 'ok', denied, 'PEER_UNREACHABLE', denied]);
});

it('counts writes across processes, once for each action', async () => {
  const user = world.user({ env: { TECHNOCORE_WRITES_PER_HOUR: '3' } });
  await user.json('profile', 'publish');
  const runs = await Promise.all(['a', 'b', 'c', 'e'].map((room) => user.cli(['say', room, 'x'])));
  expect(runs.map(({ stderr }) => stderr.includes('WRITE_BUDGET_SPENT')).sort()).toEqual([false, false, true, true]);
  expect(posts()).toHaveLength(5);
});

it('shows a dry run without a signature, and sends nothing', async () => {
  const { code, stdout } = await world.user({ write: false }).cli(['say', 'a', 'two\nlines', '--dry-run']);
  expect([code, world.proxy.requests]).toEqual([0, []]);
  expect(stdout).toMatch(/text: two lines\n.*changed the text.*\nwould be refused: Writing is off/);
  expect(stdout).not.toMatch(/[\w-]{86}/);
});

describe('the secret check', () => {
  const key = makeKey();
  const phrase = entropyToMnemonic(Buffer.alloc(16, 0x5a), wordlist);
  const pem = key.privateKey.export({ format: 'pem', type: 'pkcs8' });

  it('refuses secrets, and neither repeats nor logs them', async () => {
    const user = world.user({ key });
    const library = user.library();
    const secrets = [
      PASSPHRASE,
      PASSPHRASE.replaceAll(' ', '\n\u200b').toUpperCase(),
      encodeURIComponent(PASSPHRASE),
      Buffer.from(`x:${PASSPHRASE}`).toString('base64'),
      ...['hex', 'base64', 'base64url'].map((encoding) => key.seed.toString(encoding)),
      JSON.stringify([...key.seed]),
      pem.split('\n')[1],
      makeKey().pem(),
      ['-----BEGIN OPENSSH', 'PRIVATE KEY----- b3Bl'].join(' '),
      `ghp_${'a1B2'.repeat(9)}`,
      `sk-ant-api03-${'a1B2'.repeat(12)}`,
      `AKIA${'A1B2'.repeat(4)}`,
      phrase,
      phrase
        .split(' ')
        .map((word, index) => `${index + 1}. ${word}`)
        .join('\n'),
    ];
    for (const secret of secrets) {
      const text = `see ${secret} now`;
      for (const write of [
        () => library.say('a', text),
        () => library.writeNote('a', 'b', text),
        () => library.dm(peer, text),
      ]) {
        await expect(write()).rejects.toMatchObject({
          code: 'SECRET_DETECTED',
          message: expect.not.stringContaining(secret),
        });
      }
    }
    expect(world.proxy.requests).toEqual([]);
    expect(everythingStoredBy(user)).not.toContain('see ');
  });

  it('looks at names too, and at the first unsigned write of a process', async () => {
    const user = world.user({ key: null, env: { TECHNOCORE_PASSPHRASE: 'lowercase-passphrase' } });
    expect(await codeOf(user.library().writeNote('a', 'lowercase-passphrase', 'x'))).toBe('SECRET_DETECTED');
    expect(await codeOf(user.library().writeNote('a', 'b', 'x', { ifMatches: 'lowercase-passphrase' }))).toBe(
      'SECRET_DETECTED',
    );
    expect(everythingStoredBy(user)).not.toContain('lowercase');
    expect(await codeOf(world.user({ key }).library().writeNote('a', 'b', key.seed.toString('hex')))).toBe(
      'SECRET_DETECTED',
    );
  });

  it('passes digests, DIDs, signatures and prose', async () => {
    const library = world.user({ key }).library();
    const digest = createHash('sha256').update('x').digest('hex');
    const texts = [
      `tclk1 {"id":"0x${digest}"}`,
      key.did,
      key.sign('x'),
      'never share a private key or a task-force-meeting-agenda-for-the-whole-week',
      'abandon '.repeat(12),
    ];
    for (const text of texts) expect(await codeOf(library.say('a', text))).toBe('ok');
  });
});

describe.each(Object.keys(ERAS))('confirmation in a %s host', (era) => {
  const connect = (elicit) => world.user({ env: { TECHNOCORE_CONFIRM: 'on' } }).mcp({ era, elicit });

  it('shows the destination and the exact text, for each write', async () => {
    const questions = [];
    const { call } = await connect(({ message }) => {
      expect(posts()).toHaveLength(questions.length);
      questions.push(message);
      return { action: 'accept', content: { approve: true } };
    });
    for (let count = 0; count < 2; count++) await call('say', { room: 'lobby', text: 'a\n<b>' });
    expect([questions, world.texts('lobby')]).toEqual([
      Array(2).fill('Post to room lobby:\n\na <b>'),
      ['a <b>', 'a <b>'],
    ]);
  });

  it.each([{ action: 'decline' }, { action: 'accept', content: { approve: false } }])(
    'writes nothing on %j',
    async (answer) => {
      expect(await (await connect(() => answer)).fail('say', { room: 'a', text: 'x' })).toMatch(/^DECLINED/);
      expect(posts()).toEqual([]);
    },
  );

  it('does not call it declined when the host cancels the question, as an unattended one does', async () => {
    const { fail } = await connect(() => ({ action: 'cancel' }));
    expect([await fail('say', { room: 'a', text: 'x' }), posts()]).toEqual([
      expect.stringMatching(/^CONFIRM_UNAVAILABLE/),
      [],
    ]);
  });

  it('refuses where the host cannot ask', async () => {
    expect(await (await connect()).fail('say', { room: 'a', text: 'x' })).toMatch(/^CONFIRM_UNAVAILABLE/);
  });
});

it('takes an approval once, and only for the text that was shown', async () => {
  const run = world.user({ env: { TECHNOCORE_CONFIRM: '1' } }).start([], { input: null });
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientInfo': { name: 'test', version: '1' },
    'io.modelcontextprotocol/clientCapabilities': { elicitation: {} },
  };
  let id = 0;
  async function approved(text, requestState) {
    const inputResponses = { approve: { action: 'accept', content: { approve: true } } };
    const params = { name: 'technocore_say', arguments: { room: 'a', text }, inputResponses, requestState, _meta };
    run.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: ++id, method: 'tools/call', params })}\n`);
    await expect.poll(() => run.stdout.split('\n').length, { timeout: 20_000 }).toBe(id + 1);
    return JSON.parse(run.stdout.split('\n')[id - 1]).result;
  }
  const unasked = await approved('one');
  const swapped = await approved('two', unasked.requestState);
  await approved('two', swapped.requestState);
  const replayed = await approved('two', swapped.requestState);
  expect([unasked, swapped, replayed].map(({ resultType }) => resultType)).toEqual(Array(3).fill('input_required'));
  expect(world.texts('a')).toEqual(['two']);
});
