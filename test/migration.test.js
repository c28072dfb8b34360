import { createHmac, randomBytes, randomUUID } from 'node:crypto';
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  rmdirSync,
  statSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { bob, me, restore, serviceFolder, writeV1 } from './support/home-v1.js';
import { everythingStoredBy, filesUnder, makeKey, onPosix, range, until, useWorld } from './support/index.js';
import { decrypt, derivedKey, encrypt } from './support/sealing.js';

const world = useWorld();
const STORAGE_KEY = derivedKey(me, 'storage');
const NEWS = ['dm:bob bob not read yet', 'team bob after'];
const STOP_SIGN = '{"version":2}\n';

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));
const textsOf = ({ messages }) => messages.map(({ text }) => text.reveal());
const newsIn = ({ sections }) =>
  sections
    .flatMap(({ room, messages }) => messages.map(({ contact, text }) => `${room} ${contact} ${text.reveal()}`))
    .sort();
const logOf = async (user) => (await user.cli(['log', '--json'])).stdout.trimEnd().split('\n').map(JSON.parse);

/** The bytes of each file under `state`, by its path from `root`. */
const stateUnder = (root) =>
  Object.fromEntries(
    filesUnder(join(root, 'state')).map((path) => [relative(root, path), readFileSync(path, 'latin1')]),
  );

function conversationsOf(user) {
  return JSON.parse(decrypt(STORAGE_KEY, readJson(join(user.account, 'conversations.json')).sealed)).conversations;
}

function addToJournal(user, count) {
  const entry = (seq) => ({
    version: 1,
    id: `id-${seq}`,
    at: '2026-01-01T00:00:00.000Z',
    outcome: 'done',
    destination: 'old',
    room: 'old',
    seq,
    text: `post ${seq}`,
  });
  appendFileSync(
    join(user.account, 'journal.jsonl'),
    range(1, count)
      .map((seq) => `${JSON.stringify(entry(seq))}\n`)
      .join(''),
  );
}

async function expectWhole(user, original) {
  const library = user.library();
  expect(stateUnder(join(user.home, 'backup-v1'))).toEqual(original);
  expect((await library.log()).entries.filter(({ sig }) => sig)).toHaveLength(6);
  expect(newsIn(await library.inbox())).toEqual(NEWS);
  expect(await library.say('lobby', 'unsettled')).toMatchObject({ seq: 2, resumed: true });
}

