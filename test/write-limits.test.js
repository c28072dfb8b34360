import { hkdfSync } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { TechnocoreError } from '../dist/index.js';
import { everythingStoredBy, isPost, makeKey, parts, useWorld } from './support/index.js';
import { foreignPeer, MINUTE, moveClock } from './support/peers.js';

const world = useWorld();
const posts = () => world.proxy.requests.filter(isPost);
const writeEnvFile = (user, ...lines) => writeFileSync(join(user.home, '.env'), lines.join('\n'), { mode: 0o600 });

describe('a dm:@ pattern', () => {
  it.each(['dm:@*', 'dm:@d*', 'dm:@????*'])('such as %s matches contact names only', async (pattern) => {
    let key = makeKey();
    while (!key.fingerprint.startsWith('d')) key = makeKey();
    const [user, stranger, dave] = [world.user(), foreignPeer(world, { key }), foreignPeer(world)];
    await user.json('contact', 'add', dave.did, 'dave');
    const library = user.library({ TECHNOCORE_WRITE_TO: pattern });
    await expect(library.dm(stranger.did, 'x')).rejects.toMatchObject({ code: 'DESTINATION_DENIED' });
    expect(posts()).toEqual([]);
    await library.dm(dave.did, 'x');
    expect(dave.received()).toEqual(['x']);
  });

  it("does not match a stranger's whole fingerprint either", async () => {
    const stranger = foreignPeer(world);
    const library = world.user().library({ TECHNOCORE_WRITE_TO: `dm:@${stranger.key.fingerprint}` });
    await expect(library.dm(stranger.did, 'x')).rejects.toMatchObject({ code: 'DESTINATION_DENIED' });
  });
});

