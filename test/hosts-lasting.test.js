// Entries that keep working, and a doctor that passes no other.
import { spawnSync } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { geminiSpelling } from '../src/hosts/gemini-entry.ts';
import { lastingNodePath } from '../src/hosts/node-path.ts';
import { configOf, hostCheck } from './support/hosts.js';
import { COMMAND, onPosix, useWorld, utf16 } from './support/index.js';

const world = useWorld();

function link(user, path, target) {
  mkdirSync(dirname(join(user.base, path)), { recursive: true });
  symlinkSync(target, join(user.base, path));
  return join(user.base, path);
}

describe.runIf(onPosix)('the path to Node', () => {
  it('is the link on the PATH, in entries, hooks and the monitor', async () => {
    const user = world.user();
    const node = link(user, 'bin/node', link(user, 'Cellar/node/24.1.0/bin/node', process.execPath));
    const env = { PATH: `${user.base}/Cellar/node/24.1.0/bin:${dirname(node)}` };
    await Promise.all(['claude-code', 'codex'].map((id) => user.cli(['install', id, '--wake'], { env })));
    const plugin = ['hooks/hooks.json', 'monitors/monitors.json'].map(
      (file) => `.claude/skills/technocore-wake/${file}`,
    );
    for (const file of ['.claude.json', '.codex/config.toml', '.codex/hooks.json', ...plugin]) {
      const text = readFileSync(join(user.base, file), 'utf8');
      expect([file, text.includes(node), text.includes('Cellar'), text.includes(process.execPath)]).toEqual([
        file,
        true,
        false,
        false,
      ]);
    }

    rmSync(join(user.base, 'Cellar'), { recursive: true });
    rmSync(node);
    link(user, 'bin/node', link(user, 'Cellar/node/24.2.0/bin/node', process.execPath));
    const { checks } = JSON.parse((await user.cli(['doctor', '--json'], { env })).stdout);
    expect(checks.filter(({ name }) => /^claude-code|^codex$/.test(name)).map(({ status }) => status)).toEqual([
      'ok',
      'ok',
      'ok',
    ]);
  });

  it.each([
    [
      "Homebrew's, off the PATH",
      'Cellar/node@22/22.1.0_1/bin',
      { 'opt/node@22': 'Cellar/node@22/22.1.0_1' },
      [],
      'opt/node@22/bin',
    ],
    [
      "snap's",
      'snap/node/104/bin',
      { 'snap/node/current': 'snap/node/104' },
      ['snap/node/104/bin'],
      'snap/node/current/bin',
    ],
    [
      "fnm's alias, not the link of one shell",
      'v24.1.0/bin',
      { 'aliases/default': 'v24.1.0', 'fnm_multishells/12_34': 'aliases/default' },
      ['fnm_multishells/12_34/bin'],
      'aliases/default/bin',
    ],
    [
      "no project's link",
      'v24.1.0/bin',
      { 'app/node_modules/.bin': 'v24.1.0/bin' },
      ['app/node_modules/.bin'],
      'v24.1.0/bin',
    ],
    ['no other Node', 'v24.1.0/bin', {}, ['other'], 'v24.1.0/bin'],
  ])('is %s', (_, folder, links, path, expected) => {
    const user = world.user();
    const at = (name) => join(user.base, name);
    for (const each of [folder, 'other']) {
      mkdirSync(at(each), { recursive: true });
      user.file(`${each}/node`, '');
    }
    for (const [name, target] of Object.entries(links)) link(user, name, at(target));
    vi.stubGlobal('process', { ...process, execPath: at(`${folder}/node`), env: { PATH: path.map(at).join(':') } });
    const found = lastingNodePath();
    vi.unstubAllGlobals();
    expect(found).toBe(at(`${expected}/node`));
  });
});

const IN_CONTAINER = ['--map-root-user', '--mount'];

describe.runIf(spawnSync('unshare', [...IN_CONTAINER, 'true']).status === 0)(
  'a config that is mounted by itself',
  () => {
    const OTHERS = '{\n  "mcpServers": {\n    "other": { "command": "é" }\n  }\n}\n';

    function mounted(mounts) {
      const user = world.user();
      const [config, outside] = [configOf(user, 'cursor', ''), user.file('outside.json', OTHERS)];
      function run(verb) {
        const script = `${mounts} && exec "$@"`;
        const env = user.envWith({ PATH: '/usr/bin:/bin', FILE: config.path, OUTSIDE: outside });
        const args = [...IN_CONTAINER, 'sh', '-c', script, 'sh', process.execPath, COMMAND, verb, 'cursor'];
        return spawnSync('unshare', args, { env, cwd: user.base, encoding: 'utf8' });
      }
      return { config, run, read: () => readFileSync(outside, 'utf8') };
    }

    it.each([
      ['an ordinary', ''],
      ['a read-only', 'mount --bind -o ro .cursor .cursor && '],
    ])('is written in place in %s folder, after a backup', (_, first) => {
      const { config, run, read } = mounted(`${first}mount --bind "$OUTSIDE" "$FILE"`);
      expect(run('install')).toMatchObject({ status: 0 });
      expect(Object.keys(JSON.parse(read()).mcpServers)).toEqual(['technocore', 'other']);
      expect(config.backups().map((path) => readFileSync(path, 'utf8'))).toEqual([OTHERS]);
      run('uninstall');
      expect(JSON.parse(read())).toEqual(JSON.parse(OTHERS));
      expect(readdirSync(dirname(config.path)).filter((name) => !name.endsWith('.bak'))).toEqual(['mcp.json']);
    });

    it('is said to be read-only where it is', () => {
      const { run, read } = mounted('mount --bind -o ro "$OUTSIDE" "$FILE"');
      expect([run('install').stderr, read()]).toEqual([
        expect.stringContaining('mcp.json is mounted read-only'),
        OTHERS,
      ]);
    });
  },
);

