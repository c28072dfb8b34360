import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Technocore } from '../../dist/index.js';
import { startSandbox } from '../../dist/sandbox.js';
import { removeFolder } from './files.js';
import { makeKey, PASSPHRASE } from './keys.js';
import { startProxy } from './proxy.js';

export { SERVICE_LIMITS } from '../../dist/sandbox.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const COMMAND = join(ROOT, 'dist', 'cli.cjs');
/** A world's rates unless it asks for others. `limits: SERVICE_LIMITS` gives the real ones. */
export const NO_LIMITS = { rate_read: 1e9, rate_write: 1e9, rate_rooms_per_day: 1e9 };
export const ERAS = { legacy: { mode: 'legacy' }, modern: { mode: { pin: '2026-07-28' } } };

// The library reads this process's environment, which may belong to someone with a real identity.
for (const name of Object.keys(process.env)) {
  if (/^TECHNOCORE_(?!VECTORS|TEST_)/.test(name)) delete process.env[name];
}

/** Set by `fill-code-cache.js`, so that the benchmarks and the demo start the command as a user does. */
const preload = () => (process.env.TECHNOCORE_TEST_PRELOAD ? ['--require', process.env.TECHNOCORE_TEST_PRELOAD] : []);
const nodeLine = (nodeArgs, command, args) => [
  ...(command === COMMAND ? preload() : []),
  ...nodeArgs,
  command,
  ...args,
];

/** What Windows needs to run a shell command, and its per-user folders, kept away from the real ones. */
function windowsVariables(base) {
  if (process.platform !== 'win32') return {};
  const { SystemRoot, ComSpec, PATHEXT } = process.env;
  const [APPDATA, LOCALAPPDATA] = ['Roaming', 'Local'].map((name) => join(base, 'AppData', name));
  return { SystemRoot, ComSpec, PATHEXT, APPDATA, LOCALAPPDATA };
}

export function newClient({ era = 'legacy', name = 'test', elicit, roots } = {}) {
  const client = new Client(
    { name, version: '1' },
    {
      versionNegotiation: ERAS[era],
      capabilities: { ...(elicit && { elicitation: {} }), ...(roots && { roots: {} }) },
    },
  );
  if (elicit) client.setRequestHandler('elicitation/create', ({ params }) => elicit(params));
  if (roots) client.setRequestHandler('roots/list', async () => ({ roots: (await roots()).map((uri) => ({ uri })) }));
  return client;
}

/** `call` resolves to a result's text and rejects on a tool error; `fail` does the opposite. */
export function toolsOf(client) {
  const expecting =
    (isError) =>
    async (name, args = {}, options = undefined) => {
      const result = await client.callTool({ name: `technocore_${name}`, arguments: args }, options);
      if (Boolean(result.isError) !== isError) throw new Error(result.content[0].text);
      return result.content[0].text;
    };
  return { client, call: expecting(false), fail: expecting(true) };
}

/** A sandbox behind a fault proxy, and users with scratch homes. With `url`, that service instead of the sandbox. */
export async function createWorld({ limits, url } = {}) {
  const sandbox = await startSandbox({ limits: { ...NO_LIMITS, ...limits } });
  const proxy = await startProxy(url ?? sandbox.url);
  const folder = realpathSync.native(mkdtempSync(join(tmpdir(), 'technocore-test-')));
  const cleanups = [];
  let users = 0;

  function user({ key = makeKey(), write = true, env: extra } = {}) {
    const base = join(folder, `user-${users++}`);
    const home = join(base, 'technocore');
    mkdirSync(home, { recursive: true, mode: 0o700 });
    if (key) writeFileSync(join(home, 'identity.pem'), key.pem(), { mode: 0o600 });
    const settings = {
      TECHNOCORE_URL: proxy.url,
      TECHNOCORE_HOME: home,
      ...(key && { TECHNOCORE_PASSPHRASE: PASSPHRASE }),
      ...(write && { TECHNOCORE_ALLOW_WRITE: '1', TECHNOCORE_WRITES_PER_HOUR: '1000000' }),
      ...extra,
    };
    // No PATH, so that no test finds a real host's program.
    const envWith = (more) =>
      JSON.parse(
        JSON.stringify({
          PATH: '',
          ...windowsVariables(base),
          HOME: base,
          USERPROFILE: base,
          ...settings,
          ...more,
        }),
      );

    function start(args, { env, input = '', command = COMMAND, nodeArgs = [] } = {}) {
      const child = spawn(process.execPath, nodeLine(nodeArgs, command, args), { env: envWith(env), cwd: base });
      const run = { child, stdout: '', stderr: '' };
      for (const stream of ['stdout', 'stderr'])
        child[stream].setEncoding('utf8').on('data', (text) => (run[stream] += text));
      child.stdin.on('error', () => {});
      if (input !== null) child.stdin.end(input);
      // Windows cannot delete the folder of a process that is still ending.
      cleanups.push(() => child.kill('SIGKILL') && once(child, 'exit'));
      run.done = once(child, 'close').then(([code]) => ({ code, stdout: run.stdout, stderr: run.stderr }));
      return run;
    }

    return {
      key,
      did: key?.did,
      base,
      home,
      envWith,
      start,
      cli: (args, options) => start(args, options).done,
      /** The parsed output of a command that must succeed. */
      async json(...args) {
        const { code, stdout, stderr } = await start([...args, '--json']).done;
        if (code !== 0) throw new Error(stderr);
        return JSON.parse(stdout);
      },
      file(name, content) {
        writeFileSync(join(base, name), content, { mode: 0o600 });
        return join(base, name);
      },
      library(more, options) {
        const library = new Technocore({ settings: { ...settings, ...more }, ...options });
        cleanups.push(() => library.close());
        return library;
      },
      async mcp({ env, args = [], nodeArgs = [], command = COMMAND, cwd = base, ...options } = {}) {
        const transport = new StdioClientTransport({
          command: process.execPath,
          args: nodeLine(nodeArgs, command, args),
          env: envWith(env),
          cwd,
        });
        const client = newClient(options);
        await client.connect(transport);
        cleanups.push(() => client.close());
        return { ...toolsOf(client), pid: transport.pid };
      },
    };
  }

  const { store } = sandbox;
  return {
    sandbox,
    store,
    proxy,
    folder,
    user,
    /** Appends unsigned messages whose text is `message <seq>`. */
    fill(room, count, padding = '') {
      const target = store.room(room);
      for (let index = 0; index < count; index++)
        target.append({ from: 'bot', text: `message ${target.head + 1}${padding}` });
    },
    texts: (room) =>
      store
        .room(room)
        .export()
        .toString()
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line).text),
    async close() {
      await Promise.all(cleanups.map((cleanup) => cleanup()));
      proxy.close();
      await sandbox.close();
      await removeFolder(folder);
    },
  };
}
