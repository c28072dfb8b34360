import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { perform } from '../../src/core/call.ts';
import { Session } from '../../src/core/session.ts';
import { Settings } from '../../src/home/settings.ts';
import { fetchInto, storeEcho } from '../../src/mail/intake.ts';
import { createWorld } from '../support/world.js';
import { filing, numbersIn, outline, useScratchStore } from './scratch-store.js';
import { holdsAsync, range, recordAt } from './support.js';

const follow = useScratchStore();
const records = (from, to) => range(from, to).map((seq) => recordAt(seq));
const echo = ({ account, cursor }, all, intake = filing(account), at = cursor()) => storeEcho(account, at, all, intake);

describe('the records that come back with a post', () => {
  it('are each stored once, however they overlap and whichever process has an old cursor', async () => {
    const step = fc.record({ back: fc.integer({ min: -2, max: 4 }), length: fc.nat(8), isStale: fc.boolean() });
    await holdsAsync(fc.array(step), async (steps) => {
      const room = follow();
      let before = room.cursor();
      for (const { back, length, isStale } of steps) {
        const [now, used] = [room.cursor(), isStale ? before : room.cursor()];
        const from = Math.max(1, used.seq - back);
        const isStored = await echo(room, records(from, from + length), undefined, used);
        if (!isStale) expect(isStored).toBe(from <= Math.max(1, now.seq) && from + length >= now.seq);
        if (isStored) expect(room.cursor().seq).toBeGreaterThanOrEqual(from + length);
        before = now;
      }
      expect(numbersIn(room.unread())).toEqual(range(1, room.cursor().seq));
    });
  });

  it('are refused if the room has started over', async () => {
    const room = follow();
    await echo(room, records(1, 2));
    expect(await echo(room, [recordAt(2, 'of another life'), recordAt(3)])).toBe(false);
    expect([room.cursor().seq, numbersIn(room.stored())]).toEqual([2, [1, 2]]);
  });

  it('leave the cursor before a record that is left for later', async () => {
    const room = follow();
    const full = filing(room.account, (_, unread) => (unread < 3 ? {} : 'later'));
    expect(await echo(room, records(1, 5), full)).toBe(false);
    expect(room.cursor()).toMatchObject({ seq: 3, head: 5 });
    await echo(room, records(1, 5));
    expect(numbersIn(room.unread())).toEqual(range(1, 5));
  });

  it('are stored a thousand at a time, so that a failure undoes only its own batch', async () => {
    const room = follow();
    const failing = filing(room.account, ({ seq }) => {
      if (seq === 1500) throw new Error('interrupted');
      return 'muted';
    });
    await expect(echo(room, records(1, 2001), failing)).rejects.toThrow('interrupted');
    expect([room.cursor().seq, outline(room.unread())]).toEqual([1000, ['muted 1-1000']]);
    const muting = filing(room.account, () => 'muted');
    expect(await echo(room, records(1, 2001), muting)).toBe(true);
    expect([room.cursor().seq, outline(room.unread())]).toEqual([2001, ['muted 1-2001']]);
  });

  it('reach the channel in their batches, which tell it when the head is reached', async () => {
    const [room, seen] = [follow(), []];
    const begin = (_, __, batch) => ({ take: () => {}, finish: (isAtHead) => seen.push([batch.length, isAtHead]) });
    await echo(room, records(1, 1002), { begin });
    await echo(room, records(1002, 1002), { begin });
    expect(seen).toEqual([
      [1000, false],
      [2, true],
    ]);
  });

  it('leave a mark of the last one, also when they fill a batch exactly', async () => {
    const room = follow();
    await echo(
      room,
      records(1, 1000),
      filing(room.account, () => 'muted'),
    );
    expect(await echo(room, [recordAt(1000, 'of another life'), recordAt(1001)])).toBe(false);
  });

  it.each([{ seq: 3 }, { mark: 'other' }, { generation: 2 }])(
    'are dropped if another process has set %j',
    async (change) => {
      const room = follow();
      await echo(room, records(1, 2));
      const stale = room.cursor();
      room.account.cursors.update(stale, change);
      expect([await echo(room, records(2, 4), undefined, stale), numbersIn(room.stored())]).toEqual([false, [1, 2]]);
    },
  );

  it('note the time of a move, and leave it alone when nothing is new', async () => {
    const room = follow();
    const start = Date.now();
    await echo(room, records(1, 2));
    expect(room.cursor().movedAt).toBeGreaterThanOrEqual(start);
    room.account.cursors.update(room.cursor(), { movedAt: 1 });
    await echo(room, records(1, 2), { ...filing(room.account), onNoNews: () => false });
    expect(room.cursor().movedAt).toBe(1);
  });

  it('are refused if there are none', async () => {
    const room = follow();
    expect(await echo(room, [])).toBe(false);
    await echo(room, records(1, 2));
    expect([await echo(room, []), room.cursor().seq]).toEqual([false, 2]);
  });

  it('have their gaps filled from our own copies, and the rest named as lost', async () => {
    await holdsAsync(fc.subarray(range(2, 11)), fc.subarray(range(2, 11)), async (served, copies) => {
      const room = follow();
      const ownCopies = ({ from, to }) => records(from, to).filter(({ seq }) => copies.includes(seq));
      const all = [1, ...served, 12].map((seq) => recordAt(seq));
      await echo(room, all, { ...filing(room.account), ownCopies });
      const items = room.unread();
      expect(numbersIn(items)).toEqual(range(1, 12));
      expect(items.filter(({ first, last }) => first > last)).toEqual([]);
      expect(numbersIn(items.filter(({ kind }) => kind === 'lost'))).toEqual(
        range(2, 11).filter((seq) => !served.includes(seq) && !copies.includes(seq)),
      );
    });
  });
});

