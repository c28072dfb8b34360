// test/fixtures/home-v1 is a home folder in format version 1, with a throwaway key, and the rooms as they then stood.
// It is never regenerated: a new format version adds a fixture beside it.
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { copy } from './files.js';
import { makeKey, PASSPHRASE } from './keys.js';
import { ROOT } from './world.js';

const FIXTURE = join(ROOT, 'test/fixtures/home-v1');
export const me = makeKey(Buffer.alloc(32, 0x11));
export const bob = makeKey(Buffer.alloc(32, 0x22));

/** Where version 1 kept the state for a service, relative to the home folder. */
export function serviceFolder(url) {
  const digest = createHash('sha256').update(url).digest('hex').slice(0, 8);
  return join('state', `${new URL(url).host.replace(':', '_')}-${digest}`);
}

export function writeV1(path, fields) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `${JSON.stringify({ version: 1, ...fields })}\n`, { mode: 0o600 });
}

/** A user with the fixture as its home. `service` and `account` are the folders of its state. */
export function restore(world) {
  const user = world.user({ key: null, env: { TECHNOCORE_PASSPHRASE: PASSPHRASE } });
  const service = join(user.home, serviceFolder(world.proxy.url));
  copy(join(FIXTURE, 'identity.txt'), join(user.home, 'identity.pem'));
  copy(join(FIXTURE, 'known-keys'), join(user.home, 'known-keys'));
  copy(join(FIXTURE, 'service'), service);
  for (const file of readdirSync(join(FIXTURE, 'rooms'))) {
    const room = world.store.room(basename(file, '.jsonl'));
    const lines = readFileSync(join(FIXTURE, 'rooms', file), 'utf8').replace(/"nonce":(\d+)/g, '"nonce":"$1"');
    if (room.head === 0) for (const line of lines.trimEnd().split('\n')) room.append(JSON.parse(line));
  }
  return { ...user, service, account: join(service, me.fingerprint) };
}
