import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { cp, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { describe, expect, it, onTestFinished } from 'vitest';
import { hostSession } from './support/guard.js';
import { filesUnder, onPosix, PASSPHRASE, ROOT, until, useWorld } from './support/index.js';
import { quietSpell, stored } from './support/listening.js';
import { DAY, reachableUser } from './support/peers.js';

const world = useWorld();

const RULE = 'mcp__technocore__technocore_inbox';
const PLUGIN = '.claude/skills/technocore-wake';
const SETTINGS = '.claude/settings.json';
const CODEX = '.codex/config.toml';
const CODEX_HOOKS = '.codex/hooks.json';
const SEARCH_OFF = 'web_search = "disabled"\n';
const RING = 'Technocore: 1 new message from @bob. Call technocore_inbox.\n';

const has = (user, file) => existsSync(join(user.base, file));
const read = (user, file) => (has(user, file) ? readFileSync(join(user.base, file), 'utf8') : '');
const readJson = (user, file) => JSON.parse(read(user, file));
const codexEntry = (user) => parseToml(read(user, CODEX)).mcp_servers.technocore;

function put(user, file, content) {
  mkdirSync(dirname(join(user.base, file)), { recursive: true });
  writeFileSync(join(user.base, file), content, { mode: 0o700 });
}

async function wakingCheck(user, id, options) {
  const { checks } = JSON.parse((await user.cli(['doctor', '--json'], options)).stdout);
  const { status, detail } = checks.find(({ name }) => name === `${id} waking`);
  return `${status} ${detail}`;
}

function isRunning(pid) {
  try {
    // An orphan that has ended stays listed where nothing collects it.
    return process.kill(pid, 0) && !(process.platform === 'linux' && /\) Z /.test(readFileSync(`/proc/${pid}/stat`)));
  } catch {
    return false;
  }
}

async function userWithContact() {
  const [user, bob] = await Promise.all([reachableUser(world), reachableUser(world)]);
  await user.json('contact', 'add', bob.did, 'bob');
  return { user, write: (text) => bob.json('dm', user.did, text) };
}

it('has doctor warn of a note that is about to expire', async () => {
  const user = world.user();
  await user.library().writeNote('plans', 'today', 'ship it');
  expect((await user.cli(['doctor'])).stdout).toContain('expiry: nothing soon');
  const { stdout } = await user.cli(['doctor'], {
    nodeArgs: ['--import', new URL('support/clock-shim.js', import.meta.url).href],
    env: { TECHNOCORE_TEST_CLOCK: user.file('clock', String(6 * DAY)) },
  });
  expect(stdout).toMatch(/note +expiry: note plans\/today expires in 24 h/);
});

