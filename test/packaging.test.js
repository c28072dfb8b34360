import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { getMcpConfigForManifest } from '@anthropic-ai/mcpb';
import spawn from 'cross-spawn';
import { describe, expect, it } from 'vitest';
import { copy, filesUnder, messageLines, onPosix, PASSPHRASE, ROOT, useWorld } from './support/index.js';

const world = useWorld();
const read = (...path) => readFileSync(join(...path), 'utf8');
const EXAMPLE = /```js\n(.*?)```/s.exec(read(ROOT, 'docs/library.md'))[1];

/** On Windows npm and tsc are batch files, which Node's own spawn refuses. */
async function run(cwd, command, ...args) {
  const child = spawn(command, args, { cwd });
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  if (code !== 0) throw new Error(stdout + stderr);
  return stdout;
}

async function expectToReadAndPost(user, options) {
  const { call } = await user.mcp(options);
  await call('say', { room: 'installed', text: 'hello' });
  expect(messageLines(await call('read', { room: 'installed' }))).toEqual(['1 @me hello']);
  expect((await user.cli(['log'])).stdout).toContain('installed');
}

/** A copy of the checkout, so that npm's rebuild does not disturb other tests. */
function copyOfCheckout() {
  const checkout = join(world.folder, 'checkout');
  copy(ROOT, checkout, (name) => !/^(?:node_modules|dist|\.git|\.env|.*\.pem)$/.test(name));
  return checkout;
}

it('states one name and version everywhere', async () => {
  const { version, mcpName, name } = JSON.parse(read(ROOT, 'package.json'));
  expect(JSON.parse(read(ROOT, 'server.json'))).toMatchObject({
    name: mcpName,
    version,
    packages: [{ identifier: name, version }],
  });
  expect((await world.user().cli(['--version'])).stdout).toBe(`${version}\n`);
});

it('documents every error code and setting', () => {
  const codes = read(ROOT, 'src/protocol/errors.ts').match(/(?<=\| ')\w+/g);
  expect(codes.filter((code) => !read(ROOT, 'docs/errors.md').includes(`\`${code}\``))).toEqual([]);
  const names = read(ROOT, 'src/home/settings.ts').match(/TECHNOCORE_\w+/g);
  for (const page of ['docs/settings.md', '.env.example'])
    expect(names.filter((name) => !read(ROOT, page).includes(name))).toEqual([]);
});

it("runs the manual's library example", async () => {
  const user = world.user();
  const command = user.file(
    'example.mjs',
    EXAMPLE.replace("'technocore-mcp'", `'${pathToFileURL(join(ROOT, 'dist/index.js'))}'`),
  );
  expect(await user.cli([], { command })).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^1 verified\n<untrusted-room-content>/),
  });
});

it('runs from an unpacked Claude Desktop bundle', async () => {
  const [bundle, folder] = ['test.mcpb', 'unpacked'].map((name) => join(world.folder, name));
  await run(ROOT, process.execPath, 'scripts/bundle.js', bundle);
  await run(ROOT, process.execPath, 'node_modules/@anthropic-ai/mcpb/dist/cli/cli.js', 'unpack', bundle, folder);
  const manifest = JSON.parse(read(folder, 'manifest.json'));
  expect([
    manifest.user_config.passphrase.sensitive,
    filesUnder(folder).filter((path) => path.endsWith('.node')),
  ]).toEqual([true, []]);

  expect(read(folder, 'dist/sbom.cdx.json')).toBe(read(ROOT, 'dist/sbom.cdx.json'));

  const launch = async (userConfig) => {
    const { args, env } = await getMcpConfigForManifest({
      manifest,
      extensionPath: folder,
      systemDirs: {},
      userConfig,
      pathSeparator: '/',
    });
    // Claude Desktop's Node has SQLite. Where this one has none, the drop-in stands in for it.
    return { command: args[0], env: { ...env, NODE_PATH: join(ROOT, 'node_modules') } };
  };
  const user = world.user({ write: false, env: { TECHNOCORE_PASSPHRASE: undefined } });
  const blank = await user.mcp(await launch({}));
  expect(
    [await blank.fail('did'), await blank.fail('say', { room: 'a', text: 'x' })].map((text) => text.split(':')[0]),
  ).toEqual(['NO_PASSPHRASE', 'WRITE_DISABLED']);
  await expectToReadAndPost(user, await launch({ passphrase: PASSPHRASE, allow_write: true }));
});

describe.runIf(process.env.TECHNOCORE_TEST_INSTALL)('installed outside the checkout', { timeout: 600_000 }, () => {
  async function install(source) {
    const project = join(world.folder, 'project');
    mkdirSync(project);
    writeFileSync(join(project, 'package.json'), '{"type":"module"}');
    await run(project, 'npm', 'install', source);
    const command = join(project, 'node_modules', onPosix ? '.bin/technocore-mcp' : 'technocore-mcp/dist/cli.cjs');
    await expectToReadAndPost(world.user(), { command });
    for (const file of ['sbom.cdx.json', 'commands.cjs.map'])
      expect(read(project, 'node_modules/technocore-mcp/dist', file)).toBe(read(ROOT, 'dist', file));
    return project;
  }

  it('works from a tarball, which holds no secret, and its types stand alone', async () => {
    const checkout = copyOfCheckout();
    await run(checkout, 'npm', 'ci', '--include=dev');
    for (const secret of ['.env', 'identity.pem', 'docs/.env', 'docs/old.pem'])
      writeFileSync(join(checkout, secret), 'secret');
    const tarball = (await run(checkout, 'npm', 'pack', '--silent')).trim();
    expect(await run(checkout, 'tar', '-tf', tarball)).not.toMatch(/\.(?:env|pem)$/m);

    const project = await install(join(checkout, tarball));
    const misuse = '// @ts-expect-error\nconst leak: string | undefined = page.messages[0]?.text;';
    writeFileSync(join(project, 'example.ts'), `import 'technocore-mcp/sandbox';\n${EXAMPLE}${misuse}`);
    const types = ['--typeRoots', join(ROOT, 'node_modules/@types'), '--types', 'node'];
    expect(
      await run(
        project,
        join(ROOT, 'node_modules/.bin/tsc'),
        '--noEmit',
        '--strict',
        '--module',
        'nodenext',
        ...types,
        'example.ts',
      ),
    ).toBe('');
  });

  async function gitUrl() {
    const checkout = copyOfCheckout();
    const git = (...args) =>
      run(checkout, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.invalid', ...args);
    await git('init');
    await git('add', '.');
    await git('commit', '--no-gpg-sign', '-m', 'test');
    return `git+${pathToFileURL(checkout)}`;
  }

  it('works from a git URL', async () => {
    await install(await gitUrl());
  });

  it('works from a git URL as a global command', async () => {
    const prefix = join(world.folder, 'global');
    await run(world.folder, 'npm', 'install', '-g', '--install-links', '--prefix', prefix, await gitUrl());
    const command = join(prefix, onPosix ? 'bin/technocore-mcp' : 'node_modules/technocore-mcp/dist/cli.cjs');
    await expectToReadAndPost(world.user(), { command });
  });
});
