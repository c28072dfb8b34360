import {
  chmodSync,
  existsSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { parse } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { describe, expect, it } from 'vitest';
import { knownHosts } from '../src/hosts/hosts.ts';
import { configOf, hostCheck } from './support/hosts.js';
import { COMMAND, filesUnder, makeKey, onPosix, PASSPHRASE, ROOT, useWorld, utf16 } from './support/index.js';

const world = useWorld();

describe('install and uninstall', () => {
  it.each([
    ['claude-code', 'mcpServers'],
    ['claude-desktop', 'mcpServers'],
    ['cursor', 'mcpServers'],
    ['vscode', 'servers'],
    ['codex', 'mcp_servers'],
    ['copilot', 'mcpServers'],
  ])('give %s absolute paths, and no secret or permission', async (id, section) => {
    const user = world.user({ env: { TECHNOCORE_PASSPHRASE_FILE: 'a passphrase under the wrong name' } });
    const config = configOf(user, id);
    const parseConfig = id === 'codex' ? parseToml : JSON.parse;
    const printed = await user.cli(['install', id, '--print']);
    expect(existsSync(config.path)).toBe(false);
    await user.cli(['install', id]);
    const { command, args, env } = parseConfig(config.read())[section].technocore;
    expect([command, args, { ...env }]).toEqual([
      process.execPath,
      [COMMAND],
      { TECHNOCORE_HOME: user.home, TECHNOCORE_URL: world.proxy.url },
    ]);
    expect(parseConfig(printed.stdout)).toEqual(parseConfig(config.read()));
    expect([(await user.cli(['install', id])).stderr, config.backups()]).toEqual([
      expect.stringContaining('already registered'),
      [],
    ]);
    await user.cli(['uninstall', id]);
    expect(parseConfig(config.read())[section]?.technocore).toBeUndefined();
  });

  const JSONC =
    '// top\n{\n\t"servers": {\n\t\t// mine\n\t\t"other": { "command": "é" }, // beside\n\t},\n\t/* end */ "inputs": []\n}\n';
  const TOML = '# top\nmodel = "é" # beside\n\n[mcp_servers.other]\ncommand = "x"\n# end\n';

  it.each([
    ['vscode', JSONC, JSONC],
    ['vscode', utf16(JSONC.replaceAll('\n', '\r\n')), JSONC.replaceAll('\n', '\r\n')],
    ['opencode', `\ufeff${JSONC.replace('servers', 'mcp')}`, JSONC.replace('servers', 'mcp')],
    ['codex', TOML, TOML],
    ['codex', `\ufeff${TOML.replaceAll('\n', '\r\n')}`, TOML.replaceAll('\n', '\r\n')],
  ])('keep everything else in a %s file, after a backup (case %#)', async (id, content, clean) => {
    const user = world.user();
    const config = configOf(user, id, content);
    await user.cli(['install', id]);
    expect([config.read().includes('technocore'), readFileSync(config.backups()[0])]).toEqual([
      true,
      Buffer.from(content),
    ]);
    await user.cli(['uninstall', id]);
    expect(config.read()).toBe(clean);
  });

  it('keep the limits that the user added to the entry, and the comments around it', async () => {
    const user = world.user();
    const entry = '{"command":"node","args":["/old/dist/cli.cjs"],"env":{"TECHNOCORE_WRITE_TO":"a"},"disabled":true}';
    const config = configOf(user, 'cursor', `{"mcpServers":{"a":{}, // about a\n"technocore":${entry} /* last */}}`);
    await user.cli(['install', 'cursor']);
    expect(parse(config.read()).mcpServers.technocore).toMatchObject({
      command: process.execPath,
      disabled: true,
      env: { TECHNOCORE_WRITE_TO: 'a' },
    });
    await user.cli(['uninstall', 'cursor']);
    expect([config.read().match(/about a|last/g), Object.keys(parse(config.read()).mcpServers)]).toEqual([
      ['about a', 'last'],
      ['a'],
    ]);
  });

  it.each([
    ['cursor', '{"token": "hunter2"'],
    ['cursor', '{"mcpServers": []}'],
    ['codex', 'token = hunter2'],
    ['codex', 'mcp_servers = { a = {} }'],
  ])('leave alone a %s file that they cannot edit (case %#)', async (id, content) => {
    const user = world.user();
    const config = configOf(user, id, content);
    const { code, stderr } = await user.cli(['install', id]);
    expect([code, config.read(), stderr.includes('left as it is'), stderr.includes('hunter2')]).toEqual([
      1,
      content,
      true,
      false,
    ]);
  });

  it.runIf(onPosix)("prefer the host's own program, and pass it no secret", async () => {
    const user = world.user();
    const program = `#!${process.execPath}
      const entry = { ...JSON.parse(process.argv.at(-1)), via: process.argv.slice(2, -1), saw: process.env.TECHNOCORE_PASSPHRASE };
      require('fs').writeFileSync(process.env.HOME + '/.claude.json', JSON.stringify({ mcpServers: { technocore: entry } }));`;
    chmodSync(user.file('claude', program), 0o700);
    await user.cli(['install', 'claude-code'], { env: { PATH: user.base } });
    const { via, saw } = JSON.parse(configOf(user, 'claude-code').read()).mcpServers.technocore;
    expect([via, saw]).toEqual([['mcp', 'add-json', '--scope', 'user', 'technocore'], undefined]);
  });

  it('keep the tools that the user chose in Copilot CLI', async () => {
    const user = world.user();
    const technocore = { command: 'node', args: ['/old/dist/cli.cjs'], tools: ['technocore_read'] };
    const config = configOf(user, 'copilot', JSON.stringify({ mcpServers: { technocore } }));
    await user.cli(['install', 'copilot']);
    expect(parse(config.read()).mcpServers.technocore).toMatchObject({ args: [COMMAND], tools: ['technocore_read'] });
  });

  it("write OpenCode's own layout, into whichever of its files has the entry", async () => {
    const user = world.user();
    const old = {
      type: 'local',
      command: ['npx', 'technocore-mcp', 'serve'],
      environment: { A: '{env:B}' },
      timeout: 9,
    };
    const config = configOf(user, 'opencode', JSON.stringify({ mcp: { technocore: old } }));
    const winner = user.file('.config/opencode/opencode.jsonc', config.read());
    const entries = () => [winner, config.path].map((path) => JSON.parse(readFileSync(path, 'utf8')).mcp.technocore);
    await user.cli(['install', 'opencode']);
    const environment = { A: '{env:B}', TECHNOCORE_HOME: user.home, TECHNOCORE_URL: world.proxy.url };
    expect(entries()).toEqual([{ ...old, command: [process.execPath, COMMAND, 'serve'], environment }, old]);
    await user.cli(['uninstall', 'opencode']);
    expect(entries()).toEqual([undefined, undefined]);

    user.file('.config/opencode/config.json', '{"mcp": {"technocore": {"type": "local", "command": ["uvx", "x"]}}}');
    expect((await user.cli(['install', 'opencode'])).stderr).toMatch(/config\.json is another server/);
  });

  it('know where each system keeps the files', () => {
    const pathOf = (platform, id, env = {}) =>
      knownHosts({ platform, home: '/h', env })
        .find((host) => host.id === id)
        .path.replaceAll('\\', '/');
    expect(pathOf('darwin', 'claude-desktop')).toBe('/h/Library/Application Support/Claude/claude_desktop_config.json');
    expect(pathOf('win32', 'vscode', { APPDATA: '/r' })).toBe('/r/Code/User/mcp.json');
    expect(pathOf('linux', 'codex', { CODEX_HOME: '/c' })).toBe('/c/config.toml');
    expect(pathOf('linux', 'gemini', { GEMINI_CLI_HOME: '/g' })).toBe('/g/.gemini/settings.json');
    expect(pathOf('win32', 'opencode', { APPDATA: '/r' })).toBe('/h/.config/opencode/opencode.json');
    expect(pathOf('darwin', 'opencode', { XDG_CONFIG_HOME: '/x' })).toBe('/x/opencode/opencode.json');
    expect(pathOf('linux', 'copilot', { XDG_CONFIG_HOME: '/x' })).toBe('/h/.copilot/mcp-config.json');
    expect(pathOf('linux', 'copilot', { COPILOT_HOME: '/c' })).toBe('/c/mcp-config.json');
    mkdirSync(join(world.folder, 'Packages/Claude_abc/LocalCache/Roaming/Claude'), { recursive: true });
    expect(pathOf('win32', 'claude-desktop', { LOCALAPPDATA: world.folder })).toContain(
      '/Claude_abc/LocalCache/Roaming/Claude/',
    );
  });
});

describe('whose entry it is', () => {
  const OTHER = readFileSync(join(ROOT, 'test/fixtures/config/other-server.json'), 'utf8');
  const holding = (entry) => JSON.stringify({ mcpServers: { technocore: entry } });

  function packageAt(user, name) {
    mkdirSync(join(user.base, 'copy/dist'), { recursive: true });
    user.file('copy/package.json', JSON.stringify({ name }));
    return user.file('copy/dist/cli.cjs', '');
  }

  it.each([
    ['a Python script', () => JSON.parse(OTHER).mcpServers.technocore],
    ['a Python package of our name', () => ({ command: 'uvx', args: ['technocore-mcp'] })],
    ["that package's command", (user) => ({ command: user.file('technocore-mcp', '#!/usr/bin/python3\n') })],
    ['a command with settings not ours', () => ({ command: 'technocore-mcp', env: { TECHNOCORE_NICK: 'a' } })],
    ['a scoped package', () => ({ command: 'npx', args: ['-y', '@someone/technocore-mcp'] })],
    ['a server given our name', () => ({ command: 'npx', args: ['files-server', 'technocore-mcp'] })],
    ['a package laid out like ours', (user) => ({ command: 'node', args: [packageAt(user, 'other')] })],
    ['a remote server', () => ({ url: 'https://service.invalid/mcp' })],
  ])('leaves %s alone', async (_, entryOf) => {
    const user = world.user();
    const content = holding(entryOf(user));
    const config = configOf(user, 'cursor', content);
    const [added, removed] = await Promise.all(['install', 'uninstall'].map((verb) => user.cli([verb, 'cursor'])));
    expect([added.code, removed.code, config.read(), config.backups()]).toEqual([1, 1, content, []]);
    expect(added.stderr).toContain('install cursor --name technocore-mcp');
  });

  it.each([
    ['a folder that is gone', () => ['C:\\nodejs\\node.exe', 'C:\\old\\dist\\cli.cjs']],
    ['another copy', (user) => ['node', '--no-warnings', packageAt(user, 'technocore-mcp')]],
    ['npx', () => ['npx', '-y', 'technocore-mcp@0.1.0']],
    ['npx on Windows', () => ['cmd', '/c', 'npx', 'technocore-mcp']],
    ['the command', () => ['technocore-mcp']],
    ["npm's launcher", (user) => [user.file('technocore-mcp.cmd', 'node technocore-mcp\\dist\\cli.cjs %*')]],
  ])('updates ours from %s, and keeps its arguments', async (_, wordsOf) => {
    const user = world.user();
    const [command, ...args] = [...wordsOf(user), 'serve', '--key', 'work.pem'];
    const config = configOf(user, 'cursor', holding({ command, args }));
    await user.cli(['install', 'cursor']);
    expect(parse(config.read()).mcpServers.technocore.args).toEqual([COMMAND, 'serve', '--key', 'work.pem']);
  });

  it.each([
    ['cursor', OTHER],
    ['codex', '[mcp_servers.technocore]\ncommand = "uvx"\n\n[mcp_servers.chat-2]\ncommand = "x"\n'],
  ])('lives beside it in %s under another name, where doctor and setup find it', async (id, content) => {
    const user = world.user();
    const config = configOf(user, id, content);
    expect((await hostCheck(user, id)).detail).toContain('--name');
    await user.cli(['install', id, '--name', 'chat']);
    expect(await hostCheck(user, id)).toMatchObject({ status: 'ok', detail: `chat in ${config.path}` });
    expect((await user.cli(['setup', '--hosts', id])).stderr).toContain('already registered as chat');
    expect((await user.cli(['uninstall', id, '--print'])).stderr).toContain(`uninstall ${id} --name chat`);
    await user.cli(['uninstall', id, '--name', 'chat']);
    expect(config.read()).toBe(content);
    expect((await user.cli(['install', id, '--name', 'a.b'])).code).toBe(2);
  });

  it.runIf(onPosix)('writes through a link, whether or not its file exists yet', async () => {
    const user = world.user();
    const config = configOf(user, 'claude-code');
    symlinkSync('second-link', config.path);
    symlinkSync('dotfiles/claude.json', join(user.base, 'second-link'));
    const replacesLink = `#!${process.execPath}\nrequire('fs').unlinkSync('.claude.json')`;
    chmodSync(user.file('claude', replacesLink), 0o700);
    const serversAfter = async (verb) => {
      await user.cli([verb, 'claude-code'], { env: { PATH: user.base } });
      expect(readlinkSync(config.path)).toBe('second-link');
      return Object.keys(parse(readFileSync(join(user.base, 'dotfiles/claude.json'), 'utf8')).mcpServers);
    };
    expect([await serversAfter('install'), await serversAfter('uninstall')]).toEqual([['technocore'], []]);
  });
});

describe('setup', () => {
  it('goes from nothing to a working agent on flags alone, and can be repeated', async () => {
    const user = world.user({ key: null, write: false });
    const config = configOf(user, 'cursor');
    const file = join(user.base, "it's a passphrase");
    const args = ['setup', '--identity', 'create', '--passphrase-file', file, '--yes'];
    const first = await user.cli(args);
    expect([
      first.code,
      (first.stdout + first.stderr + config.read()).includes(readFileSync(file, 'utf8').trim()),
    ]).toEqual([0, false]);
    expect(await (await user.mcp()).fail('say', { room: 'a', text: 'x' })).toMatch(/^WRITE_DISABLED/);

    const { did } = await user.json('did');
    expect((await user.cli([...args, '--allow-write'])).code).toBe(0);
    expect(
      await (await user.mcp({ env: JSON.parse(config.read()).mcpServers.technocore.env })).call('say', {
        room: 'a',
        text: 'x',
      }),
    ).toContain(did);
    if (onPosix) expect(statSync(file).mode & 0o077).toBe(0);
  });

  it('imports a key, and keeps a passphrase source that works over one that does not', async () => {
    const [user, key] = [world.user({ key: null, write: false }), makeKey()];
    const setup = (...args) => user.cli(['setup', '--hosts', 'none', ...args]);
    await setup('--import', user.file('seed', key.seed.toString('hex')), '--passphrase-command', `echo ${PASSPHRASE}`);
    expect((await setup('--passphrase-command', 'echo something else')).stderr).toContain('WRONG_PASSPHRASE');
    expect((await user.json('proof', 'https://example.com', 'a'.repeat(40))).did).toBe(key.did);
  });

  it('invents no passphrase for a key that has one', async () => {
    const user = world.user({ key: null });
    const file = join(user.base, 'passphrase');
    const args = [
      'setup',
      '--hosts',
      'none',
      '--import',
      user.file('k.pem', makeKey().pem()),
      '--passphrase-file',
      file,
    ];
    expect([(await user.cli(args)).code, existsSync(file)]).toEqual([2, false]);
    expect([(await user.cli(args.with(4, user.file('junk', 'junk')))).code, existsSync(file)]).toEqual([1, false]);
    user.file('passphrase', PASSPHRASE);
    expect((await user.cli(args)).code).toBe(0);
  });

  it('sets up for reading only, and asks nothing without a terminal', async () => {
    const user = world.user({ key: null, write: false });
    expect((await user.cli(['setup'])).code).toBe(2);
    expect([(await user.cli(['setup', '--identity', 'none', '--hosts', 'codex'])).code, filesUnder(user.home)]).toEqual(
      [0, []],
    );
  });
});

describe('doctor', () => {
  it('shows each setting with its source, and no secret', async () => {
    const user = world.user({ env: { TECHNOCORE_HTTP_TOKEN: 'hunter2-hunter2-hunter2' } });
    writeFileSync(join(user.home, '.env'), 'TECHNOCORE_WRITE_TO=lobby', { mode: 0o600 });
    const { settings } = await user.json('doctor');
    expect(settings).toContainEqual({ name: 'TECHNOCORE_WRITE_TO', value: 'lobby', source: join(user.home, '.env') });
    expect([settings.length, new RegExp(`hunter2|${PASSPHRASE}`).test(JSON.stringify(settings))]).toEqual([15, false]);
  });

  it.runIf(onPosix)('gives the fix for each failure', async () => {
    const user = world.user();
    await user.library().publishProfile();
    world.store.advance(8 * 24 * 3600);
    chmodSync(join(user.home, 'identity.pem'), 0o644);
    configOf(user, 'cursor', '{"mcpServers":{"technocore":{"command":"/gone/node","args":["/gone/dist/cli.cjs"]}}}');
    const { code, stdout } = await user.cli(['doctor']);
    expect([code, ...stdout.match(/^fail .*/gm)]).toEqual([
      1,
      ...[/chmod go-rwx/, /network time/, /profile publish/, /install cursor/].map((fix) => expect.stringMatching(fix)),
    ]);
    world.proxy.intercept = () => ({ status: 404, body: '<html>' });
    expect((await user.cli(['doctor'])).stdout).toMatch(/^fail service: .*TECHNOCORE_URL/m);
  });
});