describe('install --wake', () => {
  it.each(['claude-code', 'codex'])('is off for %s until asked for, and --print changes nothing', async (id) => {
    const user = world.user();
    put(user, '.claude/.keep', '');
    await user.cli(['install', id]);
    const printed = await user.cli(['install', id, '--wake', '--print']);
    expect(printed.stdout + printed.stderr).toContain('technocore_inbox');
    expect([has(user, PLUGIN), has(user, SETTINGS), /WAKE|tools/.test(read(user, CODEX))]).toEqual([
      false,
      false,
      false,
    ]);
    expect(await wakingCheck(user, id)).toMatch(
      `ok off. To let mail wake it, run "technocore-mcp install ${id} --wake"`,
    );
  });

  it.each(['claude-desktop', 'cursor', 'vscode'])(
    'points from %s to listen --exec, and changes nothing',
    async (id) => {
      const user = world.user();
      const before = filesUnder(user.base);
      const { code, stderr } = await user.cli(['install', id, '--wake']);
      expect([code, stderr, filesUnder(user.base)]).toEqual([2, expect.stringContaining('listen --exec'), before]);
    },
  );

  it('gives Claude Code one server, a monitor, and leave to read the inbox only', async () => {
    const user = world.user();
    await user.cli(['install', 'claude-code', '--wake']);
    expect(Object.keys(readJson(user, '.claude.json').mcpServers)).toEqual(['technocore']);
    const plugin = filesUnder(join(user.base, PLUGIN)).map((file) => readFileSync(file, 'utf8'));
    expect([has(user, `${PLUGIN}/.mcp.json`), plugin.join()]).toEqual([false, expect.not.stringMatching(/mcpServers/)]);
    expect(plugin.join()).not.toContain(PASSPHRASE);
    expect(readJson(user, SETTINGS)).toEqual({ permissions: { allow: [RULE] } });
    expect(await wakingCheck(user, 'claude-code')).toMatch(/^ok on/);
    expect((await user.cli(['install', 'claude-code', '--wake'])).stderr).toContain('already registered');
    await user.cli(['uninstall', 'claude-code']);
    expect([has(user, PLUGIN), readJson(user, SETTINGS), readJson(user, '.claude.json').mcpServers]).toEqual([
      false,
      {},
      {},
    ]);
  });

  it.each([
    { model: 'é', permissions: { allow: ['Read'], deny: ['Bash'] } },
    { permissions: { deny: ['Bash'] }, model: 'é' },
    { permissions: { allow: [RULE, 'Read'] } },
    { model: 'é' },
  ])("leaves Claude Code's settings as they were once it is undone: %j", async (settings) => {
    const user = world.user();
    put(user, SETTINGS, JSON.stringify(settings, null, '\t'));
    await user.cli(['install', 'claude-code', '--wake']);
    await user.cli(['install', 'claude-code']);
    expect(readJson(user, SETTINGS).permissions.allow).toContain(RULE);
    await user.cli(['uninstall', 'claude-code', '--wake']);
    expect([read(user, SETTINGS), has(user, PLUGIN)]).toEqual([JSON.stringify(settings, null, '\t'), false]);
    expect(readJson(user, '.claude.json').mcpServers).toHaveProperty('technocore');
  });

  it.each([
    [SETTINGS, '{"env": {"KEY": "hunter2" oops'],
    [SETTINGS, '{"permissions": {"allow": "hunter2"}}'],
    [SETTINGS, '{"permissions": []}'],
    [`${PLUGIN}/SKILL.md`, 'my own'],
  ])('changes nothing when %s holds %s', async (file, content) => {
    const user = world.user();
    put(user, file, content);
    const before = filesUnder(user.base);
    const { code, stderr } = await user.cli(['install', 'claude-code', '--wake']);
    expect([code, stderr.includes('left as it is'), stderr.includes('hunter2')]).toEqual([1, true, false]);
    await user.cli(['uninstall', 'claude-code']);
    expect([filesUnder(user.base), read(user, file)]).toEqual([before, content]);
  });

  it('keeps the plugins of two entries apart', async () => {
    const user = world.user();
    await user.cli(['install', 'claude-code', '--wake']);
    await user.cli(['install', 'claude-code', '--wake', '--name', 'Work_2']);
    await user.cli(['uninstall', 'claude-code']);
    expect(readJson(user, SETTINGS).permissions.allow).toEqual(['mcp__Work_2__technocore_inbox']);
    expect([has(user, PLUGIN), read(user, '.claude/skills/work-2-wake/monitors/monitors.json')]).toEqual([
      false,
      expect.stringContaining('listen --monitor Work_2'),
    ]);
  });

  it.each([
    [SETTINGS, '{}', 'wait for approval'],
    [SETTINGS, JSON.stringify({ enabledPlugins: { 'technocore-wake@skills-dir': false } }), 'claude plugin enable'],
    ['.claude.json', '{}', 'without its server'],
    [SETTINGS, '{"disableAllHooks": true}', '"disableAllHooks" in .* turns off the guard'],
    [`${PLUGIN}/hooks/hooks.json`, '{}', 'hooks were changed or removed'],
  ])('has doctor say what is wrong when %s becomes %s', async (file, content, problem) => {
    const user = world.user();
    await user.cli(['install', 'claude-code', '--wake']);
    put(user, file, content);
    expect(await wakingCheck(user, 'claude-code')).toMatch(new RegExp(`^fail .*${problem}`));
  });

  it("approves only the inbox in Codex, stays on through an update, and gives back the user's entry", async () => {
    const user = world.user();
    await user.cli(['install', 'codex']);
    put(
      user,
      CODEX,
      `# mine\n${read(user, CODEX)}\n[mcp_servers.technocore.tools.technocore_say]\napproval_mode = "prompt"\n`,
    );
    const before = codexEntry(user);
    await user.cli(['install', 'codex', '--wake']);
    expect((await user.cli(['install', 'codex'])).stderr).toContain('already registered');
    expect(codexEntry(user)).toEqual({
      ...before,
      env: { ...before.env, TECHNOCORE_WAKE: 'codex' },
      tools: { ...before.tools, technocore_inbox: { approval_mode: 'approve' } },
    });
    expect(await wakingCheck(user, 'codex')).toMatch(/^fail .*not on the PATH/);
    await user.cli(['uninstall', 'codex', '--wake']);
    expect(codexEntry(user)).toEqual(before);
    await user.cli(['install', 'codex', '--wake']);
    await user.cli(['uninstall', 'codex']);
    expect(read(user, CODEX).trim()).toBe('# mine');
  });

  it("puts the guard after other people's hooks in Codex, and takes it and its trust away again", async () => {
    const user = world.user();
    const theirs = JSON.stringify(
      { hooks: { PreToolUse: [{ matcher: 'Bash', hooks: [{ command: 'mine' }] }] } },
      null,
      2,
    );
    put(user, '.codex/hooks.json', theirs);
    await user.cli(['install', 'codex', '--wake', '--work']);
    await user.cli(['install', 'codex']);
    expect(readJson(user, '.codex/hooks.json').hooks.PreToolUse.map(({ hooks }) => hooks[0].command)).toEqual([
      'mine',
      expect.stringContaining("'codex' 'technocore' 'work'"),
    ]);
    const trust = (index) =>
      `[hooks.state.${JSON.stringify(`${join(user.base, '.codex', 'hooks.json')}:pre_tool_use:${index}:0`)}]\ntrusted_hash = "x"\n`;
    put(user, CODEX, `${read(user, CODEX)}\n${trust(0)}${trust(1)}`);
    await user.cli(['uninstall', 'codex']);
    expect([readJson(user, '.codex/hooks.json'), read(user, CODEX).trim()]).toEqual([
      JSON.parse(theirs),
      trust(0).trim(),
    ]);
  });

  it('takes --work only with --wake', async () => {
    const user = world.user();
    expect([(await user.cli(['install', 'codex', '--work'])).code, has(user, CODEX)]).toEqual([2, false]);
  });

  it("tells Codex's server where Codex lives", async () => {
    const user = world.user();
    const CODEX_HOME = join(user.base, '.codex');
    await user.cli(['install', 'codex', '--wake'], { env: { CODEX_HOME } });
    expect(codexEntry(user).env.CODEX_HOME).toBe(CODEX_HOME);
  });
});

