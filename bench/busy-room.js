// A full room that grows as fast as the lobby.
import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { get } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { countTokens } from 'gpt-tokenizer';
import { makeKey } from '../test/support/keys.js';
import { isExport } from '../test/support/proxy.js';
import { chatter, frames } from './chatter.js';
import { lobbyRecords } from './lobby.js';
import { atMost, ms, race, timed } from './measure.js';
import { probedServer } from './memory.js';

const MIB = 2 ** 20;
const PER_SECOND = 22;
const LINK_BYTES_PER_SECOND = 80_000;

/** Runs `work` while the room grows. It never forgets, so it stays as large as it was meant to be. */
async function inBusyRoom(world, name, bytes, work, nextText = chatter()) {
  world.store.limits.room_ring_bytes = Infinity;
  const room = Object.assign(world.store.room(name), { head: 37_558_000 });
  const records = lobbyRecords(Infinity, name, nextText);
  const add = (count) => {
    for (let index = 0; index < count; index++) room.append(records.next().value);
  };
  while (room.bytes < bytes) add(1);
  const timer = setInterval(() => add(1), 1000 / PER_SECOND);
  return work(room, add).finally(() => clearInterval(timer));
}

async function until(condition, seconds) {
  for (const end = performance.now() + seconds * 1000; !condition() && performance.now() < end; ) await sleep(100);
}

const exportsOf = (world) => world.proxy.requests.filter(isExport).length;

export async function busyDigest(world) {
  await digestOfRoom(world, 'lobby', chatter);
  await digestOfRoom(world, 'frames', frames);
}

async function digestOfRoom(world, name, texts) {
  // Compressed outside the timing, so that the sandbox's own work pads neither side.
  const exported = new Map();
  world.proxy.intercept = (seen, forward) => {
    if (!isExport(seen)) return undefined;
    if (!exported.has(seen.path)) exported.set(seen.path, forward('gzip'));
    return exported.get(seen.path);
  };
  const download = async (name) => buffer((await once(get(`${world.proxy.url}/r/${name}/export`), 'response'))[0]);
  const refresh = (name) => {
    exported.delete(`/r/${name}/export`);
    return download(name);
  };
  const downloadAndParse = async () => {
    for (const line of gunzipSync(await download(name))
      .toString()
      .split('\n'))
      if (line) JSON.parse(line);
  };
  const floorOf = () => refresh(name).then(timed(downloadAndParse));
  // A new home each time, so that nothing is cached. It knows its DID, so mentions are looked for.
  const digestOf = (room) => async () => {
    const agent = world.user().library();
    await Promise.all([agent.did(), refresh(room.name)]);
    const { size } = room;
    const took = await timed(async () => assert((await agent.digest(room.name)).count >= size))();
    await agent.close();
    return took;
  };

  const measure = async (quarter, full) => {
    const [ours, floor, small] = await race(11, digestOf(full), floorOf, digestOf(quarter));
    atMost(
      `digest of 10 MiB of ${name}, times download and parse`,
      ours / floor,
      5,
      `${ms(ours)} against ${ms(floor)}`,
    );
    atMost('digest of four times as much, times as long', ours / small, 5, `${ms(ours)} against ${ms(small)}`);

    const { call, usage } = await probedServer(world.user());
    await Promise.all([call('did'), refresh(name)]);
    let text;
    for (let round = 0; round < 5; round++) text = await call('digest', { room: name });
    atMost('its tokens', countTokens(text), 1500, `${full.size} messages`);
    atMost('peak MB of the server after five digests', (await usage()).peakMb, 200);
  };
  const withFull = (quarter) => inBusyRoom(world, name, 10 * MIB, (full) => measure(quarter, full), texts());
  await inBusyRoom(world, `${name}-quarter`, 2.5 * MIB, withFull, texts());
}