describe('fetching a room', () => {
  let [world, rooms] = [undefined, 0];
  beforeAll(async () => {
    world = await createWorld();
  });
  afterAll(() => world.close());

  function served(count) {
    const name = `room-${rooms++}`;
    const room = follow({ room: name });
    const session = new Session(() => new Settings({ TECHNOCORE_URL: world.proxy.url }));
    onTestFinished(() => session.close());
    world.fill(name, count);
    const fetch = (intake = filing(room.account)) =>
      perform(session, {}, (call) => fetchInto(call, room.account, room.cursor(), intake));
    return { ...room, name, fetch };
  }

  it('stores each seq of a backlog once, when two fetch it at the same time', async () => {
    const room = served(250);
    world.store.room(room.name).keepNewest(240);
    expect(await Promise.all([room.fetch(), room.fetch()])).toEqual([undefined, undefined]);
    expect([numbersIn(room.unread()), outline(room.unread())[0]]).toEqual([range(1, 250), 'gone 1-10']);
  });

  it('says what it could not fetch, and does not move past it', async () => {
    const room = served(250);
    world.proxy.intercept = ({ path }) => (path.endsWith('/export') ? { status: 200, body: '' } : undefined);
    onTestFinished(() => {
      world.proxy.intercept = undefined;
    });
    expect(await room.fetch()).toEqual({ from: 1, to: 50, code: 'BAD_REPLY' });
    expect([room.cursor().seq, room.stored()]).toEqual([0, []]);
  });

  it('stops at a record that is left for later, and takes none after it', async () => {
    const room = served(5);
    const intake = filing(room.account, ({ seq }) => (seq === 3 ? 'later' : {}));
    const requests = await world.proxy.during(async () => expect(await room.fetch(intake)).toBeUndefined());
    expect([requests.length, numbersIn(room.stored())]).toEqual([1, [1, 2]]);
  });

  it('names once the messages of a room that has lost them all', async () => {
    const room = served(3);
    world.store.room(room.name).keepNewest(0);
    await room.fetch();
    await room.fetch();
    expect([room.cursor().seq, outline(room.unread())]).toEqual([3, ['gone 1-3']]);
  });

  it('keeps the mark of a record that the room has forgotten', async () => {
    const room = served(3);
    await room.fetch();
    world.store.room(room.name).keepNewest(0);
    await room.fetch({ ...filing(room.account), onNoNews: () => false });
    expect(room.cursor()).toMatchObject({ seq: 3, mark: expect.any(String) });
  });

  it('marks a restart once, and stores the new life from its start', async () => {
    const room = served(2);
    await room.fetch();
    world.store.rooms.delete(room.name);
    world.fill(room.name, 2, ' of another life');
    await room.fetch();
    await room.fetch();
    expect(outline(room.unread())).toEqual(['record 1-1', 'record 2-2', 'restarted 1-0', 'record 1-1', 'record 2-2']);
  });
});
