import { cpSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { makeKey, PASSPHRASE, ROOT, useWorld, utf16 } from './support/index.js';

const world = useWorld();
const bare = () => world.user({ write: false, env: { TECHNOCORE_PASSPHRASE: undefined } });
const writeEnv = (user, content) => writeFileSync(join(user.home, '.env'), content, { mode: 0o600 });

it('loads a .env however it was saved', async () => {
  const text = 'TECHNOCORE_PASSPHRASE="a # and an é in it"\r\n\r\n# comment\r\nexport TECHNOCORE_ALLOW_WRITE = yes\r\n';
  for (const content of [text, `\ufeff${text}`, utf16(text), utf16(text).swap16()]) {
    const user = bare();
    writeFileSync(join(user.home, 'identity.pem'), user.key.pem('a # and an é in it'));
    writeEnv(user, content);
    expect((await user.library().say('a', 'x')).from).toBe(user.did);
  }
});

it('names the cause when a .env cannot mean what it says', async () => {
  const user = bare();
  writeEnv(user, 'TECHNOCORE_PASSPHRASE=cut#short');
  await expect(user.library().did()).rejects.toThrow('quote it');
  writeEnv(user, '\nTECHNOCORE_WRITE_TO=#team');
  expect(() => user.library()).toThrow('Line 2');
  writeEnv(user, Buffer.from('TECHNOCORE_CONFIRM=1', 'utf16le'));
  expect(() => user.library()).toThrow('Save it as UTF-8');
});

it('lets the environment win even when empty, and never reads the working directory', async () => {
  const user = world.user({ write: false });
  user.file('.env', 'TECHNOCORE_ALLOW_WRITE=1');
  expect((await user.cli(['say', 'a', 'x'])).code).toBe(1);
  writeEnv(user, 'TECHNOCORE_ALLOW_WRITE=1');
  const codeWith = async (value) =>
    (await user.cli(['say', 'a', 'x'], { env: { TECHNOCORE_ALLOW_WRITE: value } })).code;
  // biome-ignore lint/suspicious/noTemplateCurlyInString: what Claude Desktop passes for a blank option
  expect([await codeWith(undefined), await codeWith(''), await codeWith('${user_config.allow_write}')]).toEqual([
    0, 1, 0,
  ]);
});

it('takes a relative path in a .env as relative to that file', async () => {
  const user = bare();
  mkdirSync(join(user.home, 'keys'));
  renameSync(join(user.home, 'identity.pem'), join(user.home, 'keys', 'k.pem'));
  user.file('passphrase', PASSPHRASE);
  writeEnv(user, 'TECHNOCORE_IDENTITY=keys/k.pem\nTECHNOCORE_PASSPHRASE_FILE=../passphrase');
  expect((await user.json('did')).did).toBe(user.did);
});

it('uses the files beside package.json, unless TECHNOCORE_HOME is set', async () => {
  const [user, beside] = [bare(), makeKey()];
  cpSync(join(ROOT, 'dist'), join(user.base, 'dist'), { recursive: true });
  user.file('package.json', '{"type":"module"}');
  user.file('identity.pem', beside.pem());
  user.file('.env', `TECHNOCORE_PASSPHRASE=${PASSPHRASE}`);
  const command = join(user.base, 'dist', 'cli.cjs');
  expect((await user.cli(['did'], { command })).stderr).toContain('NO_PASSPHRASE');
  // The default home is under the scratch HOME.
  expect((await user.cli(['did'], { command, env: { TECHNOCORE_HOME: undefined } })).stdout.trim()).toBe(beside.did);
});

it.each([
  'http://service.invalid',
  'ftp://127.0.0.1',
  'http://127.0.0.1.invalid',
  'http://me:hunter2@127.0.0.1',
  'nonsense',
])('refuses the URL %s', async (url) => {
  const dryRun = bare().library({ TECHNOCORE_URL: url }).dryRun('a', 'x');
  await expect(dryRun).rejects.toMatchObject({
    code: 'INVALID_SETTING',
    message: expect.not.stringContaining('hunter2'),
  });
});

it('keeps state apart for each service and DID', async () => {
  const user = world.user();
  await user.library().say('a', 'x');
  const others = [
    { TECHNOCORE_URL: world.sandbox.url },
    { TECHNOCORE_IDENTITY: user.file('other.pem', makeKey().pem()) },
    {},
  ];
  expect(
    await Promise.all(others.map(async (settings) => (await user.library(settings).log()).entries.length)),
  ).toEqual([0, 0, 1]);
});