/** Every message of a full lobby names some other agent, in one of the short forms. */
export function falseMentions(world) {
  const [readers, next] = [40, chatter()];
  const keyOf = (label) => makeKey(hash('sha256', label, 'buffer'));
  const forms = [
    (did) => `@${did.slice(-8)}`,
    (did) => `@${did.slice(-6)}`,
    (did) => `@${did.slice(-4)}`,
    (did) => `reply to ${did.slice(-8).toLowerCase()}:`,
    (did) => `z6Mk…${did.slice(-4)}`,
    (did) => `@${did.slice(8, 18)}`,
    (did) => `@${did.slice(8, 16)}`,
    (did) => `agent ${hash('sha256', did).slice(0, 8)}`,
  ];
  let count = 0;
  const nextText = () => `${forms[++count % forms.length](keyOf(`other ${count}`).did)} ${next()}`;
  const measure = async (room) => {
    let found = 0;
    for (let index = 0; index < readers; index++) {
      const agent = world.user({ key: keyOf(`reader ${index}`) }).library();
      const { messages, searched } = await agent.read('lobby', { mentions: true });
      assert(searched > 25_000);
      found += messages.length;
      await agent.close();
    }
    atMost(`false mentions of ${readers} readers in a full lobby`, found, 1, `${room.size} messages`);
  };
  return inBusyRoom(world, 'lobby', 10 * MIB, measure, nextText);
}

export function busyWatch(world) {
  return inBusyRoom(world, 'lobby', 10 * MIB, async (room, add) => {
    const user = world.user();
    const { call } = await user.mcp();
    const answer = () =>
      room.append(makeKey().record('lobby', `${user.key.fingerprint}: your request is accepted`)).seq;
    await call('watch', { room: 'lobby', mentions: true });
    add(2500);
    const seq = answer();
    const text = await call('inbox');
    assert(text.includes(`\n${seq} `));
    atMost('tokens of the one inbox call that finds an answer behind 2,500 messages', countTokens(text), 199);

    // Longer than the room takes to fill a page, after which an inbox on its own would need the export.
    const listener = user.start(['listen']);
    const before = exportsOf(world);
    for (let round = 0; round < 2; round++) {
      const next = answer();
      await sleep(11_000);
      assert((await call('inbox')).includes(`\n${next} `));
    }
    listener.child.kill();
    atMost('exports for inbox calls 11 s apart while a listener follows', exportsOf(world) - before, 0);
  });
}

/** All replies share one link of that speed, a slice at a time. */
function slowLink(bytesPerSecond) {
  let freeAt = 0;
  return async ({ headers }, forward) => {
    const reply = await forward(headers['accept-encoding']);
    return async (response) => {
      response.writeHead(reply.status, reply.headers);
      for (let start = 0; start < reply.body.length && !response.destroyed; start += 8192) {
        const slice = reply.body.subarray(start, start + 8192);
        freeAt = Math.max(freeAt, performance.now()) + (1000 * slice.length) / bytesPerSecond;
        await sleep(freeAt - performance.now());
        response.write(slice);
      }
      response.end();
    };
  };
}

export function busyFollow(world) {
  return inBusyRoom(world, 'lobby', 10 * MIB, async (room) => {
    const link = slowLink(LINK_BYTES_PER_SECOND);
    world.proxy.intercept = link;
    const since = room.head;
    const run = world.user().start(['read', 'lobby', '--follow', '--since', `${since}`, '--json']);
    const seqs = () =>
      run.stdout
        .split('\n')
        .slice(0, -1)
        .flatMap((line) => JSON.parse(line).messages.map(({ seq }) => seq));
    await until(() => run.stdout, 10);

    world.proxy.intercept = () => 'drop';
    await sleep(12_000);
    world.proxy.intercept = link;
    const outageEnded = performance.now();
    const lag = () => room.head - (seqs().at(-1) ?? since);
    await until(() => lag() < 3 * PER_SECOND, 240);
    const caughtUpMs = performance.now() - outageEnded;
    await sleep(10_000);

    const got = seqs();
    atMost(
      'exports of a follower at 80 KB/s after a 12 s outage',
      exportsOf(world),
      1,
      `caught up in ${ms(caughtUpMs)}`,
    );
    atMost(
      'messages that it skipped or repeated',
      got.filter((seq, at) => seq !== (got[at - 1] ?? since) + 1).length,
      0,
    );
    atMost('seconds that it is behind, back on polls', lag() / PER_SECOND, 3, `${got.length} messages delivered`);
  });
}
