import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { makeKey, PASSPHRASE, useWorld } from './support/index.js';
import { atTerminal, DOWN } from './support/terminal.js';

const world = useWorld();
const read = (...path) => readFileSync(join(...path), 'utf8');
const onLinux = process.platform === 'linux';

/** Has two hosts. On Linux it has no keychain; elsewhere a test must name a file, or it would use the real one. */
function newcomer(options) {
  const env = { DBUS_SESSION_BUS_ADDRESS: `unix:path=${join(world.folder, 'no-bus')}`, ...options?.env };
  const user = world.user({ key: null, write: false, ...options, env });
  for (const folder of ['.cursor', '.claude']) mkdirSync(join(user.base, folder));
  return user;
}

const entries = (user, file) => JSON.parse(read(user.base, file)).mcpServers;

describe.runIf(onLinux)('at a terminal', () => {
  const questions = (identity, writing) => [
    ['an identity', identity],
    ['Let the agent write', writing],
    ['which programs', ''],
  ];

  it('needs only Enter, which leaves writing off, and ends with the DID and a thing to ask', async () => {
    const user = newcomer();
    const { code, text, questionsAnswered } = await atTerminal(user, ['setup'], questions('', ''));
    const file = join(user.base, '.technocore-passphrase');
    expect([code, questionsAnswered, statSync(file).mode & 0o077]).toEqual([0, 3, 0]);
    expect(text).toMatch(new RegExp(`DID +${(await user.json('did')).did}\nReading +works\nWriting +off`));
    expect(text).toMatch(/Restart Claude Code, Cursor, then ask your agent:\n.+\n$/);
    expect([text.includes(read(file).trim()), text.includes('TECHNOCORE_')]).toEqual([false, false]);
    expect(world.proxy.requests.filter(({ method }) => method !== 'GET')).toEqual([]);
  });

  it('publishes the profile when that is chosen', async () => {
    const user = newcomer();
    const { text } = await atTerminal(user, ['setup'], questions('', DOWN));
    expect(text).toMatch(/Writing +on\nMail +others can message/);
    expect(await user.json('profile')).toMatchObject({ mailbox: expect.stringMatching(/^mb-/), problems: [] });
  });

  it('changes nothing when it is stopped at the last question', async () => {
    const user = newcomer();
    const { code, text } = await atTerminal(user, ['setup'], questions('', DOWN).with(2, ['which programs', '\x03']));
    expect([code, readdirSync(user.home), readdirSync(user.base).length]).toEqual([1, [], 3]);
    expect(text).toContain('changed nothing');
  });

  it('imports an encrypted key in four questions, and asks again after a wrong answer', async () => {
    const [user, key] = [newcomer(), makeKey()];
    const { code, text } = await atTerminal(
      user,
      ['setup'],
      [
        ['an identity', DOWN],
        ['The key file', 'y'],
        ['no file at', `"${user.file('old key.pem', key.pem())}"`],
        ["key's passphrase", PASSPHRASE],
        ['which programs', ''],
      ],
    );
    expect([code, text.includes(key.did), text.includes(PASSPHRASE)]).toEqual([0, true, false]);
    expect(read(user.base, '.technocore-passphrase')).toBe(`${PASSPHRASE}\n`);
  });

  it('leaves a locked key locked on Enter', async () => {
    const user = newcomer({ key: makeKey(), env: { TECHNOCORE_PASSPHRASE: undefined } });
    const { code, text } = await atTerminal(user, ['setup', '--hosts', 'none'], [["key's passphrase", '']]);
    expect([code, existsSync(join(user.base, '.technocore-passphrase'))]).toEqual([0, false]);
    expect(text).toMatch(/Writing +off: the key is locked/);
  });
});

describe.runIf(onLinux)('the passphrase file that set-up picks', () => {
  const CREATE = ['setup', '--identity', 'create', '--hosts', 'none'];

  it('is not one that exists', async () => {
    const user = newcomer();
    const taken = user.file('.technocore-passphrase', PASSPHRASE);
    await user.cli(CREATE);
    expect([read(taken), read(user.home, '.env')]).toEqual([PASSPHRASE, `TECHNOCORE_PASSPHRASE_FILE='${taken}-2'\n`]);
  });

  it('is never in a work tree', async () => {
    const user = newcomer();
    mkdirSync(join(user.base, '.git'));
    const { code, stderr } = await user.cli(CREATE);
    expect([code, stderr, readdirSync(user.home)]).toEqual([2, expect.stringContaining('work tree'), []]);
    const state = join(world.folder, 'state');
    await user.cli(CREATE, { env: { XDG_STATE_HOME: state } });
    expect(readdirSync(state)).toEqual(['.technocore-passphrase']);
  });
});

