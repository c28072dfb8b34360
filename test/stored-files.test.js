// test/fixtures/home-v1 is a home folder in format version 1, with a throwaway key, and the rooms as they then stood.
// It is never regenerated: a new format version adds a fixture beside it.
import { createHash } from 'node:crypto';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { makeKey, PASSPHRASE, ROOT, stateFile, useWorld } from './support/index.js';

const world = useWorld();
const FIXTURE = join(ROOT, 'test/fixtures/home-v1');
const [me, bob] = [0x11, 0x22].map((byte) => makeKey(Buffer.alloc(32, byte)));

function restore() {
  const user = world.user({ key: null, env: { TECHNOCORE_PASSPHRASE: PASSPHRASE } });
  const { url } = world.proxy;
  const service = `${new URL(url).host.replace(':', '_')}-${createHash('sha256').update(url).digest('hex').slice(0, 8)}`;
  for (const [from, to] of [
    ['identity.txt', 'identity.pem'],
    ['known-keys', 'known-keys'],
    ['service', `state/${service}`],
  ]) {
    cpSync(join(FIXTURE, from), join(user.home, to), { recursive: true });
  }
  for (const file of readdirSync(join(FIXTURE, 'rooms'))) {
    const lines = readFileSync(join(FIXTURE, 'rooms', file), 'utf8').replace(/"nonce":(\d+)/g, '"nonce":"$1"');
    for (const line of lines.trimEnd().split('\n')) world.store.room(basename(file, '.jsonl')).append(JSON.parse(line));
  }
  return user;
}

it('opens every file of version 1, whole', async () => {
  const user = restore();
  const library = user.library();
  expect(await user.library({ TECHNOCORE_PASSPHRASE: '' }).did()).toBe(me.did);
  expect(await user.json('verify', user.file('receipts', (await user.cli(['log', '--json'])).stdout))).toMatchObject({
    verified: 6,
    failed: 0,
  });
  const { sections } = await library.inbox();
  const news = sections.flatMap(({ room, messages }) =>
    messages.map(({ contact, text }) => `${room} ${contact} ${text.reveal()}`),
  );
  expect(news.sort()).toEqual(['dm:bob bob not read yet', 'team bob after']);
  expect(await library.say('lobby', 'unsettled')).toMatchObject({ seq: 2, resumed: true });

  // The encryption key is derived, so it must come out the same for ever.
  const { mailbox } = await library.publishProfile();
  expect(world.store.room(mailbox).head).toBeGreaterThanOrEqual(2);
  expect(world.store.note(...me.notePath)).toContain('x25519:gm_4LV5q885d16cVvWx_l8lR5gJkRHAoI7djAJu8OhI ');
});

it('reports a damaged file and keeps it, whichever it is', async () => {
  const user = restore();
  const library = user.library();
  const x25519 = 'B'.repeat(43);
  world.store.setNote(
    ...bob.notePath,
    `${bob.did} e2e: ${x25519} mb-a 1 ${bob.sign(`e2e|${bob.did}|${x25519}|mb-a|1`)}`,
  );
  await library.log();
  const uses = {
    'contacts.json': () => library.read('a'),
    'watches.json': () => library.inbox(),
    'cursors.json': () => library.inbox(),
    'profile.json': () => library.inbox(),
    'conversations.json': () => library.dm(bob.did, 'x'),
    'budget.json': () => library.say('a', 'x'),
    [`${bob.fingerprint}.json`]: () => library.whois({ who: bob.did }),
  };
  const junk = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.json(),
    fc
      .dictionary(
        fc.constantFrom('rooms', 'contacts', 'minutes', 'sealed', 'mailbox', 'nonce'),
        fc.constantFrom(null, -1, 'A', [null], [[-1]], [{}]),
      )
      .map((fields) => JSON.stringify({ version: 1, ...fields })),
  );
  const property = fc.asyncProperty(fc.constantFrom(...Object.keys(uses)), junk, async (name, content) => {
    const path = stateFile(user, name);
    const original = readFileSync(path);
    writeFileSync(path, content);
    const told = await uses[name]().then(
      ({ notices }) => notices.join(),
      ({ message }) => message,
    );
    expect([told.includes(path), readFileSync(path, 'utf8')]).toEqual([true, content]);
    writeFileSync(path, original);
  });
  await fc.assert(property, {
    seed: Number(process.env.FUZZ_SEED ?? 1),
    numRuns: Number(process.env.FUZZ_RUNS ?? 100),
  });
});

it('tells a newer format from a damaged file', async () => {
  const user = restore();
  writeFileSync(stateFile(user, 'budget.json'), '{"version":2}');
  await expect(user.library().say('a', 'x')).rejects.toThrow('newer release');
});
