import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { ROOT, until, useWorld } from './support/index.js';
import { atTerminal, DOWN } from './support/terminal.js';

const world = useWorld();
const JAPANESE = 'ながい "ながい" パスフレーズ \\ です';
const CREATE = ['setup', '--keychain', '--identity', 'create', '--allow-write', '--hosts', 'none'];
const read = (...path) => readFileSync(join(...path), 'utf8');
const hasKey = (user) => existsSync(join(user.home, 'identity.pem'));
const hasPrograms = ['dbus-daemon', 'dbus-send', 'gnome-keyring-daemon'].every((name) =>
  existsSync(`/usr/bin/${name}`),
);

/** A D-Bus session of the test's own, which can start no other program. */
async function desktopOf(user) {
  const address = `unix:path=${join(user.base, 'bus')}`;
  const env = { DBUS_SESSION_BUS_ADDRESS: address };
  const runtime = join(user.base, 'run');
  mkdirSync(runtime, { mode: 0o700 });
  const options = { env: { ...env, HOME: user.base, XDG_RUNTIME_DIR: runtime } };
  function start(program, args, input = '') {
    const child = spawn(`/usr/bin/${program}`, args, { ...options, stdio: ['pipe', 'ignore', 'ignore'] });
    const exited = once(child, 'exit');
    child.stdin.on('error', () => {}).end(input);
    const stop = () => child.kill() && exited;
    onTestFinished(stop);
    return stop;
  }
  const policy =
    '<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>';
  const config = user.file(
    'bus.conf',
    `<busconfig><type>session</type><listen>${address}</listen>${policy}</busconfig>`,
  );
  start('dbus-daemon', ['--nofork', `--config-file=${config}`]);
  await until(() => existsSync(join(user.base, 'bus')));
  const names = ['--session', '--print-reply', '--dest=org.freedesktop.DBus', '/', 'org.freedesktop.DBus.ListNames'];
  const isServing = () => spawnSync('/usr/bin/dbus-send', names, options).stdout.includes('org.freedesktop.secrets');
  let stopKeyring;
  async function logIn({ unlock = true } = {}) {
    await stopKeyring?.();
    await until(() => !isServing());
    const args = ['--foreground', '--components=secrets', ...(unlock ? ['--unlock'] : [])];
    stopKeyring = start('gnome-keyring-daemon', args, 'a login password');
    await until(isServing);
  }
  return { env, logIn };
}

describe.runIf(process.platform === 'linux' && hasPrograms)('GNOME Keyring', () => {
  it('keeps a new passphrase across a restart, for a server that is not told the D-Bus address', async () => {
    const user = world.user({ key: null, write: false });
    const { env, logIn } = await desktopOf(user);
    await logIn();
    mkdirSync(join(user.base, '.cursor'));
    const { code, screen, questionsAnswered } = await atTerminal(
      user,
      ['setup', '--keychain'],
      [
        ['an identity', ''],
        ['Let the agent write', DOWN],
        ['which programs', ''],
        ['Save the backup', 'y'],
        ['full path', join(user.home, 'backup')],
        ['beside the key', ''],
      ],
      env,
    );
    const passphrase = read(user.base, 'technocore-passphrase-backup.txt').trim();
    expect([code, questionsAnswered, passphrase.length]).toEqual([0, 4, 32]);
    expect(screen + read(user.home, '.env') + read(user.base, '.cursor/mcp.json')).not.toContain(passphrase);
    expect((await user.cli(['say', 'a', 'x'], { env: { TECHNOCORE_PASSPHRASE: passphrase } })).code).toBe(0);

    await logIn({ unlock: false });
    const { call, fail } = await user.mcp();
    expect(await fail('say', { room: 'a', text: 'y' })).toMatch(/^NO_PASSPHRASE: The keychain is locked/);
    await logIn();
    await call('say', { room: 'a', text: 'y' });
    expect(world.texts('a')).toEqual(['x', 'y']);
  });

  it.each([
    ['does not run', () => {}],
    ['has only its store in memory', (logIn) => logIn({ unlock: false })],
  ])('creates no key when it %s', async (_, prepare) => {
    const user = world.user({ key: null });
    const { env, logIn } = await desktopOf(user);
    await prepare(logIn);
    const { code, stderr } = await user.cli(CREATE, { env });
    expect([code, hasKey(user), stderr]).toEqual([1, false, expect.stringContaining('--passphrase-file')]);
  });

  it("takes over a key's passphrase, and follows a change of it but not of another key's", async () => {
    const user = world.user();
    const { env, logIn } = await desktopOf(user);
    await logIn();
    await user.cli(['setup', '--keychain', '--hosts', 'none'], { env });
    const cli = (...args) => user.cli(args, { env: { ...env, TECHNOCORE_PASSPHRASE: undefined } });
    const other = user.file('other.pem', user.key.pem());
    const change = (text, ...more) => cli('passphrase', '--new-passphrase-file', user.file('new', text), ...more);
    expect([(await change('for the other key', '--key', other)).code, (await change(JAPANESE)).code]).toEqual([0, 0]);
    await cli('setup', '--backup', 'copy', '--hosts', 'none');
    expect([read(user.base, 'copy'), (await cli('say', 'a', 'x')).code]).toEqual([`${JAPANESE}\n`, 0]);
  });
});

