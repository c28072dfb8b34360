// test/fixtures/home-v1 is a home folder in format version 1, with a throwaway key, and the rooms as they then stood.
// It is never regenerated: a new format version adds a fixture beside it.
import { createHash } from 'node:crypto';
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, it } from 'vitest';
import { makeKey, PASSPHRASE, ROOT, useWorld } from './support/index.js';

const world = useWorld();
const FIXTURE = join(ROOT, 'test/fixtures/home-v1');
const me = makeKey(Buffer.alloc(32, 0x11));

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