it.each([
  ['--identity', 'create', '--profile'],
  ['--identity', 'none', '--profile', '--allow-write'],
  ['--identity', 'create', '--keychain'],
  ['--identity', 'create', '--backup', '.cursor'],
  ['--identity', 'create', '--backup', 'no/such/folder'],
  ['--agent', '../up'],
  ['--agent', 'main'],
])('refuses flags that cannot work, before any change (case %#)', async (...flags) => {
  const user = newcomer();
  const { code } = await user.cli(['setup', '--yes', '--passphrase-file', 'secret', ...flags]);
  expect([code, readdirSync(user.home), existsSync(join(user.base, 'secret'))]).toEqual([2, [], false]);
});

it('does not say that writing works when only this shell has the passphrase', async () => {
  const { stdout } = await newcomer({ key: makeKey() }).cli(['setup', '--allow-write', '--hosts', 'cursor']);
  expect(stdout).toMatch(/^Writing +off: only this shell has the passphrase/m);
});

describe('a second agent', () => {
  async function twoAgents() {
    const user = newcomer({ key: makeKey(), env: { TECHNOCORE_PASSPHRASE: undefined, TECHNOCORE_URL: undefined } });
    const saved = [`TECHNOCORE_URL=${world.proxy.url}`, 'TECHNOCORE_WRITE_TO=dm:*,note:*,mb-*'];
    writeFileSync(join(user.home, '.env'), saved.join('\n'), { mode: 0o600 });
    const file = user.file('first', PASSPHRASE);
    await user.cli(['setup', '--allow-write', '--profile', '--hosts', 'claude-code', '--passphrase-file', file]);
    // The shell's key and passphrase are the first agent's.
    const env = { TECHNOCORE_IDENTITY: join(user.home, 'identity.pem'), TECHNOCORE_PASSPHRASE: PASSPHRASE };
    const second = ['setup', '--agent', 'bob', '--yes', '--passphrase-file', 'second'];
    await user.cli([...second, '--hosts', 'none'], { env: { ...env, TECHNOCORE_URL: world.proxy.url } });
    expect(read(user.home, 'agents.d/bob/.env')).toContain(world.proxy.url);
    expect((await user.cli([...second, '--allow-write', '--profile'], { env })).code).toBe(0);
    return user;
  }

  it("has its own identity and host, keeps the first one's limits, and exchanges messages with it", async () => {
    const user = await twoAgents();
    const [claude, cursor] = [entries(user, '.claude.json'), entries(user, '.cursor/mcp.json')];
    expect([Object.keys(claude), Object.keys(cursor)]).toEqual([['technocore'], ['technocore-bob']]);
    const [main, bob] = await Promise.all(
      [claude.technocore, cursor['technocore-bob']].map(({ env }) => user.mcp({ env })),
    );
    expect(await bob.call('did')).not.toContain(user.did);
    await bob.call('dm', { to: 'main', text: 'ping' });
    expect(await main.call('inbox')).toContain('@bob ping');
    await main.call('dm', { to: 'bob', text: 'pong' });
    expect((await user.cli(['--agent', 'bob', 'inbox'])).stdout).toContain('@main pong');
    expect(await bob.fail('say', { room: 'a', text: 'x' })).toMatch(/^DESTINATION_DENIED/);
    expect(await bob.fail('read', { room: '/kv/plans/today' })).toContain('--agent bob note read"');
  });

  it('is installed and removed under its own name, and a misspelt one does nothing', async () => {
    const user = await twoAgents();
    await user.cli(['install', 'claude-code', '--agent', 'bob']);
    expect(Object.keys(entries(user, '.claude.json')).sort()).toEqual(['technocore', 'technocore-bob']);
    await user.cli(['uninstall', 'claude-code', '--agent', 'bob']);
    expect(Object.keys(entries(user, '.claude.json'))).toEqual(['technocore']);
    const { code } = await user.cli(['read', 'a', '--agent', 'bbo', '--base-url', world.proxy.url]);
    expect([code, readdirSync(join(user.home, 'agents.d'))]).toEqual([2, ['bob']]);
  });
});