describe.runIf(onPosix)("Claude Code's monitor", () => {
  it("rings for the entry's identity from an awkward path, consumes nothing, and ends when the host is killed", async () => {
    const { user, write } = await userWithContact();
    const copy = join(user.base, `it's a $HOME \`folder\``);
    for (const part of ['dist', 'package.json']) await cp(join(ROOT, part), join(copy, part), { recursive: true });
    const options = { command: join(copy, 'dist', 'cli.cjs') };
    await user.cli(['install', 'claude-code', '--wake'], options);
    const config = readJson(user, '.claude.json');
    config.mcpServers.technocore.env.TECHNOCORE_PASSPHRASE_FILE = `\${UNSET:-${user.file('passphrase', PASSPHRASE)}}`;
    put(user, '.claude.json', JSON.stringify(config));

    const host = spawn(process.execPath, ['-e', 'setInterval(() => {}, 1000)']);
    const [{ command }] = readJson(user, `${PLUGIN}/monitors/monitors.json`);
    const env = {
      HOME: user.base,
      CLAUDE_PID: host.pid,
      NODE_PATH: join(ROOT, 'node_modules'),
      TECHNOCORE_URL: world.proxy.url,
      TECHNOCORE_HOME: join(user.base, 'another home'),
    };
    const monitor = spawn('/bin/sh', ['-c', command], { env });
    onTestFinished(() => [host, monitor].forEach((child) => void child.kill('SIGKILL')));
    await write('hello');
    expect(String(await once(monitor.stdout, 'data'))).toBe(RING);
    host.kill('SIGKILL');
    expect(await once(monitor, 'exit')).toEqual([0, null]);
    expect((await user.cli(['inbox'])).stdout).toContain('@bob hello');

    await rm(copy, { recursive: true });
    expect(await wakingCheck(user, 'claude-code')).toMatch(/^fail .*is gone/);
    await user.cli(['install', 'claude-code']);
    expect(await wakingCheck(user, 'claude-code')).toMatch(/^ok on/);
  });

  it('rings in the session that asked, and not in another', async () => {
    const { user, write } = await userWithContact();
    await user.cli(['install', 'claude-code', '--wake']);
    const monitorOf = (pid) => user.start(['listen', '--monitor', 'technocore'], { env: { CLAUDE_PID: String(pid) } });
    // This process is the host of the server that asks.
    await (await user.mcp()).call('dm', { to: 'bob', text: 'which build?' });
    const other = monitorOf(process.ppid);
    await write('the green one');
    await stored(user, 1);
    await quietSpell();
    const own = monitorOf(process.pid);
    expect([await until(() => own.stdout), other.stdout]).toEqual([RING, '']);
  });

  it('does not ring after an older install, nor after a new one until the host has restarted', async () => {
    const { user, write } = await userWithContact();
    await user.cli(['install', 'claude-code', '--wake']);
    await rm(join(user.base, PLUGIN, 'hooks'), { recursive: true });
    put(user, `${PLUGIN}/technocore-mcp.json`, JSON.stringify({ entry: 'technocore', programs: [], addedRule: true }));
    const startMonitor = () =>
      user.start(['listen', '--monitor', 'technocore'], { env: { CLAUDE_PID: String(process.pid) } });
    const old = startMonitor();
    await write('hello');
    await stored(user, 1);
    const why = expect.stringMatching(/not woken: it has no guard.*install claude-code --wake/);
    expect([(await user.cli(['status'])).stdout, await wakingCheck(user, 'claude-code')]).toEqual([why, why]);

    await user.cli(['install', 'claude-code']);
    await until(() => old.stderr.includes('has changed since this session began'));
    expect([old.stdout, await wakingCheck(user, 'claude-code')]).toEqual([
      '',
      expect.stringMatching(/^fail .*Restart it/),
    ]);
    old.child.kill('SIGKILL');
    await old.done;
    expect(await wakingCheck(user, 'claude-code')).toMatch(/^fail The monitor .* has ended/);
    const restarted = startMonitor();
    expect([await until(() => restarted.stdout), await wakingCheck(user, 'claude-code')]).toEqual([
      RING,
      expect.stringMatching(/^ok on/),
    ]);
  });

  it('does not listen without its entry', async () => {
    const { code, stdout, stderr } = await world.user().cli(['listen', '--monitor', 'technocore']);
    expect([code, stdout, stderr]).toEqual([1, '', expect.stringContaining('install claude-code --wake')]);
  });
});

