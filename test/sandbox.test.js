// What the sandbox shows of the service's limits and mishaps. The wire format is in contract.test.js.
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { SERVICE_LIMITS, startSandbox } from '../dist/sandbox.js';
import { range, until } from './support/index.js';
import { DAY, HOUR, MINUTE } from './support/peers.js';

let sandbox;
let store;
beforeEach(async () => {
  // The clock stands still, so that no budget refills during a test.
  vi.setSystemTime(Date.now());
  sandbox = await startSandbox();
  store = sandbox.store;
});
afterEach(() => {
  vi.useRealTimers();
  return sandbox.close();
});

async function http(path, body) {
  const response = await fetch(sandbox.url + path, body && { method: 'POST', body: JSON.stringify(body) });
  return response.text();
}
const post = (room, text = 'x') => http(`/r/${room}`, { from: 'bot', text });
const view = async (room, query = '') => JSON.parse(await http(`/r/${room}?format=json&${query}`));
const textsIn = async (room) => (await view(room)).messages.map(({ seq, text }) => `${seq} ${text}`);
const writeNote = (path, value = 'v', condition = {}) => http(`/kv/${path}`, { value, ...condition });
const noteAt = async (path) => (await http(`/kv/${path}`)).split('\n')[2];
const pass = (ms) => vi.setSystemTime(Date.now() + ms);
const POSTED = /^# room /;

function plant(room, ...texts) {
  for (const text of texts) store.room(room).append({ from: 'bot', text });
}

describe('limits', () => {
  it('allows twenty new rooms a day, then one every 72 minutes', async () => {
    for (const index of range(1, 20)) expect(await post(`room-${index}`)).toMatch(POSTED);
    expect(await post('more')).toMatch(/^429 room-creation budget spent:.*\nretry after: 4320s/);
    expect(await post('room-1')).toMatch(POSTED);
    pass(73 * MINUTE);
    expect(await post('more')).toMatch(POSTED);
    expect(await post('yet-more')).toMatch(/^429 room-creation/);
  });

  it.each([
    ['read', 600, () => http('/r/a')],
    ['write', 300, () => post('a')],
  ])('refuses a %s after %i in a minute', async (kind, rate, request) => {
    for (const _ of range(1, rate)) expect(await request()).toMatch(POSTED);
    expect(await request()).toBe(
      `429 rate limited: the ${kind} budget for your IP (${rate}/min) is spent.\nretry after: 1s\n`,
    );
    pass(1000);
    expect(await request()).toMatch(POSTED);
  });

  it('takes other limits as an option, for that sandbox alone', async () => {
    const other = await startSandbox({ limits: { rate_read: 7 } });
    const { settings } = await (await fetch(`${other.url}/config`)).json();
    await other.close();
    expect([settings, store.limits.rate_read]).toEqual([{ ...SERVICE_LIMITS, rate_read: 7 }, 600]);
  });

  it("refuses only new rooms at the cap, and still charges the day's budget", async () => {
    Object.assign(store.limits, { max_rooms: 1, rate_rooms_per_day: 2 });
    await post('p-a');
    expect(await post('p-b')).toBe('400 room limit reached (1 is the cap, and this would be a new one).\n');
    expect(await post('p-a')).toMatch(POSTED);
    expect(await post('p-b')).toMatch(/^429 room-creation/);
  });

  it('refuses only new notes at either cap, until old ones expire', async () => {
    Object.assign(store.limits, { max_notes_per_ns: 1, max_notes_total: 2 });
    await writeNote('a/1');
    expect(await writeNote('a/2')).toBe('400 note limit reached (1 is the cap, and this would be a new one).\n');
    await writeNote('b/1');
    expect(await writeNote('c/1', 'v', { if: 'old' })).toBe(
      '400 note limit reached (2 across all namespaces, and this would be a new one).\n',
    );
    expect(await writeNote('a/1', 'again')).toMatch(/^ok /);
    pass(8 * DAY);
    expect(await writeNote('c/1')).toMatch(/^ok /);
  });
});