describe('a version 1 home', () => {
  it('keeps its identity, receipts, cursors and pending post', async () => {
    const user = restore(world);
    const library = user.library();
    expect(await user.library({ TECHNOCORE_PASSPHRASE: '' }).did()).toBe(me.did);
    const receipts = user.file('receipts', (await user.cli(['log', '--json'])).stdout);
    expect(await user.json('verify', receipts)).toMatchObject({ verified: 6, failed: 0 });
    expect(newsIn(await library.inbox())).toEqual(NEWS);
    expect(await library.say('lobby', 'unsettled')).toMatchObject({ seq: 2, resumed: true });
    expect(world.texts('lobby')).toEqual(['a receipt', 'unsettled']);

    // The encryption key is derived, so it must come out the same for ever.
    const { mailbox } = await library.publishProfile();
    expect(mailbox).toBe('mb-p-4f6fd384794f424547d8f3c3');
    expect(world.store.note(...me.notePath)).toContain('x25519:gm_4LV5q885d16cVvWx_l8lR5gJkRHAoI7djAJu8OhI ');
  });

  it('is migrated once, so later changes stay', async () => {
    const user = restore(world);
    expect((await user.json('inbox')).sections).toHaveLength(2);
    await user.json('contact', 'remove', 'bob');
    expect([
      await user.json('contact', 'list'),
      (await user.json('inbox')).sections.flatMap(({ messages }) => messages),
    ]).toEqual([[], []]);
  });

  it('keeps names, mutes and where each watch began', async () => {
    const [user, pest] = [restore(world), makeKey()];
    const contacts = [
      { did: bob.did, name: 'bob' },
      { did: pest.did, muted: true },
    ];
    writeV1(join(user.service, 'contacts.json'), { contacts });
    writeV1(join(user.service, 'watches.json'), {
      rooms: [
        { room: 'team', seq: 0 },
        { room: 'news', seq: 2 },
      ],
    });
    world.fill('news', 3);
    world.store.room('news').append(pest.record('news', 'buy now'));
    expect(await user.json('contact', 'list')).toEqual(contacts);
    const news = (await user.library().inbox()).sections.find(({ room }) => room === 'news');
    expect([textsOf(news), news.omitted]).toEqual([['message 3'], { muted: 1 }]);
  });

  it('knows a copy of what it had delivered for a replay', async () => {
    const user = restore(world);
    const [{ room }] = conversationsOf(user);
    for (const [name, index] of [
      ['team', 0],
      [room, 2],
    ]) {
      const { ts: _, ...record } = world.store.room(name).view(0, 10).messages[index];
      world.store.room(name).keepNewest(1);
      world.store.room(name).append(record);
    }
    const { sections } = await user.library().inbox();
    expect(sections.map(({ messages }) => messages.map(({ status }) => status))).toEqual([
      ['verified', 'replay'],
      ['verified', 'replay'],
    ]);
  });

  it("refuses a peer's record that is older than the one it had seen", async () => {
    const [user, carol] = [restore(world), world.user()];
    const { mailbox } = await carol.library().publishProfile();
    const newer = { x25519: randomBytes(32).toString('base64url'), mailbox, nonce: '9000000000000000000' };
    writeV1(join(user.service, 'peers', `${carol.key.fingerprint}.json`), newer);
    await expect(user.library().dm(carol.did, 'hello')).rejects.toMatchObject({ code: 'STALE_PROFILE' });
  });

  it('shows the earlier lines of a conversation, keeps them, and goes on in the same room', async () => {
    const user = restore(world);
    const [{ room, key }] = conversationsOf(user);
    const plaintexts = () => world.texts(room).map((line) => decrypt(Buffer.from(key, 'base64url'), line).toString());
    const earlier = plaintexts().filter(Boolean);
    const library = user.library();
    expect([earlier.length, textsOf(await library.read('dm:bob'))]).toEqual([3, earlier]);
    await library.dm('bob', 'still here');
    expect(plaintexts().at(-1)).toBe('still here');
    world.store.room(room).keepNewest(0);
    expect(textsOf(await library.read('dm:bob'))).toEqual([...earlier, 'still here']);
    for (const secret of [key, 'not read yet']) expect(everythingStoredBy(user)).not.toContain(secret);
  });

  it.each([
    ['had landed', true],
    ['had not landed', false],
  ])('settles a pending direct message that %s', async (_, hasLanded) => {
    const user = restore(world);
    const [{ room, key }] = conversationsOf(user);
    const roomKey = Buffer.from(key, 'base64url');
    const { from, ...signed } = me.record(room, encrypt(roomKey, 'go ahead'), `${Date.now()}000000`);
    const request = createHmac('sha256', STORAGE_KEY).update(`dm|${bob.did}|go ahead`).digest('hex').slice(0, 32);
    writeV1(join(user.account, 'pending', `${request}.json`), {
      id: randomUUID(),
      room,
      ...signed,
      signedAt: Date.now(),
      floor: 4,
    });
    if (hasLanded) world.store.room(room).append({ from, ...signed });
    expect(await user.library().dm('bob', 'go ahead')).toMatchObject({ seq: 5, resumed: true });
    expect(world.texts(room).slice(4)).toEqual([signed.text]);
  });

  it("goes on counting the hour's writes", async () => {
    const user = restore(world);
    writeV1(join(user.account, 'budget.json'), { minutes: [[Math.floor(Date.now() / 60_000) - 5, 4]] });
    const library = user.library({ TECHNOCORE_WRITES_PER_HOUR: '5' });
    await library.say('lobby', 'the fifth');
    await expect(library.say('lobby', 'the sixth')).rejects.toMatchObject({ code: 'WRITE_BUDGET_SPENT' });
  });

  it('keeps the cursors and the log of a user without an identity', async () => {
    const user = world.user({ key: null });
    const service = join(user.home, serviceFolder(world.proxy.url));
    const entry = { id: 'a', at: '2026-01-01T00:00:00.000Z', outcome: 'done', destination: 'news', seq: 1, text: 'hi' };
    writeV1(join(service, 'watches.json'), { rooms: [{ room: 'news', seq: 0 }] });
    writeV1(join(service, 'anonymous', 'cursors.json'), { rooms: [{ room: 'news', seq: 2 }] });
    writeV1(join(service, 'anonymous', 'journal.jsonl'), entry);
    world.fill('news', 3);
    expect((await user.library().inbox()).sections.map(textsOf)).toEqual([['message 3']]);
    expect(await logOf(user)).toEqual([{ version: 1, ...entry }]);
  });

  it('keeps the state of each service, and keeps them apart', async () => {
    const user = restore(world);
    const contacts = [{ did: makeKey().did, name: 'carol' }];
    writeV1(join(user.home, serviceFolder(world.sandbox.url), 'contacts.json'), { contacts });
    expect(await user.json('contact', 'list')).toEqual([{ did: bob.did, name: 'bob' }]);
    expect(await user.json('contact', 'list', '--base-url', world.sandbox.url)).toEqual(contacts);
    expect((await user.library({ TECHNOCORE_URL: world.sandbox.url }).log()).entries).toEqual([]);
  });

  it('passes over a torn line of the journal, says so, and keeps the lines after it', async () => {
    const user = restore(world);
    const path = join(user.account, 'journal.jsonl');
    const tornAt = readFileSync(path, 'utf8').split('\n').length;
    appendFileSync(path, '{"version":1,"id":"torn","outc\n');
    addToJournal(user, 1);
    const { entries, notices } = await user.library().log();
    expect([entries.filter(({ sig }) => sig).length, entries.at(-1).text]).toEqual([6, 'post 1']);
    expect(notices).toEqual([expect.stringMatching(`^1 damaged .*backup-v1.*first line ${tornAt}\\.`)]);
  });

  it('keeps 2,600 conversations, in a file too large for version 1 to read back', async () => {
    const user = restore(world);
    const [first] = conversationsOf(user);
    const others = range(1, 2599).map((index) => ({
      ...first,
      room: `p-${String(index).padStart(24, '0')}`,
      key: randomBytes(32).toString('base64url'),
      peer: makeKey().did,
      cursor: { seq: 0 },
      latest: { nonce: '1700000000000000000', seq: 0 },
      claimants: undefined,
    }));
    const path = join(user.account, 'conversations.json');
    const padded = JSON.stringify({ conversations: [first, ...others] }, null, 2);
    writeV1(path, { sealed: encrypt(STORAGE_KEY, padded) });
    expect(statSync(path).size).toBeGreaterThan(2 ** 20);

    const library = user.library();
    for (const { room, key, peer } of [others[0], others.at(-1)]) {
      world.store.room(room).append({ from: 'peer', text: encrypt(Buffer.from(key, 'base64url'), `in ${room}`) });
      expect(textsOf(await library.read(`dm:${peer}`))).toEqual([`in ${room}`]);
    }
    expect((await library.inbox()).watching).toBe(2600 + 2);
    expect(textsOf(await library.read('dm:bob')).at(-1)).toBe('not read yet');
  });
});

