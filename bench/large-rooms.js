import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { get } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { isExport } from '../test/support/proxy.js';
import { fillLikeLobby, lobbyRecords } from './lobby.js';
import { atLeast, atMost, ms, PROBE, race, time, timed } from './measure.js';

function writeArchive(user, count) {
  const path = user.file(`${count}.jsonl`, '');
  let seq = 0;
  for (const record of lobbyRecords(count)) {
    const line = JSON.stringify({ seq: ++seq, ts: '2027-01-02T09:37:00.123456Z', ...record });
    appendFileSync(path, `${line.replace(/"nonce":"(\d+)"/, '"nonce":$1')}\n`);
  }
  return path;
}

export async function verify(world) {
  const user = world.user();
  const [small, large] = [30_000, 300_000].map((count) => writeArchive(user, count));
  const run = async (path, count, nodeArgs) => {
    const { stdout, stderr } = await user.cli(['verify', path, '--room', 'lobby'], { nodeArgs });
    assert.match(stdout, new RegExp(`^verified: ${count}\n`));
    return stderr;
  };
  const baseline = fileURLToPath(new URL('baselines/verify-with-node.js', import.meta.url));
  const [ours, node] = await race(
    5,
    timed(() => run(small, 30_000)),
    () => Number(execFileSync(process.execPath, [baseline, small])),
  );
  atLeast(
    'verify of 30,000 records, times as fast as node:crypto',
    node / ours,
    2.5,
    `${ms(ours)} against ${ms(node)}`,
  );

  let peak;
  const tenfold = await time(async () => (peak = Number(/peak (\S+)/.exec(await run(large, 300_000, PROBE))[1])));
  atMost('verify of ten times as many, times as long', tenfold / ours, 11, ms(tenfold));
  atMost('its peak memory in MB', peak, 300);
}

export async function search(world) {
  fillLikeLobby(world.store.room('lobby'));
  // Compressed once, so that the sandbox's own work pads neither side.
  let exported;
  world.proxy.intercept = (seen, forward) => {
    if (!isExport(seen)) return undefined;
    exported ??= forward('gzip');
    return exported;
  };
  const downloadAndParse = async () => {
    const [response] = await once(get(`${world.proxy.url}/r/lobby/export`), 'response');
    for (const line of gunzipSync(await buffer(response))
      .toString()
      .split('\n'))
      if (line) JSON.parse(line);
  };
  const user = world.user();
  for (const filter of [{ contains: 'no such TEXT' }, { from: '0123456789abcdef' }]) {
    const [ours, floor] = await race(
      11,
      timed(() => user.library().read('lobby', filter)),
      timed(downloadAndParse),
    );
    atMost(
      `search of 10 MiB by ${Object.keys(filter)}, times download and parse`,
      ours / floor,
      2,
      `${ms(ours)} against ${ms(floor)}`,
    );
  }

  const { call } = await user.mcp();
  await call('read', { room: 'lobby', since: 0 });
  const later = await world.proxy.during(async () => {
    for (let page = 1; page <= 20; page++) await call('read', { room: 'lobby', since: page * 50 });
  });
  assert(!later.some(isExport));
  atMost('requests for each later page', later.length / 20, 1);
}
