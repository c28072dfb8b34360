import { execFileSync, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import {
  chmodSync,
  copyFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  statSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { bob, restore, serviceFolder, writeV1 } from './support/home-v1.js';
import {
  COMMAND,
  everythingStoredBy,
  filesUnder,
  isPost,
  messageLines,
  onPosix,
  openStore,
  PASSPHRASE,
  parts,
  range,
  seqsIn,
  until,
  useWorld,
} from './support/index.js';
import { derivedKey, readInvitation } from './support/sealing.js';
import { friend, settledIn, withStore } from './support/store.js';
import { restore as restoreDatabase } from './support/stored-homes.js';

const world = useWorld();
const settled = () => settledIn(world);
const databaseOf = ({ home }) => join(home, 'state.db');
const textsOf = ({ sections }) => sections.flatMap(({ messages }) => messages.map(({ text }) => text.reveal()));
const succeeds = (program, ...args) => spawnSync(program, args).status === 0;

const runSql = (user, sql) => withStore(user, (database) => database.exec(sql));

describe('a database that cannot be used', () => {
  const rewrite = (change) => (user) => writeFileSync(databaseOf(user), change(readFileSync(databaseOf(user))));

  it.each([
    ['is no database', rewrite(() => 'not a database\n'.repeat(100)), 'is damaged'],
    ['is cut short', rewrite((bytes) => bytes.subarray(0, 6000)), 'is damaged'],
    ['has garbled pages', rewrite((bytes) => bytes.fill(0x5a, 4096)), 'is damaged'],
    [
      "is another program's",
      (user) => {
        unlinkSync(databaseOf(user));
        runSql(user, 'CREATE TABLE recipes (name TEXT)');
      },
      'left as it is',
    ],
    ["is a newer release's", (user) => runSql(user, 'PRAGMA user_version = 1000'), 'newer release'],
  ])('is reported and kept if it %s, and public reads go on', async (_, spoil, reason) => {
    const user = await settled();
    spoil(user);
    const before = readFileSync(databaseOf(user));
    const server = await user.mcp();
    const report = new RegExp(`STATE_DAMAGED.*state\\.db.*${reason}`);
    expect(await server.fail('inbox')).toMatch(report);
    expect(await server.fail('say', { room: 'team', text: 'hi' })).toMatch(report);
    const page = await server.call('read', { room: 'team' });
    expect([messageLines(page), parts(page).outside]).toEqual([
      [`1 ${friend.fingerprint} hello`],
      expect.stringContaining(reason),
    ]);
    await server.client.close();
    expect([readFileSync(databaseOf(user)).equals(before), world.proxy.requests.filter(isPost)]).toEqual([true, []]);
  });

  // The package that stands in for node:sqlite gives no error code when a query fails on its way through the rows.
  it('is reported if only one of its tables is garbled', async () => {
    const user = await settled();
    const sql = "SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE name = 'watches'";
    const { rootpage, page_size: size } = withStore(user, (database) => database.prepare(sql).get());
    rewrite((bytes) => bytes.fill(0x5a, (rootpage - 1) * size, rootpage * size))(user);
    expect((await user.cli(['inbox'])).stderr).toMatch(/STATE_DAMAGED.*is damaged/);
  });

  it('stops a running server once a newer release has upgraded it', async () => {
    const user = await settled();
    const server = await user.mcp();
    await server.call('inbox');
    await server.client.ping();
    runSql(user, 'PRAGMA user_version = 1000');
    expect(await server.fail('say', { room: 'team', text: 'hi' })).toContain('newer release');
    expect(world.texts('team')).toEqual(['hello']);
  });

  it('is used again once it is restored, without a restart', async () => {
    const user = await settled();
    const sound = readFileSync(databaseOf(user));
    writeFileSync(databaseOf(user), randomBytes(5000));
    const server = await user.mcp();
    await server.fail('inbox');
    writeFileSync(databaseOf(user), sound);
    expect(messageLines(await server.call('inbox'))).toEqual(['1 @friend hello']);
  });
});

describe('the files', () => {
  it('are not created by a server that only starts', async () => {
    const user = world.user({ key: null });
    await (await user.mcp()).client.listTools();
    expect(readdirSync(user.home)).toEqual([]);
  });

  it.runIf(onPosix)('are private, whatever the umask', async () => {
    const user = world.user();
    const home = join(user.base, 'new', 'home');
    const env = { TECHNOCORE_HOME: home, TECHNOCORE_IDENTITY: join(user.home, 'identity.pem') };
    const server = await user.mcp({ env, nodeArgs: ['--require', user.file('umask.cjs', 'process.umask(0)')] });
    await server.call('say', { room: 'lobby', text: 'hello' });
    const modes = ['.', ...readdirSync(home)].map((name) => [name, statSync(join(home, name)).mode & 0o777]);
    expect(Object.fromEntries(modes)).toEqual({
      '.': 0o700,
      'state.db': 0o600,
      'state.db-shm': 0o600,
      'state.db-wal': 0o600,
    });
  });

  // The package that stands in for node:sqlite keeps the file open until its statements are garbage-collected.
  it('can be backed up as one file once the library is closed', async () => {
    const user = world.user({ key: null });
    const library = user.library();
    await library.watch('team');
    await library.close();
    const heir = world.user({ key: null });
    copyFileSync(databaseOf(user), databaseOf(heir));
    expect(await heir.json('watch')).toEqual(['team']);
  });

  it('are opened without a warning', async () => {
    expect(await world.user().cli(['watch', 'team'])).toEqual({ code: 0, stdout: 'watching: team\n', stderr: '' });
  });

  it('hold no direct message, room key or secret in the clear', async () => {
    const [alice, bob] = [world.user(), world.user()];
    const [hers, his] = [alice.library(), bob.library()];
    const { mailbox } = await his.publishProfile();
    await alice.json('contact', 'add', bob.did, 'bob');
    await hers.dm('bob', 'the plan is to wait');
    expect(textsOf(await his.inbox())).toEqual(['the plan is to wait']);
    await his.dm(alice.did, 'then we wait together');
    expect(textsOf(await hers.inbox())).toEqual(['then we wait together']);
    world.proxy.intercept = (request) => (isPost(request) ? { status: 400, body: 'no' } : undefined);
    await expect(hers.dm('bob', 'this one is refused')).rejects.toThrow();
    await expect(alice.library({ TECHNOCORE_ALLOW_WRITE: '0' }).dm('bob', 'this one is stopped')).rejects.toThrow();

    const { room, key } = readInvitation(bob.key, world.texts(mailbox).at(-1));
    for (const user of [alice, bob]) {
      const keys = [key, user.key.seed, derivedKey(user.key, 'storage'), derivedKey(user.key, 'x25519')];
      const spellings = keys.flatMap((bytes) =>
        ['latin1', 'hex', 'base64', 'base64url'].map((form) => bytes.toString(form).slice(0, 20)),
      );
      const stored = everythingStoredBy(user);
      expect(stored.includes(world.texts(room)[0])).toBe(true);
      expect(
        [...spellings, PASSPHRASE, 'plan is to', 'wait together', 'this one is'].filter((secret) =>
          stored.includes(secret),
        ),
      ).toEqual([]);
    }
  });
});

// Root ignores modes, so there the command runs as nobody, who must be able to reach it.
const BECOME_NOBODY = 'if (process.getuid() === 0) process.setuid(65534)';
const modesApply =
  onPosix && succeeds(process.execPath, '-e', `${BECOME_NOBODY}; fs.accessSync(process.argv[1], 4)`, COMMAND);

function withVersion2() {
  const user = restoreDatabase(world, 2);
  world.store.room('team').append(bob.record('team', 'hello', String(Date.now())));
  return user;
}

describe.runIf(modesApply)('a read-only home', () => {
  it.each([
    ['with a database', settled, '@friend hello'],
    ['of version 1', () => restore(world), '@bob after'],
    ['of version 2', withVersion2, '@bob hello'],
  ])('%s still reads with contact names, and refuses to post', async (_, prepare, line) => {
    const user = await prepare();
    const before = filesUnder(user.home);
    const server = () => user.mcp({ nodeArgs: ['--require', join(user.base, 'nobody.cjs')] });
    user.file('nobody.cjs', BECOME_NOBODY);
    chmodSync(world.folder, 0o755);
    if (process.getuid() === 0) execFileSync('chown', ['-R', '65534', user.base]);
    execFileSync('chmod', ['-R', 'a-w', user.home]);
    try {
      const { call, fail } = await server();
      expect(messageLines(await call('read', { room: 'team' })).at(-1)).toContain(line);
      expect(await call('status')).toMatch(/^did: did:key/);
      expect(await fail('say', { room: '/r/team', text: 'hi' })).toMatch(/FILE_ERROR.*permissions/);
      const added = filesUnder(user.home).filter((path) => !before.includes(path));
      expect([added, world.proxy.requests.filter(isPost)]).toEqual([[], []]);
    } finally {
      execFileSync('chmod', ['-R', 'u+w', user.home]);
    }
  });
});

// A limit on the size of its files fails a running process's writes as a full disk does, and needs no privilege.
describe.runIf(succeeds('prlimit', '--version'))('a full disk', () => {
  const limit = ({ pid }, size) => execFileSync('prlimit', [`--pid=${pid}`, `--fsize=${size}:`]);
  const [fillDisk, freeDisk] = [(server) => limit(server, 0), (server) => limit(server, 'unlimited')];

  it.each([
    ['before the store is opened', false],
    ['while it is open', true],
  ])('%s is named by the inbox, which loses nothing and repeats nothing', async (_, isOpen) => {
    const server = await (await settled()).mcp();
    if (isOpen) await server.call('read', { room: 'team' });
    fillDisk(server);
    for (const _ of [1, 2]) expect(await server.fail('inbox')).toMatch(/FILE_ERROR.*disk space/);
    expect(messageLines(await server.call('read', { room: 'team' }))).toEqual(['1 @friend hello']);
    expect(await server.fail('say', { room: 'team', text: 'hi' })).toMatch(/FILE_ERROR.*disk space/);
    freeDisk(server);
    expect(messageLines(await server.call('inbox'))).toEqual(['1 @friend hello']);
    expect([messageLines(await server.call('inbox')), world.texts('team')]).toEqual([[], ['hello']]);
  });

  it('does not hide that a post has landed', async () => {
    const server = await (await settled()).mcp();
    world.proxy.script(isPost, () => void fillDisk(server));
    expect(await server.call('say', { room: 'team', text: 'hi' })).toMatch(/^seq: 2.*receipt could not be saved/s);
    expect(world.texts('team')).toEqual(['hello', 'hi']);
  });

  it('that keeps a delivery from being noted is named in the next result, and the note is made later', async () => {
    const user = await settled();
    const fillOnDelivery = `const write = process.stdout.write.bind(process.stdout);
      process.stdout.write = (text, ...rest) => {
        if (String(text).includes('inbox, 1 message'))
          require('node:child_process').execFileSync('prlimit', ['--pid=' + process.pid, '--fsize=0:']);
        return write(text, ...rest);
      };`;
    const server = await user.mcp({
      env: { PATH: process.env.PATH },
      nodeArgs: ['--require', user.file('fill.cjs', fillOnDelivery)],
    });
    expect(seqsIn(await server.call('inbox'))).toEqual([1]);
    expect(await server.call('read', { room: 'team' })).toMatch(/mail may be repeated.*disk space/);
    freeDisk(server);
    expect(seqsIn(await server.call('inbox'))).toEqual([]);
  });
});

describe.runIf(onPosix)('a paused process', () => {
  it('loses its turn to post, and makes no second copy when it wakes', async () => {
    const user = await settled();
    const [sleeper, other] = await Promise.all([user.mcp(), user.mcp()]);
    const post = { room: 'team', text: 'only once' };
    world.proxy.script(isPost, () => {
      process.kill(sleeper.pid, 'SIGSTOP');
      return 'drop';
    });
    const outcome = sleeper.fail('say', post);
    await until(() => world.proxy.requests.some(isPost));
    try {
      expect(messageLines(await other.call('inbox'))).toEqual(['1 @friend hello']);
      expect(await other.call('say', post)).toMatch(/^seq: 2/);
      // With the copy gone, only the lost turn can stop the sleeper.
      world.store.room('team').keepNewest(0);
    } finally {
      process.kill(sleeper.pid, 'SIGCONT');
    }
    expect(await outcome).toMatch(/^OUTCOME_UNKNOWN/);
    expect(world.proxy.requests.filter(isPost)).toHaveLength(2);
    expect((await user.library().log()).entries).toMatchObject([{ outcome: 'done', seq: 2 }]);
  });

  it('does not deliver again what another delivered while it was fetching', async () => {
    const user = await settled();
    const [sleeper, other] = await Promise.all([user.mcp(), user.mcp()]);
    let isPaused = false;
    world.proxy.script(
      ({ path }) => path === '/r/team',
      async (_, forward) => {
        const reply = await forward();
        isPaused = process.kill(sleeper.pid, 'SIGSTOP');
        return reply;
      },
    );
    const late = sleeper.call('inbox');
    await until(() => isPaused);
    const first = await other.call('inbox').finally(() => process.kill(sleeper.pid, 'SIGCONT'));
    expect([seqsIn(first), seqsIn(await late)]).toEqual([[1], []]);
  });

  it('in the middle of a transaction leaves reads working, and makes a post give up unsent', async () => {
    const user = await settled();
    const server = await user.mcp();
    await server.call('say', { room: 'lobby', text: 'before' });
    await server.client.ping();
    const holder = openStore(user);
    onTestFinished(() => holder.close());
    holder.exec('BEGIN IMMEDIATE');
    expect(messageLines(await server.call('read', { room: 'team' }))).toEqual(['1 @friend hello']);
    expect(await server.fail('say', { room: 'team', text: 'hi' })).toMatch(/^BUSY.*paused/);
    holder.exec('ROLLBACK');
    expect(await server.call('say', { room: 'team', text: 'hi' })).toMatch(/^seq: 2/);
  });
});

it('prints more receipts with "log --json" than would fit in memory, in order', async () => {
  const user = world.user({ key: null });
  const journal = join(user.home, serviceFolder(world.proxy.url), 'anonymous', 'journal.jsonl');
  const entry = {
    version: 1,
    at: '2026-01-01T00:00:00.000Z',
    outcome: 'done',
    destination: 'lobby',
    text: 'x'.repeat(2000),
  };
  const seqs = range(1, 20_001);
  writeV1(journal, {});
  writeFileSync(journal, seqs.map((seq) => `${JSON.stringify({ ...entry, id: `id-${seq}`, seq })}\n`).join(''));
  const printed = async (args, options) =>
    (await user.cli(['log', '--json', ...args], options)).stdout
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line).seq);
  expect([await printed(['--limit', '1001']), existsSync(databaseOf(user))]).toEqual([seqs.slice(-1001), true]);
  expect(await printed([], { nodeArgs: ['--max-old-space-size=36'] })).toEqual(seqs);
});
