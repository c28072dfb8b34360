// Starts the real hosts in a user's scratch home, with a made-up API key and no settings of this process.
import { execFile, execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, vi } from 'vitest';
import { PASSPHRASE } from '../support/keys.js';
import { startModel } from './model.js';

if (Object.keys(networkInterfaces()).join() !== 'lo') throw new Error('Run these with "npm run test:hosts".');

const PATIENCE_MS = 120_000;
const API_KEY = 'made-up-key-for-a-scripted-model';
const PATH = [fileURLToPath(new URL('node_modules/.bin', import.meta.url)), dirname(process.execPath), '/usr/bin:/bin'];

// Left alone, Claude Code and Codex begin a turn without a server that is slow to start, as on a busy machine.
export const HOSTS = {
  'claude-code': {
    maxBytes: 24_576,
    env: (url) => ({
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: API_KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      DISABLE_AUTOUPDATER: '1',
      DISABLE_TELEMETRY: '1',
      MCP_CONNECTION_NONBLOCKING: '0',
      MCP_CONNECT_TIMEOUT_MS: String(PATIENCE_MS),
      MCP_TIMEOUT: String(PATIENCE_MS),
    }),
    config: (_, project) => [
      '.claude.json',
      JSON.stringify({
        hasCompletedOnboarding: true,
        customApiKeyResponses: { approved: [API_KEY.slice(-20)] },
        projects: { [project]: { hasTrustDialogAccepted: true } },
      }),
    ],
    batch: (prompt) => ['claude', '-p', prompt, '--allowedTools', 'mcp__technocore'],
    interactive: ['claude'],
    allowingOurTools: ['--allowedTools', 'mcp__technocore'],
    process: /^claude /,
  },
  codex: {
    maxBytes: 10_000,
    env: () => ({ SCRIPTED_KEY: API_KEY }),
    config: (url, project) => [
      '.codex/config.toml',
      `model_provider = "scripted"
check_for_update_on_startup = false
mcp_optional_startup_grace_ms = ${PATIENCE_MS}
analytics.enabled = false
feedback.enabled = false
features.daemon_updates = false
features.in_app_updates = false

[model_providers.scripted]
name = "scripted"
base_url = "${url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"

[projects."${project}"]
trust_level = "trusted"
`,
    ],
    batch: (prompt) => [
      ...['codex', 'exec', '--skip-git-repo-check'],
      ...['-c', 'mcp_servers.technocore.default_tools_approval_mode="approve"', prompt],
    ],
    interactive: ['codex', '--no-daemon'],
    allowingOurTools: ['-c', 'mcp_servers.technocore.default_tools_approval_mode="approve"'],
    process: /^\S+\/vendor\/\S+\/codex /,
  },
  gemini: {
    maxBytes: 24_576,
    env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: API_KEY, GEMINI_CLI_TRUST_WORKSPACE: 'true' }),
    config: () => [
      '.gemini/settings.json',
      JSON.stringify({
        security: { auth: { selectedType: 'gemini-api-key' } },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
      }),
    ],
    batch: (prompt) => ['gemini', '--model', 'gemini-2.5-pro', '--approval-mode', 'yolo', '--prompt', prompt],
  },
  opencode: {
    maxBytes: 24_576,
    env: () => ({
      OPENCODE_DISABLE_AUTOUPDATE: '1',
      OPENCODE_DISABLE_MODELS_FETCH: '1',
      OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
    }),
    config: (url) => [
      '.config/opencode/opencode.jsonc',
      JSON.stringify({
        model: 'anthropic/scripted',
        provider: { anthropic: { options: { baseURL: `${url}/v1`, apiKey: API_KEY }, models: { scripted: {} } } },
      }),
    ],
    batch: (prompt) => ['opencode', 'run', prompt],
  },
  copilot: {
    maxBytes: 20_000,
    env: (url) => ({
      COPILOT_OFFLINE: 'true',
      COPILOT_PROVIDER_TYPE: 'anthropic',
      COPILOT_PROVIDER_BASE_URL: url,
      COPILOT_PROVIDER_API_KEY: API_KEY,
      COPILOT_MODEL: 'scripted',
    }),
    config: () => ['.copilot/settings.json', '{}'],
    batch: (prompt) => ['copilot', '--allow-tool', 'technocore', '--prompt', prompt],
  },
};

/** Those that mail can wake. */
export const WOKEN_HOSTS = Object.keys(HOSTS).filter((id) => HOSTS[id].interactive);

