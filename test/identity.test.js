import { execFileSync } from 'node:child_process';
import { createPrivateKey, generateKeyPairSync } from 'node:crypto';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { makeKey, onPosix, PASSPHRASE, useWorld, utf16 } from './support/index.js';

const world = useWorld();
const newcomer = (env) => world.user({ key: null, env: { TECHNOCORE_PASSPHRASE: PASSPHRASE, ...env } });
const keyPath = (user) => join(user.home, 'identity.pem');
const didInFile = (user, passphrase = PASSPHRASE) =>
  makeKey(
    createPrivateKey({ key: readFileSync(keyPath(user)), passphrase })
      .export({ format: 'der', type: 'pkcs8' })
      .subarray(-32),
  ).did;

describe('init', () => {
  it.runIf(onPosix)('writes a private PKCS#8 file with 600,000 rounds that OpenSSL opens', async () => {
    const user = newcomer();
    expect((await user.json('init')).did).toBe(didInFile(user));
    expect(statSync(keyPath(user)).mode & 0o777).toBe(0o600);
    const openssl = (...args) =>
      execFileSync('openssl', [...args, '-in', keyPath(user)], { input: PASSPHRASE, encoding: 'utf8' });
    expect(openssl('asn1parse')).toMatch(/:PBKDF2.*:0927C0.*:hmacWithSHA256.*:aes-256-cbc/s);
    expect(openssl('pkey', '-passin', 'stdin', '-pubout')).toContain('PUBLIC KEY');
  });

  it('never overwrites, even when run several times at once', async () => {
    const user = newcomer();
    const runs = await Promise.all([1, 2, 3].map(() => user.cli(['init'])));
    expect(runs.filter(({ code }) => code === 0).map(({ stdout }) => stdout.trim())).toEqual([didInFile(user)]);
    const before = readFileSync(keyPath(user));
    expect([(await user.cli(['init'])).stderr, readFileSync(keyPath(user))]).toEqual([
      expect.stringContaining('IDENTITY_EXISTS'),
      before,
    ]);
  });

  it('refuses a short passphrase, none, and one from .env', async () => {
    const user = world.user({ key: null });
    expect((await user.cli(['init'], { env: { TECHNOCORE_PASSPHRASE: 'eleven char' } })).stderr).toContain(
      'WEAK_PASSPHRASE',
    );
    expect((await user.cli(['init'])).stderr).toContain('NO_PASSPHRASE');
    writeFileSync(join(user.home, '.env'), 'TECHNOCORE_PASSPHRASE=long enough but#cut');
    expect([(await user.cli(['init'])).stderr, existsSync(keyPath(user))]).toEqual([
      expect.stringContaining('never taken from .env'),
      false,
    ]);
  });
});

it('knows the DID without a passphrase, but not that of a replaced file', async () => {
  const user = world.user();
  await user.json('did');
  const [locked, unlocked] = [await user.mcp({ env: { TECHNOCORE_PASSPHRASE: '' } }), await user.mcp()];
  await unlocked.call('say', { room: 'a', text: 'x' });
  expect(await locked.call('did')).toBe(user.did);
  const other = makeKey();
  writeFileSync(keyPath(user), other.pem());
  expect(await locked.fail('did')).toMatch(/^NO_PASSPHRASE/);
  expect(await unlocked.call('say', { room: 'a', text: 'x' })).toContain(other.did);
});