describe('doctor', () => {
  const ENTRY = { command: process.execPath, args: [COMMAND] };
  const LOCAL = { type: 'local', command: [process.execPath, COMMAND] };
  const holding = (technocore, more) => JSON.stringify({ mcpServers: { technocore }, ...more });

  /** One run for several hosts, each with its own case. */
  async function verdicts(user, configs) {
    for (const [id, content] of Object.entries(configs)) if (content) configOf(user, id, content);
    const { checks } = JSON.parse((await user.cli(['doctor', '--json'])).stdout);
    const found = Object.keys(configs).map((id) => checks.find(({ name }) => name === id));
    return found.map(({ status, detail }) => `${status} ${detail}`);
  }
  const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

  it.runIf(onPosix)('fails an entry whose command does not start, and downloads nothing to find out', async () => {
    const user = world.user({ env: { PATH: world.folder } });
    const broken = user.file('node', '#!/bin/sh\nexit 1\n');
    chmodSync(broken, 0o700);
    symlinkSync(broken, join(world.folder, 'npx'));
    expect(
      await verdicts(user, {
        cursor: holding({ ...ENTRY, command: broken }),
        'claude-desktop': holding({ ...ENTRY, command: 'node' }),
        'claude-code': holding({ ...ENTRY, env: { NODE_OPTIONS: '--no-such-option' } }),
        gemini: holding(geminiSpelling.write({ ...ENTRY, command: '$TOOLS/node' })),
        copilot: holding({ command: 'npx', args: ['technocore-mcp'] }),
      }),
    ).toEqual(
      matching(
        /^fail .*does not run.*install cursor/,
        /^fail .*not on the PATH/,
        /^fail .*does not run/,
        /^(?:ok|note) \//,
        /^(?:ok|note) \//,
      ),
    );
  });

  it('fails a file that the host cannot read, and install mends what is ours to mend', async () => {
    const user = world.user();
    const ids = ['gemini', 'copilot', 'opencode'];
    await Promise.all(ids.map((id) => user.cli(['install', id])));
    const [gemini, copilot, opencode] = ids.map((id) => configOf(user, id).read());
    const { environment: env } = JSON.parse(opencode).mcp.technocore;
    expect(
      await verdicts(user, {
        gemini: `\ufeff${gemini}`,
        copilot: utf16(copilot),
        opencode: JSON.stringify({ mcp: { technocore: { type: 'local', ...ENTRY, env } } }),
        'claude-code': `// mine\n${holding(ENTRY)}`,
      }),
    ).toEqual(
      matching(
        /^fail .*byte order mark.*install gemini/,
        /^fail .*UTF-16.*install copilot/,
        /^fail .*another host.*install opencode/,
        /^fail .*a comment/,
      ),
    );
    await Promise.all(ids.map((id) => user.cli(['install', id])));
    expect(await verdicts(user, { gemini: '', copilot: '', opencode: '' })).toEqual(matching(/^ok/, /^ok/, /^ok/));
    configOf(user, 'gemini', '{"theme": "dark",}');
    expect((await user.cli(['install', 'gemini'])).stderr).toMatch(/cannot read .* a trailing comma/);
  });

  it("passes no entry whose tools are hidden, or that the user's own fields keep from starting", async () => {
    const user = world.user();
    for (const id of ['copilot', 'gemini', 'opencode', 'cursor']) configOf(user, id);
    expect(
      await verdicts(user, {
        copilot: holding({ ...ENTRY, tools: [] }),
        opencode: JSON.stringify({ mcp: { technocore: LOCAL }, tools: { 'technocore*': false } }),
        gemini: holding({ ...geminiSpelling.write(ENTRY), timeout: 5 }),
        cursor: holding({ ...ENTRY, cwd: `${user.base}/gone` }),
      }),
    ).toEqual(matching(/^note .*empty "tools"/, /^note .*off by "tools"/, /^fail .*"timeout"/, /^fail .*"cwd"/));
  });

  it('says where an entry is turned off', async () => {
    const user = world.user();
    for (const id of ['copilot', 'gemini', 'opencode']) configOf(user, id);
    user.file('.copilot/settings.json', '{"disabledMcpServers": ["technocore"]}');
    user.file('.config/opencode/opencode.jsonc', '{"mcp": {"technocore": {"enabled": false}}}');
    user.file('.config/opencode/opencode.json', JSON.stringify({ mcp: { technocore: LOCAL } }));
    expect(
      await verdicts(user, {
        copilot: holding(ENTRY),
        gemini: holding(geminiSpelling.write(ENTRY), { mcp: { excluded: ['Technocore'] } }),
        opencode: '',
        codex: `[mcp_servers.technocore]\ncommand = '${process.execPath}'\nargs = ['${COMMAND}']\nenabled = false\n`,
      }),
    ).toEqual(
      matching(
        /^note .*off by "disabledMcpServers"/,
        /^note .*off by "mcp.excluded"/,
        /^note .*off by .*jsonc/,
        /^note .*off by "enabled"/,
      ),
    );

    configOf(user, 'gemini', holding(ENTRY, { mcp: { allowed: ['other'] } }));
    expect((await user.cli(['install', 'gemini'])).stderr).toContain('off by "mcp.allowed"');
    configOf(user, 'gemini', holding(geminiSpelling.write(ENTRY)));
    user.file('.gemini/mcp-server-enablement.json', '{"technocore": {"enabled": false}}');
    expect((await hostCheck(user, 'gemini')).detail).toMatch(/off by .*enablement/);
  });
});