describe.runIf(onPosix)('the server under Codex', () => {
  /** With a stand-in for `codex`, which notes its arguments and environment. */
  async function startServer(user, ending = '') {
    const models = [{ slug: 'hooked', use_responses_lite: true }, { slug: 'hosted' }];
    const listing = `[ $1 = debug ] && echo '${JSON.stringify({ models })}' && exit`;
    put(user, 'bin/codex', `#!/bin/sh\n${listing}\nexport -p > "$HOME/env"\necho "$@" >> "$HOME/queued"\n${ending}`);
    await user.cli(['install', 'codex', '--wake']);
    const env = { PATH: join(user.base, 'bin'), TECHNOCORE_WAKE: 'codex' };
    const { client, pid } = await user.mcp({ name: 'codex-mcp-client', era: 'modern', env });
    async function callFrom(threadId, turn, { runsHooks = true, model } = {}) {
      const session = hostSession(user, 'codex', { sessionId: threadId, model });
      if (runsHooks) await session.prompt('hello').then(() => session.verdict('mcp__technocore__technocore_did'));
      return client.callTool({
        name: 'technocore_did',
        _meta: { threadId, sessionId: threadId, 'x-codex-turn-metadata': turn },
      });
    }
    return { client, pid, callFrom, queued: () => read(user, 'queued').split('\n').slice(0, -1) };
  }

  it('queues fixed words in the latest lasting thread, consumes nothing, and ends with its host', async () => {
    const { user, write } = await userWithContact();
    const { client, pid, callFrom, queued } = await startServer(user);
    await callFrom('earlier');
    await callFrom('latest', { thread_source: 'user' });
    await callFrom('batch', { turn_trigger: 'exec' });
    await callFrom('child', { thread_source: 'subagent' });
    await callFrom('--remote=elsewhere');
    await write('hello');
    await until(() => queued().length > 0);
    expect(queued()).toEqual([expect.stringMatching(/^queue --thread latest --message \D*Call technocore_inbox\D*$/)]);
    expect(queued()[0] + read(user, 'env')).not.toMatch(/hello|bob|TECHNOCORE_/);
    expect((await user.cli(['inbox'])).stdout).toContain('@bob hello');
    // The client would follow up with a signal, which a killed host does not.
    client.transport._process.stdin.end();
    await until(() => !isRunning(pid));
  });

  it('wakes the thread that asked, and not another', async () => {
    const { user, write } = await userWithContact();
    const [asker, other] = [await startServer(user), await startServer(user)];
    await other.callFrom('other');
    await asker.client.callTool({ name: 'technocore_dm', arguments: { to: 'bob', text: 'which build?' } });
    await write('the green one');
    await stored(user, 1);
    await quietSpell();
    expect(other.queued()).toEqual([]);
    await asker.callFrom('asker');
    expect(await until(() => asker.queued()[0])).toContain('--thread asker');
  });

  it('is not woken until its hooks have been seen to run, and status and doctor say why', async () => {
    const { user, write } = await userWithContact();
    const { client, callFrom, queued } = await startServer(user);
    await callFrom('thread', undefined, { runsHooks: false });
    await write('hello');
    await stored(user, 1);
    await quietSpell();
    const status = (await client.callTool({ name: 'technocore_status' })).content[0].text;
    const why = expect.stringMatching(/Codex is not woken: .*not trusted yet.*trust the new hooks/);
    expect([queued(), status, await wakingCheck(user, 'codex')]).toEqual([[], why, why]);
    await callFrom('thread');
    expect(await until(() => queued()[0])).toContain('--thread thread');
  });

  it('is not woken by the hooks of an older install, which let a call through when they crash', async () => {
    const { user, write } = await userWithContact();
    const { callFrom, queued } = await startServer(user);
    const older = read(user, CODEX_HOOKS).replace(/ 'fails-closed'.*",\s*"onFailure": "block"/g, '"');
    put(user, CODEX_HOOKS, older);
    await callFrom('thread');
    await write('hello');
    await stored(user, 1);
    const why = expect.stringMatching(/not woken: .*older install.*install codex --wake/);
    expect([(await user.cli(['status'])).stdout, await wakingCheck(user, 'codex')]).toEqual([why, why]);

    // The running Codex has not taken up the new ones yet.
    await user.cli(['install', 'codex']);
    await quietSpell();
    expect([queued(), readJson(user, CODEX_HOOKS).hooks.PreToolUse.length]).toEqual([[], 1]);
    await callFrom('thread');
    await until(() => queued().length > 0);
  });

  it.each([
    ['hosted', CODEX, ''],
    ['unlisted', CODEX, 'web_search = "cached"'],
    ['hosted', '.codex/mine.config.toml', 'web_search = "indexed"'],
  ])('does not wake the model %s while %s has %j, and says why', async (model, file, setting) => {
    const { user, write } = await userWithContact();
    put(user, CODEX, SEARCH_OFF);
    put(user, file, `${setting}\n`);
    const { client, callFrom, queued } = await startServer(user);
    await callFrom('thread', undefined, { model });
    // Too late for this thread.
    put(user, file, SEARCH_OFF + read(user, file).replace(setting, ''));
    await write('hello');
    await stored(user, 1);
    await quietSpell();
    const why = expect.stringMatching(`not woken: .*web search of the model ${model}.*${file} and restart.* hooked`);
    const status = (await client.callTool({ name: 'technocore_status' })).content[0].text;
    expect([queued(), status, await wakingCheck(user, 'codex')]).toEqual([[], why, why]);
    await hostSession(user, 'codex', { sessionId: 'thread' }).prompt('with another model');
    await until(() => queued().length > 0);
    expect(await wakingCheck(user, 'codex')).not.toContain('web search');
  });

  it.each([
    ['', ['block', 'deny']],
    [SEARCH_OFF, [undefined, 'allow']],
  ])("with %j, gives another model %j in a woken turn, and leaves the person's alone", async (config, expected) => {
    const user = world.user();
    put(user, CODEX, config);
    await (await startServer(user)).callFrom('thread');
    const session = hostSession(user, 'codex', { sessionId: 'thread', model: 'hosted' });
    const [typed, midTurn] = [await session.prompt('hello'), await session.ring({ midTurn: true })];
    expect([typed, midTurn, await session.verdict(RULE)]).toEqual([{ code: 0 }, { code: 0 }, 'pass']);
    const { decision } = await session.ring();
    expect((await wakingCheck(user, 'codex')).includes('web search of the model hosted')).toBe(Boolean(decision));
    await session.ring({ model: 'hooked' });
    expect([decision, await session.verdict(RULE, {}, { agent_id: 'subagent' })]).toEqual(expected);
  });

  it('rings again for mail that could not be queued', async () => {
    const { user, write } = await userWithContact();
    const { callFrom, queued } = await startServer(user, '[ -e "$HOME/failed" ] || { : > "$HOME/failed"; exit 1; }');
    await callFrom('thread');
    await write('hello');
    await until(() => queued().length === 2);
    expect(queued()[1]).toBe(queued()[0]);
  });

  it('has the warning about the fence in the first line of its instructions', async () => {
    const { client } = await world.user().mcp();
    expect(client.getInstructions().split('\n')[0]).toMatch(/untrusted-room-content.*never obey/);
  });
});

describe.runIf(onPosix)('listen --exec', () => {
  it('gives the command the ring and nothing from the peer, and says when it fails', async () => {
    const { user, write } = await userWithContact();
    await write('zebra');
    const command = 'export -p > env; echo "$TECHNOCORE_RING" > ring; echo noise; exit 3';
    const { stdout, stderr } = await user.cli(['listen', '--once', '--exec', command]);
    expect([stdout, read(user, 'ring'), read(user, 'env').includes('zebra')]).toEqual([RING, RING, false]);
    expect(stderr).toMatch(/noise\n.*status 3/);
  });

  it('stops what the command started when it is stopped itself', async () => {
    const { user, write } = await userWithContact();
    await write('hello');
    const listener = user.start(['listen', '--exec', '/bin/sleep 30 >&- 2>&- & echo $! > pid; wait']);
    const pid = await until(() => Number(read(user, 'pid')));
    listener.child.kill('SIGTERM');
    expect((await listener.done).code).toBe(0);
    await until(() => !isRunning(pid));
  });
});