describe('the migration', () => {
  it('keeps each old file byte for byte, and leaves a sign at which an old process stops', async () => {
    const user = restore(world);
    const original = stateUnder(user.home);
    await user.json('contact', 'list');
    await expectWhole(user, original);
    const signs = stateUnder(user.home);
    // An old process takes a missing file for empty state, so those that never existed need a sign too.
    const neverMade = join(serviceFolder(world.proxy.url), 'anonymous', 'budget.json');
    expect(Object.keys(signs)).toEqual(expect.arrayContaining([...Object.keys(original), neverMade]));
    expect(new Set(Object.values(signs))).toEqual(new Set([STOP_SIGN]));
  });

  it('happens once when several processes start together', async () => {
    const user = restore(world);
    addToJournal(user, 5000);
    const original = stateUnder(user.home);
    const inboxes = await Promise.all([1, 2, 3].map(() => user.json('inbox')));
    const rooms = inboxes.flatMap(({ sections }) => sections.flatMap(({ room, messages }) => messages.map(() => room)));
    expect(rooms.sort()).toEqual(['dm:bob', 'team']);
    expect((await logOf(user)).filter(({ room }) => room === 'old')).toHaveLength(5000);
    expect(stateUnder(join(user.home, 'backup-v1'))).toEqual(original);
  });

  it.runIf(onPosix).each([
    ['before the first copy is in the backup', 'renameSync', 'backup-v1', 1],
    ['between a copy and its stop sign', 'renameSync', 'cursors.json', 2],
    ['with half of the files retired', 'renameSync', 'conversations.json', 1],
    ['in the middle of the import', 'readFileSync', 'journal.jsonl', 1],
  ])('is finished by the next process after a kill %s', async (_, operation, inPath, nth) => {
    const user = restore(world);
    const original = stateUnder(user.home);
    const killer = user.file(
      'killer.cjs',
      `const fs = require('node:fs'), real = fs.${operation};
       let left = ${nth};
       fs.${operation} = (path, ...rest) => {
         if (String(path).includes('${inPath}') && --left === 0) process.kill(process.pid, 'SIGKILL');
         return real(path, ...rest);
       };`,
    );
    expect((await user.cli(['contact', 'list'], { nodeArgs: ['--require', killer] })).code).toBeNull();
    expect(await user.json('contact', 'list')).toEqual([{ did: bob.did, name: 'bob' }]);
    await expectWhole(user, original);
  });

  it('waits for a call that an old process has under way, and takes its result', async () => {
    const user = restore(world);
    const lock = join(user.service, 'contacts.json.lock');
    mkdirSync(lock);
    const listing = user.json('contact', 'list');
    await until(() => existsSync(join(user.home, 'state.db-wal')));
    // Long enough for a migration that does not wait to be over.
    await sleep(500);
    const contacts = [{ did: bob.did, name: 'robert' }];
    writeV1(join(user.service, 'contacts.json'), { contacts });
    rmdirSync(lock);
    expect(await listing).toEqual(contacts);
  });

  it.each([
    ['cut short', ({ service }) => join(service, 'contacts.json'), '{"version":1,"contacts":[{"did"'],
    ['empty', ({ account }) => join(account, 'cursors.json'), ''],
    ['of another shape', ({ account }) => join(account, 'pending', 'ab.json'), '{"version":1,"id":7}'],
  ])('names a file that is %s, touches nothing, and goes on once it is mended', async (_, locate, content) => {
    const user = restore(world);
    const [path, original] = [locate(user), stateUnder(user.home)];
    const sound = original[relative(user.home, path)];
    writeFileSync(path, content);
    const damaged = stateUnder(user.home);
    for (const args of [['inbox'], ['say', 'lobby', 'hello']]) {
      const { code, stderr } = await user.cli(args);
      expect([code, stderr]).toEqual([1, expect.stringMatching(`STATE_DAMAGED.*${basename(path)}`)]);
    }
    expect(textsOf(await user.library().read('lobby'))).toEqual(['a receipt', 'unsettled']);
    expect([stateUnder(user.home), existsSync(join(user.home, 'backup-v1'))]).toEqual([damaged, false]);

    if (sound) writeFileSync(path, sound, 'latin1');
    else unlinkSync(path);
    await user.json('contact', 'list');
    await expectWhole(user, original);
  });

  it('reports a list of conversations that does not decrypt, and still checks the watched rooms', async () => {
    const user = restore(world);
    writeV1(join(user.account, 'conversations.json'), { sealed: encrypt(randomBytes(32), '{}') });
    const inbox = await user.library().inbox();
    expect([newsIn(inbox), inbox.notices.join()]).toEqual([
      ['team bob after'],
      expect.stringMatching(/does not decrypt/),
    ]);
  });
});

