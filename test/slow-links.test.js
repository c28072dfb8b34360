import { readdirSync, statSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { saveCachedExport } from '../src/home/export-cache.ts';
import { isExport, lastSeqIn, onPosix, range, seqsIn, until, useWorld } from './support/index.js';
import { holdExports } from './support/slow-link.js';

const world = useWorld();
const exportCount = () => world.proxy.requests.filter(isExport).length;
const cacheFiles = ({ home }) => readdirSync(join(home, 'cache')).map((name) => join(home, 'cache', name));

/** Adds a page of messages at a time, each once a poll has asked for what came before. */
async function growWhilePolled(pages) {
  for (const _ of range(1, pages)) {
    const before = world.proxy.requests.length;
    world.fill('lobby', 150);
    await until(() => world.proxy.requests.length > before);
    await sleep(100);
  }
}

describe('a slow export', () => {
  it('may take many times the timeout while bytes keep coming', async () => {
    world.fill('lobby', 1000);
    world.proxy.script(isExport, async (_, forward) => {
      const { headers, body } = await forward();
      return async (response) => {
        response.writeHead(200, headers);
        const size = Math.ceil(body.length / 25);
        for (let start = 0; start < body.length; start += size) {
          response.write(body.subarray(start, start + size));
          await sleep(100);
        }
        response.end();
      };
    });
    const digest = await world.user().library({}, { timeoutMs: 1000 }).digest('lobby');
    expect([digest.count, exportCount()]).toEqual([1000, 1]);
  });

  it('times out on silence, and the part that did arrive is used', async () => {
    world.fill('lobby', 3000, ' '.repeat(200).concat('.'));
    holdExports(world.proxy);
    const page = await world.user().library({}, { timeoutMs: 500 }).read('lobby', { since: 0, limit: 5 });
    expect([page.messages.map(({ seq }) => seq), exportCount()]).toEqual([range(1, 5), 1]);
  });

  it('outlives its call, and a call long after it has ended still needs no second one', async () => {
    world.fill('lobby', 1000);
    const link = holdExports(world.proxy);
    const { call } = await world.user().mcp();
    const cancel = new AbortController();
    const first = call('digest', { room: 'lobby' }, { signal: cancel.signal }).catch(() => {});
    await until(() => link.started);
    cancel.abort();
    await first;
    await call('status');
    link.release();
    await until(() => link.finished);
    await growWhilePolled(2);
    expect(await call('digest', { room: 'lobby' })).toContain('1300 messages, seq 1-1300');
    expect(link.started).toBe(1);
  });

  it('is followed by polls meanwhile, so a follower loses nothing and returns to polling', async () => {
    world.fill('lobby', 400);
    const link = holdExports(world.proxy);
    const run = world.user().start(['read', 'lobby', '--follow', '--since', '0', '--limit', '200', '--json']);
    await until(() => link.started);
    await growWhilePolled(2);
    link.release();
    await until(() => run.stdout.includes('message 700"'));
    world.fill('lobby', 1);
    await until(() => run.stdout.includes('message 701"') && run.stdout.endsWith('\n'));
    const seqs = run.stdout
      .trim()
      .split('\n')
      .flatMap((line) => JSON.parse(line).messages.map(({ seq }) => seq));
    expect([seqs, link.started]).toEqual([range(1, 701), 1]);
  });
});

describe('the export cache', () => {
  it('lets commands and a server page through a room with one download', async () => {
    world.fill('lobby', 1000);
    const user = world.user();
    let since = 0;
    for (const _ of range(1, 3)) {
      const { stdout } = await user.cli(['read', 'lobby', '--since', `${since}`]);
      expect(seqsIn(stdout)).toEqual(range(since + 1, since + 50));
      since = lastSeqIn(stdout);
      world.fill('lobby', 250);
    }
    expect(seqsIn(await (await user.mcp()).call('read', { room: 'lobby', since }))).toEqual(range(151, 200));
    expect(exportCount()).toBe(1);
    if (onPosix) expect(statSync(cacheFiles(user)[0]).mode & 0o077).toBe(0);
  });

  const MISHAPS = {
    'cut short': (path) => truncateSync(path, 9000),
    overwritten: (path) => writeFileSync(path, 'something else'),
    'over half an hour old': (path) => utimesSync(path, 1, 1),
    'of a room that has started over': () => {
      world.store.rooms.delete('lobby');
      world.fill('lobby', 1100, ' again');
    },
  };
  it.each(Object.keys(MISHAPS))('is not used if it is %s', async (mishap) => {
    world.fill('lobby', 1000);
    const user = world.user();
    await user.json('read', 'lobby', '--since', '0');
    MISHAPS[mishap](cacheFiles(user)[0]);
    const { messages } = await user.json('read', 'lobby', '--since', '0', '--limit', '1');
    expect([messages[0].text, exportCount()]).toEqual([world.texts('lobby')[0], 2]);
  });

  it('stays within 48 MiB', () => {
    const user = world.user();
    const body = Buffer.alloc(10 * 2 ** 20, '\n');
    for (const room of range(1, 6)) saveCachedExport(user.home, `room-${room}`, { body, generation: 1 });
    expect(cacheFiles(user)).toHaveLength(4);
  });
});