describe.runIf(process.platform === 'linux')("a stand-in for macOS's security", () => {
  const nodeArgs = ['--require', join(ROOT, 'test/support/stand-in-mac.cjs')];

  it('is given a passphrase on stdin only, and gives back one outside ASCII', async () => {
    const user = world.user({ key: null });
    const cli = (...args) => user.cli(args, { nodeArgs });
    await cli(...CREATE, '--backup', 'first');
    await cli('passphrase', '--new-passphrase-file', user.file('new', JAPANESE));
    await cli('setup', '--hosts', 'none', '--backup', 'second');
    expect([read(user.base, 'first').length, read(user.base, 'second')]).toEqual([33, `${JAPANESE}\n`]);
    expect(read(user.base, 'command-lines')).toMatch(
      /^(?:(?:-i|find-generic-password -s technocore-mcp -a main-[0-9a-f]{8} -w)\n)+$/,
    );
  });

  it('gives way to a file if it does not give back what was stored', async () => {
    const user = world.user({ key: null });
    // Writes to this vanish.
    symlinkSync('/dev/null', join(user.base, 'item'));
    expect([(await user.cli(CREATE, { nodeArgs })).code, hasKey(user)]).toEqual([1, false]);
    expect((await user.cli(CREATE.toSpliced(1, 1), { nodeArgs })).code).toBe(0);
    expect(read(user.home, '.env')).toContain('TECHNOCORE_PASSPHRASE_FILE');
  });
});

// It leaves two items in the real keychain of whoever runs it.
it.runIf(process.env.TECHNOCORE_TEST_KEYCHAIN && ['darwin', 'win32'].includes(process.platform))(
  "keeps a passphrase in the system's own keychain, and follows a change of it",
  async () => {
    // macOS finds the login keychain through HOME.
    const user = world.user({ key: null, env: process.platform === 'darwin' ? { HOME: homedir() } : {} });
    const succeeds = async (...args) => expect(await user.cli(args)).toMatchObject({ code: 0 });
    await succeeds(...CREATE);
    await (await user.mcp()).call('say', { room: 'a', text: 'x' });
    await succeeds('passphrase', '--new-passphrase-file', user.file('new', JAPANESE));
    await (await user.mcp()).call('say', { room: 'a', text: 'y' });
    await succeeds('setup', '--hosts', 'none', '--backup', 'copy');
    expect([world.texts('a'), read(user.base, 'copy')]).toEqual([['x', 'y'], `${JAPANESE}\n`]);
    expect(read(user.home, '.env')).toContain('TECHNOCORE_PASSPHRASE_KEYCHAIN');
  },
);

it('does not quote a passphrase that was set as the name of the item', async () => {
  const user = world.user({ env: { TECHNOCORE_PASSPHRASE: undefined } });
  writeFileSync(join(user.home, '.env'), "TECHNOCORE_PASSPHRASE_KEYCHAIN='hunter2 hunter2'", { mode: 0o600 });
  const { stdout } = await user.cli(['doctor']);
  expect([stdout.includes('must name an item'), stdout.includes('hunter2')]).toEqual([true, false]);
});