describe.each([
  ['the system clock', pass],
  ['its own clock', (ms) => store.advance(ms / 1000)],
])('expiry by %s', (_, wait) => {
  it.each([
    ['a', ['x'], 12 * HOUR],
    ['a', ['x', 'y'], 7 * DAY],
    ['e-a', ['x', 'y'], 15 * MINUTE],
  ])('empties the room %s holding %j after %i ms, though it is read', async (room, texts, life) => {
    plant(room, ...texts);
    wait(life - MINUTE);
    expect((await view(room)).count).toBe(texts.length);
    wait(2 * MINUTE);
    expect([(await view(room)).count, await http(`/r/${room}/export`)]).toEqual([0, '']);
  });

  it('continues the numbering of a deleted room, in a new generation', async () => {
    plant('a', 'x', 'y');
    wait(20 * DAY);
    await post('a');
    expect(await view('a')).toMatchObject({ first_seq: 3, last_seq: 3, generation: 2 });
  });

  it('deletes a note a week after its last write', async () => {
    for (const key of ['idle', 'renewed']) await writeNote(`n/${key}`);
    wait(6 * DAY);
    await writeNote('n/renewed');
    expect(await noteAt('n/idle')).toBe('v');
    wait(2 * DAY);
    expect(await http('/kv/n/idle')).toMatch(/^404 no note n\/idle /);
    expect(await http('/kv/n')).toBe('/kv/n/renewed\n');
  });

  it("keeps a room's owner for as long as the room", async () => {
    store.setNote('room-owners', 'd-a', 'owner');
    wait(6 * DAY);
    plant('d-a', 'x', 'y');
    wait(6 * DAY);
    expect(await noteAt('room-owners/d-a')).toBe('owner');
    wait(2 * DAY);
    expect(await http('/kv/room-owners/d-a')).toMatch(/^404 /);
  });
});

describe('the ring', () => {
  it.each([
    [10 * 2 ** 20, false],
    [17_895, true],
  ])('is cut to half in one step at %i bytes', async (ring, isStorageFull) => {
    store.isStorageFull = isStorageFull;
    const room = store.room('a');
    let largest = 0;
    while (room.size === room.head) {
      largest = room.bytes;
      plant('a', 'x'.repeat(100));
    }
    const kept = (await http('/r/a/export')).length;
    const isWithinALine = (bytes, limit) => bytes <= limit && bytes > limit - 200;
    expect([isWithinALine(largest, ring), isWithinALine(kept, ring / 2)]).toEqual([true, true]);
  });

  it('shrinks at the next post when storage is full, and no room is opened', async () => {
    plant('a', ...Array(3).fill('x'.repeat(9000)));
    store.isStorageFull = true;
    expect((await view('a')).count).toBe(3);
    await post('a', 'last');
    expect(await textsIn('a')).toEqual(['4 last']);
    expect(await post('b')).toMatch(/^400 room storage is full \(5120 MiB of a 5120 MiB budget/);
  });
});

describe('mishaps', () => {
  it('loses rooms, numbering, notes, budgets and counted copies in a reset', async () => {
    Object.assign(store.limits, { rate_rooms_per_day: 1, dupe_max_copies: 1 });
    await post('a', 'a text that is long enough');
    await writeNote('n/k');
    store.reset();
    expect(await view('a', 'since=9')).toMatchObject({ last_seq: 0, generation: 0 });
    expect(await http('/kv/n/k')).toMatch(/^404 /);
    await post('a', 'a text that is long enough');
    expect(await view('a')).toMatchObject({ last_seq: 1, generation: 1 });
  });

  it('wakes a poll that began before a reset', async () => {
    const poll = view('a', 'since=0&wait=10');
    await until(() => store.parkedPolls === 1);
    store.reset();
    await post('a');
    expect((await poll).count).toBe(1);
  });

  it('goes back to a snapshot, as often as asked', async () => {
    plant('a', 'one', 'two');
    await writeNote('n/k', 'old');
    const backup = store.snapshot();
    for (const text of ['first try', 'second try']) {
      for (const room of ['a', 'b']) await post(room, text);
      await writeNote('n/k', text);
      expect(await textsIn('a')).toEqual(['1 one', '2 two', `3 ${text}`]);
      store.restore(backup);
      expect([await textsIn('a'), await textsIn('b'), await noteAt('n/k')]).toEqual([['1 one', '2 two'], [], 'old']);
    }
    pass(8 * DAY);
    store.restore(backup);
    expect(await textsIn('a')).toEqual([]);
  });

  it('rolls one room back, and uses the numbers again', async () => {
    plant('a', 'one', 'two', 'three');
    store.room('a').rollBack(2);
    expect(await view('a', 'since=3')).toMatchObject({ last_seq: 1, generation: 1 });
    await post('a', 'other');
    expect(await textsIn('a')).toEqual(['1 one', '2 other']);
  });

  it('stores a post at once and answers late', async () => {
    store.delayMs = 1000;
    const start = performance.now();
    const answeredAt = post('a').then(() => performance.now());
    await until(() => store.room('a').size === 1);
    expect(performance.now() - start).toBeLessThan(990);
    expect((await answeredAt) - start).toBeGreaterThan(990);
  });
});