describe('the passphrase', () => {
  it('comes from a file, however it was saved', async () => {
    for (const content of [PASSPHRASE, `\ufeff${PASSPHRASE}\r\n\r\n`, utf16(`${PASSPHRASE}\r\n`)]) {
      const user = world.user({ env: { TECHNOCORE_PASSPHRASE: undefined } });
      expect(await user.library({ TECHNOCORE_PASSPHRASE_FILE: user.file('passphrase', content) }).did()).toBe(user.did);
    }
  });

  it('comes from a command, whose words are never shown', async () => {
    const user = world.user({ env: { TECHNOCORE_PASSPHRASE: undefined } });
    const failing = await user.cli(['did'], {
      env: { TECHNOCORE_PASSPHRASE_COMMAND: `echo ${PASSPHRASE} && echo ${PASSPHRASE} >&2 && exit 3` },
    });
    expect(failing).toMatchObject({ stdout: '', stderr: expect.stringContaining('failed with status 3') });
    expect(failing.stderr).not.toContain(PASSPHRASE);
    expect(
      (await user.cli(['did'], { env: { TECHNOCORE_PASSPHRASE_COMMAND: `echo ${PASSPHRASE}` } })).stdout.trim(),
    ).toBe(user.did);
  });

  it.runIf(onPosix)('is asked of its command once, and never in the working directory', async () => {
    const user = world.user({ env: { TECHNOCORE_PASSPHRASE: undefined } });
    writeFileSync(join(user.home, '.env'), `TECHNOCORE_PASSPHRASE_COMMAND="pwd >> runs; echo ${PASSPHRASE}"`);
    const { call } = await user.mcp();
    await Promise.all(['a', 'b'].map((room) => call('say', { room, text: 'x' })));
    await call('note_write', { namespace: 'a', key: 'b', value: 'c' });
    expect(readFileSync(join(user.home, 'runs'), 'utf8')).toBe(`${user.home}\n`);
  });

  it.runIf(onPosix)('still reaches a call when the one that asked for it is cancelled', async () => {
    const library = world.user().library({ TECHNOCORE_PASSPHRASE_COMMAND: `sleep 0.5; echo ${PASSPHRASE}` });
    const outcomes = await Promise.allSettled([
      library.say('a', 'x', { signal: AbortSignal.timeout(100) }),
      library.say('a', 'y'),
    ]);
    expect([outcomes[0].reason.code, world.texts('a')]).toEqual(['CANCELLED', ['y']]);
  });

  it('changes, and the key stays when it cannot', async () => {
    const user = world.user();
    const change = (input, env) => user.cli(['passphrase', '--new-passphrase-file', '-'], { input, env });
    expect([
      (await change('short')).code,
      (await change('another passphrase', { TECHNOCORE_PASSPHRASE: 'wrong' })).code,
    ]).toEqual([1, 1]);
    expect(didInFile(user)).toBe(user.did);
    expect([(await change('合言葉は twelve or more\n')).code, didInFile(user, '合言葉は twelve or more')]).toEqual([
      0,
      user.did,
    ]);
  });
});

describe('import', () => {
  const key = makeKey();
  const pem = key.privateKey.export({ format: 'pem', type: 'pkcs8' });
  const jwk = key.privateKey.export({ format: 'jwk' });

  it.each([
    ['a PEM', pem],
    ['a PEM saved by PowerShell', utf16(pem.replaceAll('\n', '\r\n\r\n'))],
    ['an encrypted PEM', key.pem()],
    ['a hex seed', `${key.seed.toString('hex')}\n`],
    ['a base64url seed', key.seed.toString('base64url')],
    ['a JWK', JSON.stringify(jwk, null, 2)],
  ])('keeps the DID of %s', async (name, input) => {
    const user = newcomer();
    const { stdout } = await user.cli(name.includes('PEM') ? ['import', user.file('key', input)] : ['import'], {
      input,
    });
    expect([stdout.trim(), didInFile(user)]).toEqual([key.did, key.did]);
  });

  it('refuses other keys without quoting them', async () => {
    const user = newcomer();
    const x25519 = generateKeyPairSync('x25519').privateKey.export({ format: 'pem', type: 'pkcs8' });
    for (const input of [x25519, JSON.stringify({ ...jwk, x: 'A'.repeat(43) }), `{"d":"${jwk.d}`]) {
      const { stderr } = await user.cli(['import'], { input });
      expect([stderr.includes('INVALID_FILE'), stderr.includes(jwk.d)]).toEqual([true, false]);
    }
    const asArgument = await user.cli(['import', key.seed.toString('hex')]);
    expect([asArgument.code, asArgument.stderr.includes(key.seed.toString('hex')), existsSync(keyPath(user))]).toEqual([
      2,
      false,
      false,
    ]);
  });
});

it('writes a proof once, and verifies it however it was saved', async () => {
  const user = world.user();
  const path = join(user.base, 'proof.json');
  const args = ['proof', 'https://example.com/é', 'AB'.repeat(20), '--output', path];
  expect([(await user.cli(args)).code, (await user.cli(args)).code]).toEqual([0, 1]);
  expect(await user.json('verify-proof', user.file('saved.json', utf16(readFileSync(path, 'utf8'))))).toMatchObject({
    did: user.did,
    commit: 'ab'.repeat(20),
  });
  expect((await user.cli(['proof', 'https://user@example.com', 'ab'.repeat(20)])).code).toBe(2);
});
