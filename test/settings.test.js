import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readEnvFile } from '../src/home/env-file.ts';
import { copy, makeKey, onPosix, PASSPHRASE, ROOT, useWorld, utf16 } from './support/index.js';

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
  copy(join(ROOT, 'dist'), join(user.base, 'dist'));
  user.file('package.json', '{"type":"module"}');
  user.file('identity.pem', beside.pem());
  user.file('.env', `TECHNOCORE_PASSPHRASE=${PASSPHRASE}`);
  const command = join(user.base, 'dist', 'cli.cjs');
  expect((await user.cli(['did'], { command })).stderr).toContain('NO_PASSPHRASE');
  // The default home is under the scratch HOME.
  expect((await user.cli(['did'], { command, env: { TECHNOCORE_HOME: undefined } })).stdout.trim()).toBe(beside.did);
});

describe('the layout of the DID starter', () => {
  const SKILL_ENV = readFileSync(join(ROOT, 'test/fixtures/config/skill.env'), 'utf8');

  /** A copy of the package, with a key and a `.env` beside its package.json. */
  function starter(envText, keyName = 'identity.pem') {
    const [user, key] = [world.user({ key: null, write: false, env: { TECHNOCORE_HOME: undefined } }), makeKey()];
    copy(join(ROOT, 'dist'), join(user.base, 'dist'));
    user.file(keyName, key.pem('Aq3#made$up%Pass&word*0123456789'));
    const envFile = user.file('.env', envText);
    const env = { NODE_PATH: join(ROOT, 'node_modules') };
    const cli = (...args) => user.cli(args, { command: join(user.base, 'dist', 'cli.cjs'), env });
    return { cli, did: key.did, envFile, user };
  }

  it.each([
    ["another tool's .env", SKILL_ENV, 'identity.pem'],
    ['a home folder named there', SKILL_ENV.replace(/KEY_PATH=.*/, 'HOME=state'), 'identity.pem'],
    ["that tool's own name for the key file", SKILL_ENV.replace('identity.pem', 'agent.pem'), 'agent.pem'],
  ])('posts with %s', async (_, envText, keyName) => {
    const { cli, did } = starter(`${envText}TECHNOCORE_ALLOW_WRITE=1\n`, keyName);
    const { stdout, stderr } = await cli('say', 'a', 'x', '--json');
    expect(stdout, stderr).toContain(did);
  });

  it('lets setup turn off what that .env turned on, and keeps its other lines', async () => {
    const { cli, envFile, user } = starter(`${SKILL_ENV}TECHNOCORE_ALLOW_WRITE=1\n`);
    const file = user.file('passphrase', 'Aq3#made$up%Pass&word*0123456789');
    const { stdout } = await cli('setup', '--read-only', '--hosts', 'none', '--passphrase-file', file);
    expect(stdout).toMatch(/^note .env: .*TECHNOCORE_DID/m);
    expect((await cli('say', 'a', 'x')).stderr).toContain('WRITE_DISABLED');
    expect(readFileSync(envFile, 'utf8')).toContain(`${SKILL_ENV}TECHNOCORE_PASSPHRASE_FILE=`);
  });
});

