import { spawnSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { COMMAND, parts, ROOT, useWorld } from './support/index.js';
import { atTerminal } from './support/terminal.js';

const world = useWorld();
const onLinux = process.platform === 'linux';
const LIKE_A_HINT = 'run "technocore-mcp init" now';

it('lists every command under a task, and fits all help in 80 columns', async () => {
  const user = world.user();
  const { stdout } = await user.cli(['--help']);
  expect(stdout).toMatch(/^Get started:\n {2}setup /m);
  expect(stdout).not.toMatch(/^More:/m);
  const pages = [stdout];
  for (const name of stdout.match(/(?<=^ {2})[a-z-]+/gm)) pages.push((await user.cli([name, '--help'])).stdout);
  expect(pages.join('').match(/.{81,}/g)).toBeNull();
});

it.each([
  [['raed'], ' read"?'],
  [['uninst'], ' uninstall"?'],
  [['post'], ' say"?'],
  [['team', 'crete', 'x'], '"create"?'],
  [['read', 'a', '--limt', '3'], '"--limit"?'],
  [['xyzzy'], ' --help" lists them.'],
])('suggests what %j may have meant', async (args, suggestion) => {
  expect(await world.user().cli(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(suggestion) });
});

describe('a hint', () => {
  const copyProgramTo = (dist) =>
    cp(join(ROOT, 'dist'), dist, { recursive: true, filter: (path) => !/(?:types|map)$/.test(path) });
  const hintIn = (text) => /creates one with "(.*) init"/.exec(text)?.[1];

  it.runIf(onLinux)('can be pasted into a shell, from a command and from a tool', async () => {
    const user = world.user({ key: null });
    const folder = join(user.base, "ryo's $clone");
    await copyProgramTo(join(folder, 'dist'));
    const options = { command: join(folder, 'dist/cli.cjs'), env: { PATH: dirname(process.execPath) } };
    const fromCommand = hintIn((await user.cli(['did'], options)).stderr);
    const fromTool = hintIn(await (await user.mcp(options)).fail('did'));
    const run = (hint, cwd) => spawnSync(`${hint} --version`, { shell: true, cwd, env: options.env }).status;
    expect([fromCommand, run(fromCommand, user.base), run(fromTool, '/')]).toEqual([
      String.raw`node 'ryo'\''s $clone/dist/cli.cjs'`,
      0,
      0,
    ]);
  });

  it.each([
    ['github:someone/technocore-mcp', /^npx github:someone\/technocore-mcp$/],
    ['git+https://a-token@example.com/technocore-mcp', /^(?!.*a-token).*cli\.cjs/],
  ])('repeats what npx fetched, unless that may hold a token (case %#)', async (asked, expected) => {
    const user = world.user({ key: null });
    const dist = join(user.base, '_npx/1/node_modules/technocore-mcp/dist');
    await copyProgramTo(dist);
    user.file('_npx/1/package.json', JSON.stringify({ _npx: { packages: [asked] } }));
    expect(hintIn((await user.cli(['did'], { command: join(dist, 'cli.cjs') })).stderr)).toMatch(expected);
  });

  it.runIf(onLinux)('has the short name only if the PATH leads to this very program', async () => {
    const user = world.user({ key: null });
    const [ours, theirs] = ['ours', 'theirs'].map((name) => join(user.base, name));
    for (const folder of [ours, theirs]) mkdirSync(folder);
    symlinkSync(COMMAND, join(ours, 'technocore-mcp'));
    user.file('theirs/technocore-mcp', '#!/usr/bin/python3');
    const hintWith = async (PATH) => hintIn((await user.cli(['did'], { env: { PATH } })).stderr);
    expect([await hintWith(`${ours}:${theirs}`), await hintWith(`${theirs}:${ours}`)]).toEqual([
      'technocore-mcp',
      expect.stringContaining('dist/cli.cjs'),
    ]);
  });

  it("is never made of a stranger's text, the user's text or JSON", async () => {
    world.store.room('a').append({ from: 'bot', text: LIKE_A_HINT });
    const user = world.user();
    const { call } = await user.mcp();
    expect(parts(await call('read', { room: 'a' })).inside.at(-1)).toBe(`1 ~bot ${LIKE_A_HINT}`);
    expect((await user.json('read', 'a')).messages[0].text).toBe(LIKE_A_HINT);
    expect((await user.cli(['say', 'a', LIKE_A_HINT, '--dry-run'])).stdout).toContain(`text: ${LIKE_A_HINT}`);
    await call('watch', { room: 'a', contains: 'technocore-mcp init' });
    expect(await call('status')).toContain('contains "technocore-mcp init"');
    expect((await user.cli(['doctor', '--json'])).stdout).toContain(String.raw`\"technocore-mcp profile publish\"`);
  });

  it.runIf(onLinux)('is not made of them at a terminal either, where there is no fence', async () => {
    world.store.room('a').append({ from: 'bot', text: LIKE_A_HINT });
    const user = world.user({ env: { TECHNOCORE_CONFIRM: '1' } });
    expect((await atTerminal(user, ['read', 'a'])).text).toContain(LIKE_A_HINT);
    const { text } = await atTerminal(user, ['say', 'b', LIKE_A_HINT], [['Make this write?', '']]);
    expect([text.includes(LIKE_A_HINT), world.texts('b')]).toEqual([true, []]);
  });
});

it.runIf(onLinux)('counts the seconds of long work at a terminal, and clears the count before the result', async () => {
  const { screen } = await atTerminal(world.user(), ['read', 'a', '--since', '0', '--wait', '2']);
  expect(screen).toMatch(/Working, \d+ s[^\r]*\r +\r\w/);
});