describe('once the database is lost', () => {
  const lose = ({ home }) => {
    for (const path of filesUnder(home).filter((each) => basename(each).startsWith('state.db'))) unlinkSync(path);
  };

  it('brings back neither a removed contact nor a forgotten conversation', async () => {
    const user = restore(world);
    const [{ room }] = conversationsOf(user);
    await user.json('inbox');
    await user.json('forget', 'dm:bob');
    await user.json('contact', 'remove', 'bob');
    expect(JSON.stringify(stateUnder(join(user.home, 'backup-v1')))).not.toMatch(
      new RegExp(`${room}|conversations.json`),
    );
    lose(user);
    expect([
      await user.json('contact', 'list'),
      (await user.json('inbox')).sections.flatMap(({ messages }) => messages),
    ]).toEqual([[], []]);
    expect(await user.json('status')).toMatchObject({ conversations: [], strangers: [] });
  });

  it('does not find a forgotten conversation by its backup on the service, even if writing was off at first', async () => {
    const [alice, other] = [world.user(), world.user().library()];
    const { did } = await other.publishProfile();
    await alice.json('dm', did, 'hello');
    expect((await alice.cli(['forget', `dm:${did}`], { env: { TECHNOCORE_ALLOW_WRITE: '0' } })).stdout).toContain(
      'backup on the service',
    );
    await alice.json('inbox');
    lose(alice);
    expect((await alice.cli(['read', `dm:${did}`])).stderr).toContain('no such conversation');
  });

  it('upgrades again for a user who puts the old files back', async () => {
    const user = restore(world);
    const original = stateUnder(user.home);
    await user.json('contact', 'list');
    lose(user);
    await user.json('contact', 'list');
    lose(user);
    for (const [path, content] of Object.entries(original)) writeFileSync(join(user.home, path), content, 'latin1');
    await expectWhole(user, original);
  });
});