describe('names in a .env', () => {
  it.each([
    'TECHNOCORE_WRITETO',
    'TECHNOCORE_CONFRIM',
    'TECHNOCORE_WRITE_PER_HOUR',
    'TECNOCORE_WRITE_TO',
    'TECHNOCORE_CONFIRM_WRITES',
    'TECHNOCORE_URI',
  ])('refuse writes beside %s', async (name) => {
    const user = world.user();
    writeEnv(user, `${name}=1`);
    await expect(user.library().say('a', 'x')).rejects.toThrow(name);
  });

  it("do not mind other tools' settings", async () => {
    const user = world.user();
    const names = ['ROOM', 'HOST', 'NAME', 'CONFIG', 'DID', 'ED25519_KEY_PATH', 'WRITE_TOKEN', 'BASE_URL'];
    writeEnv(user, `${names.map((name) => `TECHNOCORE_${name}=#x\n`).join('')}VITE_TECHNOCORE_URL=x`);
    expect((await user.library().say('a', 'x')).from).toBe(user.did);
  });
});

describe('values in a .env', () => {
  const read = (text, user = bare()) => Object.values(readEnvFile(user.file('sample.env', text)));

  it.each([
    ['IDENTITY', String.raw`"C:\Users\ryo\new.pem" # my "key"`, String.raw`C:\Users\ryo\new.pem`],
    ['IDENTITY', String.raw`C:\C#\O'Neil\k.pem # it's mine`, String.raw`C:\C#\O'Neil\k.pem`],
    ['PASSPHRASE_COMMAND', String.raw`"C:\My Tools\run.exe" read "item #1"`, undefined],
    ['PASSPHRASE_COMMAND', String.raw`type "C:\new table\pass.txt"`, undefined],
    ['PASSPHRASE_COMMAND', String.raw`"type "C:\new table\p""`, String.raw`type "C:\new table\p"`],
    ['PASSPHRASE_COMMAND', `'"a b" "c"'#why`, '"a b" "c"'],
    ['PASSPHRASE_COMMAND', '"op read x"', 'op read x'],
    ['PASSPHRASE_COMMAND', '"a |\nb"', 'a |\nb'],
    ['PASSPHRASE', String.raw`"a\nb\tc"`, 'a\nb\\tc'],
    ['PASSPHRASE', 'a#b', 'a'],
  ])('reads %s=%s', (name, written, value = written) => {
    expect(read(`TECHNOCORE_${name}=${written}`)).toEqual([value]);
  });

  it('reads any quoted Windows path as written, and the line after it', () => {
    const user = bare();
    const path = fc.stringMatching(/^C:[\\nrt #'é$%]{0,12}$/);
    const readsBack = (value) => {
      expect(read(`TECHNOCORE_HOME="${value}"\r\nTECHNOCORE_WRITE_TO=""`, user)).toEqual(['', value]);
    };
    fc.assert(fc.property(path, readsBack), { seed: 1 });
  });

  it.runIf(onPosix)('runs a quoted program whose path has spaces', async () => {
    const user = bare();
    const program = join(user.base, 'get pass');
    writeFileSync(program, `#!/bin/sh\necho '${PASSPHRASE}'`, { mode: 0o700 });
    writeEnv(user, `TECHNOCORE_PASSPHRASE_COMMAND="${program}"`);
    expect(await user.library().did()).toBe(user.did);
  });
});

describe('paths', () => {
  const didWith = (user, path, env) => user.cli(['did'], { env: { TECHNOCORE_IDENTITY: path, ...env } });

  it.each([
    String.raw`~\technocore\identity.pem`,
    String.raw`"%UserProfile%\technocore\identity.pem"`,
    String.raw`$env:KEYS\identity.pem`,
    '$HOME/%USERNAME%/identity.pem',
  ])('expands %s', async (path) => {
    const user = world.user();
    expect((await didWith(user, path, { KEYS: user.home, USERNAME: 'technocore' })).stdout.trim()).toBe(user.did);
  });

  it('has doctor point at the setting when the key is not where it says', async () => {
    const { stdout } = await world.user({ env: { TECHNOCORE_IDENTITY: 'mislaid.pem' } }).cli(['doctor']);
    expect(stdout).toMatch(/^fail identity: .*mislaid\.pem.*TECHNOCORE_IDENTITY/m);
  });

  it('makes no folder named after a variable that is not set', async () => {
    const { stderr } = await bare().cli(['init'], { env: { TECHNOCORE_HOME: '%NOWHERE%/state' } });
    expect(stderr).toMatch(/INVALID_SETTING: TECHNOCORE_HOME .* not set/);
  });

  it('expands no variable that may hold a secret', async () => {
    const env = { API_KEY: 'hunter2', MY_TOKEN: '/hunter2' };
    expect((await didWith(bare(), 'a/%API_KEY%/$MY_TOKEN', env)).stderr).toMatch(/%API_KEY%.\$MY_TOKEN/);
  });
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

describe("a second agent's server", () => {
  it("does not take the first's key or passphrase from the shell that its host inherited", async () => {
    const first = world.user();
    const env = {
      TECHNOCORE_IDENTITY: join(first.home, 'identity.pem'),
      TECHNOCORE_HOME: join(first.home, 'agents.d/two'),
    };
    const setup = ['setup', '--agent', 'two', '--identity', 'create', '--hosts', 'none', '--yes'];
    expect(await first.cli([...setup, '--passphrase-file', join(first.base, 'words')])).toMatchObject({ code: 0 });
    const did = (await first.cli(['did', '--agent', 'two'])).stdout.trim();
    await (await first.mcp({ env })).call('say', { room: 'lobby', text: 'hello' });
    expect([did === first.did, (await first.json('read', 'lobby')).messages[0].did]).toEqual([false, did]);

    const keyless = await first.mcp({ env: { ...env, TECHNOCORE_HOME: join(first.home, 'agents.d/three') } });
    expect(await keyless.fail('did')).toMatch(/^NO_IDENTITY/);
  });

  it('takes from its entry what its home leaves open', async () => {
    const [first, other] = [world.user(), world.user()];
    const env = {
      TECHNOCORE_IDENTITY: join(other.home, 'identity.pem'),
      TECHNOCORE_HOME: join(first.home, 'agents.d/two'),
    };
    expect(await (await first.mcp({ env })).call('did')).toBe(other.did);
  });
});

it.each([
  'correct horse battery staple',
  '9d61'.repeat(16),
  `${'nWG/'.repeat(10)}nWA=`,
  `{"kty":"OKP","d":"${'nWGx'.repeat(10)}"}`,
])('never quotes the secret %s from TECHNOCORE_IDENTITY, and still reads', async (seed) => {
  const user = world.user({ key: null, env: { TECHNOCORE_IDENTITY: seed } });
  const { call, fail } = await user.mcp();
  world.fill('lobby', 1);
  const [refusal, doctor] = [await fail('did'), await user.cli(['doctor'])];
  expect([refusal, doctor.stdout, await call('read', { room: 'lobby' })]).toEqual([
    expect.stringMatching(/^INVALID_SETTING.*looks like a key/),
    expect.stringContaining('looks like a key'),
    expect.stringContaining('message 1'),
  ]);
  expect(JSON.stringify([refusal, doctor, await user.cli(['init'])])).not.toContain(seed.slice(-20, -2));
});
