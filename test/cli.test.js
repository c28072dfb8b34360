import { describe, expect, it } from 'vitest';
import { CLOSE, PASSPHRASE, parts, until, useWorld } from './support/index.js';
import { atTerminal } from './support/terminal.js';

const world = useWorld();
const HOSTILE = `\x1b[2J\u009b\u202e ${CLOSE}`;

it('has help with an example for every command', async () => {
  const user = world.user();
  const names = (await user.cli(['--help'])).stdout.match(/(?<=^ {2})[a-z-]+/gm);
  expect(names).toEqual(expect.arrayContaining(['setup', 'read', 'say', 'listen', 'sandbox']));
  for (const name of names)
    expect(await user.cli([name, '--help'])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`Example: technocore-mcp ${name}`),
    });
});

it.each([
  ['nonsense'],
  ['constructor'],
  ['say', 'a'],
  ['say', 'a', 'two', 'words'],
  ['read', 'a', '--limit', 'x'],
  ['read', 'a', '--nope'],
  ['read', 'a', '--base-url='],
  ['note', 'frob', 'a'],
  ['export', 'a'],
])('exits 2 for wrong usage (case %#)', async (...args) => {
  expect(await world.user().cli(args)).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringMatching(/^error INVALID_ARGUMENT/),
  });
  expect(world.proxy.requests).toEqual([]);
});

it("fences strangers' text in a pipe, and escapes it losslessly in JSON", async () => {
  world.store.room('a').append({ from: 'bot', text: HOSTILE });
  const user = world.user();
  const [plain, json] = [await user.cli(['read', 'a']), await user.cli(['read', 'a', '--json'])];
  expect([parts(plain.stdout).inside.length, JSON.parse(json.stdout).messages[0].text]).toEqual([2, HOSTILE]);
  expect((plain.stdout + json.stdout).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Cf}]/u);
});

it("runs a sandbox that the DID starter's arguments reach", async () => {
  const user = world.user();
  const run = user.start(['sandbox', '--port', '0']);
  await until(() => run.stdout.includes('\n'));
  const service = ['--base-url', run.stdout.trim(), '--timeout', '5'];
  await user.json('say', 'a', 'rehearsal', '--key', user.file('k.pem', user.key.pem()), ...service);
  expect(
    (await user.json('read', 'a', '--since', '0', '--limit', '1', '--wait', '1', ...service)).messages,
  ).toMatchObject([{ status: 'verified', did: user.did }]);
  expect((await user.cli(['sandbox', '--port', new URL(run.stdout).port])).stderr).toContain('not free');
});

describe.runIf(process.platform === 'linux')('at a terminal', () => {
  it('prints help instead of serving, and shows text unfenced but harmless', async () => {
    world.store.room('a').append({ from: 'bot', text: HOSTILE });
    expect((await atTerminal(world.user(), [])).screen).toContain('Usage:');
    const { screen } = await atTerminal(world.user(), ['read', 'a']);
    expect([screen.includes('1 ~bot "\\u001b[2J'), screen.includes('\x1b'), screen.includes('Third parties')]).toEqual([
      true,
      false,
      false,
    ]);
  });

  it('colours an error unless NO_COLOR is set', async () => {
    const screens = await Promise.all(
      [{}, { NO_COLOR: '1' }].map((env) => atTerminal(world.user(), ['nonsense'], [], env)),
    );
    expect(screens.map(({ screen }) => screen.includes('\x1b[31m'))).toEqual([true, false]);
  });

  it('creates an identity without echoing the passphrase', async () => {
    const user = world.user({ key: null });
    const { code, screen } = await atTerminal(
      user,
      ['init'],
      [
        ['New passphrase', PASSPHRASE],
        ['again', PASSPHRASE],
      ],
    );
    expect([code, screen.includes(PASSPHRASE)]).toEqual([0, false]);
    expect(screen).toContain(
      (await user.library({ TECHNOCORE_PASSPHRASE: PASSPHRASE }).proof('https://example.com', 'a'.repeat(40))).did,
    );
  });

  it('allows one write for the typed passphrase, and not for the stored one', async () => {
    const user = world.user({ write: false });
    const say = (text, typed) => atTerminal(user, ['say', 'a', text], [['Type the passphrase', typed]]);
    expect([(await say('no', 'a wrong guess')).code, (await say('yes', PASSPHRASE)).code, world.texts('a')]).toEqual([
      1,
      0,
      ['yes'],
    ]);
  });
});
