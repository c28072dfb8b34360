import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openStore } from '../test/support/files.js';
import { serviceFolder } from '../test/support/home-v1.js';
import { atMost, ms, PROBE, race, time, timed } from './measure.js';
import { launchToToolList } from './startup.js';

const RECEIPTS = 100_000;
const MESSAGES = 1_000_000;

/** Someone with a receipt, a conversation and a watched room, all read. */
async function settledUser(world, peer, room) {
  const user = world.user();
  const library = user.library();
  await library.dm(peer.did, 'the handshake');
  await library.watch(room);
  await library.say(room, 'a first post');
  await peer.library().inbox();
  await peer.library().dm(user.did, 'an answer');
  await library.inbox();
  await library.close();
  return user;
}

/** Copies the user's receipt and the peer's message, as older ones in the same room and conversation. */
function addHistory(user) {
  const database = openStore(user);
  const counting = (count) => `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})`;
  database.exec(`
    ${counting(RECEIPTS)} INSERT INTO log (account, id, at, outcome, destination, room, seq, ts, "from", text, nonce, sig)
      SELECT account, 'old-' || i, at, outcome, destination, room, -i, ts, "from", text, nonce, sig
      FROM n, (SELECT * FROM log ORDER BY position DESC LIMIT 1);
    ${counting(MESSAGES)} INSERT INTO mail (thread, room, first, last, kind, role, unread, seq, ts, "from", text, nonce, sig, digest)
      SELECT thread, room, -i, -i, kind, role, 0, -i, ts, "from", text, nonce, sig, hex(randomblob(16))
      FROM n, (SELECT * FROM mail WHERE room LIKE 'p-%' AND kind = 'record' ORDER BY id DESC LIMIT 1);
    PRAGMA wal_checkpoint(TRUNCATE)`);
  assert(database.prepare('SELECT count(*) AS count FROM mail').get().count > MESSAGES);
  database.close();
}

export async function history(world) {
  const peer = world.user();
  await peer.library().publishProfile();
  const users = [await settledUser(world, peer, 'room-0'), await settledUser(world, peer, 'room-1')];
  addHistory(users[0]);
  world.fill('lobby', 100);
  const servers = await Promise.all(users.map((user) => user.mcp()));
  const calling = (tool, args) => (index) => timed((round) => servers[index].call(tool, args(round, index)));
  const withMail = (index) => (round) => {
    world.fill(`room-${index}`, 3);
    return calling('inbox', () => ({}))(index)(round);
  };

  for (const [name, rounds, contender] of [
    ['post', 201, calling('say', (round) => ({ room: 'a', text: `post ${round}` }))],
    ['read', 201, calling('read', () => ({ room: 'lobby' }))],
    ['inbox', 201, withMail],
    ['status', 201, calling('status', () => ({}))],
    ['start-up', 21, (index) => () => launchToToolList(users[index])],
  ]) {
    const [full, empty] = await race(rounds, contender(0), contender(1));
    atMost(
      `${name} with 1,000,000 stored messages, times with none`,
      full / empty,
      1.2,
      `${ms(full)} against ${ms(empty)}`,
    );
  }
}

function userWithJournal(world, count) {
  const user = world.user();
  const folder = join(user.home, serviceFolder(world.proxy.url), user.key.fingerprint);
  const record = user.key.record(
    'lobby',
    'A post of an ordinary length, which says what was done and where to find it.',
  );
  const entry = {
    version: 1,
    at: '2026-01-01T00:00:00.000Z',
    outcome: 'done',
    destination: 'lobby',
    room: 'lobby',
    ...record,
  };
  const lines = Array.from({ length: count }, (_, index) =>
    JSON.stringify({ ...entry, id: `id-${index}`, seq: index + 1 }),
  );
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'journal.jsonl'), `${lines.join('\n')}\n`);
  return user;
}

export async function migration(world) {
  const [few, many] = [RECEIPTS / 10, RECEIPTS].map((count) => userWithJournal(world, count));
  const migrating = (user) => time(() => user.json('contact', 'list'));
  const [small, large] = [await migrating(few), await migrating(many)];
  atMost('seconds to migrate 100,000 receipts', large / 1000, 10);
  atMost('that, times as long as 10,000', large / small, 11, `${ms(large)} against ${ms(small)}`);

  const peakOf = async (user, count) => {
    const { stdout, stderr } = await user.cli(['log', '--json', '--limit', String(count)], { nodeArgs: PROBE });
    assert.equal(stdout.trimEnd().split('\n').length, count);
    return Number(/peak (\S+)/.exec(stderr)[1]);
  };
  const [low, high] = [await peakOf(few, RECEIPTS / 10), await peakOf(many, RECEIPTS)];
  atMost(
    'peak memory of log --json for 100,000, times for 10,000',
    high / low,
    1.5,
    `${high.toFixed(0)} MB against ${low.toFixed(0)} MB`,
  );
}