/** The processes that have this scratch folder as their home, which only this test's can. */
function processesIn(home) {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      const read = (name) => readFileSync(`/proc/${pid}/${name}`, 'utf8').split('\0');
      return /^\d+$/.test(pid) && read('environ').includes(`HOME=${home}`)
        ? { pid: Number(pid), command: read('cmdline').join(' ').trim() }
        : [];
    } catch {
      return [];
    }
  });
}

function hostFor(id, user, model) {
  const host = HOSTS[id];
  const cwd = join(user.base, 'project');
  const [file, content] = host.config(model.url, cwd);
  for (const folder of [cwd, dirname(join(user.base, file))]) mkdirSync(folder, { recursive: true });
  writeFileSync(join(user.base, file), content);
  const env = { HOME: user.base, PATH: PATH.join(':'), SHELL: '/bin/bash', LANG: 'C.UTF-8', ...host.env(model.url) };
  const tmux = (...args) =>
    execFileSync('tmux', ['-S', join(user.base, 'tmux'), ...args], { env, cwd, encoding: 'utf8' });
  const screen = () => tmux('capture-pane', '-p');
  const processes = () => processesIn(user.base);
  // Until they are gone, or they would write into the folder while it is being deleted.
  onTestFinished(() =>
    vi.waitUntil(() => processes().map(({ pid }) => spawnSync('kill', ['-KILL', String(pid)])).length === 0, {
      timeout: 30_000,
      interval: 100,
    }),
  );

  const cli = (...args) => user.cli(args, { env });
  function run(program, ...args) {
    const running = promisify(execFile)(program, args, { env, cwd });
    running.child.stdin.end();
    return running;
  }
  const until = (condition) =>
    vi.waitUntil(condition, { timeout: PATIENCE_MS, interval: 200 }).catch(() => {
      throw new Error(`Never true: ${condition}\n${screen()}\n${JSON.stringify(processes(), null, 1)}`);
    });

  /** A host drops keys that come while it is still starting, so one that has no effect is pressed again. */
  const press = (key, hasEffect) =>
    until(() => {
      tmux('send-keys', key);
      return vi.waitUntil(hasEffect, { timeout: 5000, interval: 100 }).catch(() => false);
    });

  return {
    cwd,
    screen,
    enter: () => tmux('send-keys', 'Enter'),
    processes,
    cli,
    run,
    until,
    install: async (...flags) => expect(await cli('install', id, ...flags)).toMatchObject({ code: 0 }),
    batch: (prompt) => run(...host.batch(prompt)),
    /** The terminal outlives the host, so that no hang-up tidies up after it. */
    open: (...args) =>
      tmux(
        'new-session',
        '-d',
        '-x',
        '80',
        '-y',
        '24',
        'sh',
        '-c',
        '"$@"; sleep 600',
        'sh',
        ...host.interactive,
        ...args,
      ),
    /** Codex asks about new hooks before it starts. */
    async answerAboutHooks(trusts) {
      if (id !== 'codex') return;
      const isAsking = () => screen().includes('Hooks need review');
      const chosen = () => Number(/› (\d)\./.exec(screen())?.[1]);
      const wanted = trusts ? 2 : 3;
      await until(() => isAsking() && chosen());
      while (chosen() !== wanted) {
        const before = chosen();
        await press(before < wanted ? 'Down' : 'Up', () => chosen() !== before);
      }
      await press('Enter', () => !isAsking());
    },
    async type(prompt) {
      const before = model.turns.length;
      tmux('send-keys', prompt);
      await until(() => screen().includes(prompt));
      await until(() => model.turns.length > before || void tmux('send-keys', 'Enter'));
      await until(() => model.turns[before].isOver);
    },
    async quit() {
      tmux('send-keys', '/exit');
      await until(() => screen().includes('/exit'));
      await until(() => {
        tmux('send-keys', 'Enter');
        return !processes().some(({ command }) => host.process.test(command));
      });
    },
  };
}

/** A user who may write, with this host and a scripted model. A host passes on no secret, so the `.env` has it. */
export async function agentIn(world, id, script) {
  const user = world.user();
  writeFileSync(join(user.home, '.env'), `TECHNOCORE_PASSPHRASE=${PASSPHRASE}\nTECHNOCORE_ALLOW_WRITE=1\n`, {
    mode: 0o600,
  });
  const model = await startModel(script);
  return { user, model, host: hostFor(id, user, model) };
}