describe('the library', () => {
  it.each(['remove', 'deny', '', null])('refuses the room action %j, and grants nothing', async (action) => {
    const library = world.user().library();
    await library.roomAccess('d-a', 'claim');
    const requests = await world.proxy.during(() =>
      expect(library.roomAccess('d-a', action, makeKey().did)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' }),
    );
    expect(requests).toEqual([]);
  });

  it.each([
    ['a folder', (user) => user.home],
    ['a path below a file', (user) => join(user.file('plain', ''), 'a.jsonl')],
  ])('fails with its own error on an export to %s', async (_, pathFor) => {
    const user = world.user();
    await expect(user.library().export('a', pathFor(user))).rejects.toBeInstanceOf(TechnocoreError);
  });
});

describe('the passphrase as a name', () => {
  const SECRET = 'plum-orbit-walnut-seventy';
  const USES = [
    (library) => library.read(SECRET),
    (library) => library.read(`p-${SECRET}`),
    (library) => library.watch(SECRET),
    (library, user) => library.export(SECRET, join(user.base, 'out.jsonl')),
    (library) => library.whois({ room: SECRET, seq: 1 }),
    (library) => library.readNote(SECRET, 'k'),
    (library) => library.readNote('n', SECRET),
    (library) => library.listNotes(SECRET),
    (library) => library.roomAccess(`d-${SECRET}`),
    (library) => library.roomAccess(`d-${SECRET}`, 'claim'),
    (library) => library.say(SECRET, 'x'),
    (library) => library.say(`d-${SECRET}`, 'x'),
    (library) => library.writeNote('n', SECRET, 'x'),
  ];

  function userWithSecret(source) {
    const user = world.user({ key: null });
    writeFileSync(join(user.home, 'identity.pem'), makeKey().pem(SECRET), { mode: 0o600 });
    const file = user.file('passphrase', SECRET);
    const script = user.file('print.cjs', `console.log(${JSON.stringify(SECRET)})`);
    const values = {
      TECHNOCORE_PASSPHRASE: SECRET,
      TECHNOCORE_PASSPHRASE_FILE: file,
      TECHNOCORE_PASSPHRASE_COMMAND: `"${process.execPath}" "${script}"`,
    };
    return { user, settings: { [source]: values[source] } };
  }

  it.each([
    ['TECHNOCORE_PASSPHRASE', {}],
    ['TECHNOCORE_PASSPHRASE', { TECHNOCORE_ALLOW_WRITE: '0' }],
    ['TECHNOCORE_PASSPHRASE_FILE', { TECHNOCORE_WRITE_TO: 'lobby' }],
    ['TECHNOCORE_PASSPHRASE_COMMAND', { TECHNOCORE_ALLOW_WRITE: '0' }],
  ])('is not sent, stored or quoted, when it comes from %s under %j', async (source, limits) => {
    const { user, settings } = userWithSecret(source);
    const library = user.library({ ...settings, ...limits });
    for (const use of USES) {
      const error = await use(library, user).catch((thrown) => thrown);
      expect(error, String(use)).toBeInstanceOf(TechnocoreError);
      expect(error.message).not.toContain(SECRET);
    }
    expect(world.proxy.requests).toEqual([]);
    expect(everythingStoredBy(user)).not.toContain(SECRET);
  });

  it('is refused in a read that could not open the key, while other reads work', async () => {
    const { user, settings } = userWithSecret('TECHNOCORE_PASSPHRASE_FILE');
    writeFileSync(join(user.home, 'identity.pem'), 'not a key');
    const { call, fail } = await user.mcp({ env: settings });
    expect(await fail('read', { room: SECRET })).toContain('SECRET_DETECTED');
    expect(await call('read', { room: 'a-name-as-long-as-the-passphrase' })).toContain('0 messages');
  });
});

it.each(['x25519', 'storage'])('refuses to post the %s key that the identity derives', async (purpose) => {
  const user = world.user();
  const secret = Buffer.from(hkdfSync('sha256', user.key.seed, '', `technocore-mcp/${purpose}/v1`, 32));
  const library = user.library();
  for (const encoding of ['hex', 'base64', 'base64url'])
    await expect(library.say('a', `see ${secret.toString(encoding)}`)).rejects.toMatchObject({
      code: 'SECRET_DETECTED',
    });
  await library.say('a', `see ${makeKey().seed.toString('hex')}`);
  expect(posts()).toHaveLength(1);
});

const LIMITS = [
  ['TECHNOCORE_WRITE_TO', 'team', 'DESTINATION_DENIED'],
  ['TECHNOCORE_CONFIRM', '1', 'CONFIRM_UNAVAILABLE'],
  ['TECHNOCORE_WRITES_PER_HOUR', '0', 'WRITE_BUDGET_SPENT'],
];

it.each(LIMITS)('keeps %s=%s from .env when the environment leaves it blank', async (name, value, code) => {
  const user = world.user();
  writeEnvFile(user, `${name}=${value}`);
  for (const blank of ['', ' '])
    expect((await user.cli(['say', 'a', 'x'], { env: { [name]: blank } })).stderr).toContain(code);
  await expect(user.library({ [name]: '' }).say('a', 'x')).rejects.toMatchObject({ code });
  expect(posts()).toEqual([]);
});

describe('a server that is already running', () => {
  it.each([['TECHNOCORE_ALLOW_WRITE', '0', 'WRITE_DISABLED'], ...LIMITS])(
    'obeys %s=%s from the next write',
    async (name, value, code) => {
      const [user, peer] = [world.user({ write: false }), foreignPeer(world)];
      writeEnvFile(user, 'TECHNOCORE_ALLOW_WRITE=1');
      const { call, fail } = await user.mcp();
      await call('say', { room: 'a', text: 'before' });
      writeEnvFile(user, ...Object.entries({ TECHNOCORE_ALLOW_WRITE: 1, [name]: value }).map((pair) => pair.join('=')));
      expect(await fail('say', { room: 'a', text: 'after' })).toContain(code);
      expect(await fail('note_write', { namespace: 'n', key: 'k', value: 'after' })).toContain(code);
      expect(await fail('dm', { to: peer.did, text: 'after' })).toContain(code);
      expect(posts()).toHaveLength(1);
    },
  );

  it('stops writing when the line that allowed it is removed', async () => {
    const user = world.user({ write: false });
    writeEnvFile(user, 'TECHNOCORE_ALLOW_WRITE=1');
    const { call, fail } = await user.mcp();
    await call('say', { room: 'a', text: 'before' });
    writeEnvFile(user);
    expect(await fail('say', { room: 'a', text: 'after' })).toContain('WRITE_DISABLED');
  });
});

it('gives each write back to the hourly budget an hour after it was made', async () => {
  const library = world.user().library({ TECHNOCORE_WRITES_PER_HOUR: '2' });
  const outcomes = [];
  for (const minutes of [0, 30, 25, 7, 0, 31]) {
    moveClock(world, minutes * MINUTE);
    outcomes.push((await library.say('a', `post ${outcomes.length}`).catch((error) => error)).code ?? 'ok');
  }
  expect(outcomes).toEqual(['ok', 'ok', 'WRITE_BUDGET_SPENT', 'ok', 'WRITE_BUDGET_SPENT', 'ok']);
});

it('tells the loser of an if_absent write that it is taken, and never to overwrite', async () => {
  world.store.setNote('tasks', 't1', 'claimed by bob');
  const { fail } = await world.user().mcp();
  const note = { namespace: 'tasks', key: 't1', value: 'claimed by me' };
  const { inside, outside } = parts(await fail('note_write', { ...note, if_absent: true }));
  expect([inside, world.store.note('tasks', 't1')]).toEqual([['claimed by bob'], 'claimed by bob']);
  expect(outside).toMatch(/already taken/i);
  expect(outside).not.toMatch(/merge|if_matches|write again/i);
  expect(await fail('note_write', { ...note, if_matches: 'free' })).toMatch(/merge/i);
});
