import { describe, expect, it } from 'vitest';
import { contradicts, differ, positionOf, recreatedAfter } from '../../src/rooms/position.ts';
import { recordAt, useScratchHome } from './support.js';

useScratchHome();

const seen = { ...recordAt(5), nonce: '1' };
const position = positionOf(5, seen);

describe('a room has started over', () => {
  it.each([{ text: 'other' }, { from: 'other' }, { nonce: '2' }, { ts: '2026-06-02T00:00:00Z' }])(
    'if the record at the cursor now has %j',
    (change) => expect(contradicts(position, [recordAt(4), { ...seen, ...change }])).toBe(true),
  );

  it('not if that record is the same, or is gone', () => {
    for (const records of [[recordAt(4), seen, recordAt(6)], [recordAt(6)], []])
      expect(contradicts(position, records)).toBe(false);
  });

  it('not if the record at the cursor was never seen', () => {
    for (const record of [undefined, recordAt(4)]) expect(contradicts(positionOf(5, record), [seen])).toBe(false);
  });

  it('by the words alone, for a position that was saved without a time', () => {
    const old = { ...position, ts: undefined };
    expect([contradicts(old, [seen]), contradicts(old, [{ ...seen, text: 'other' }])]).toEqual([false, true]);
  });
});

it('keeps little of an endless time, and still knows its record', () => {
  const record = { ...seen, ts: '9'.repeat(10_000) };
  expect(JSON.stringify(positionOf(5, record)).length).toBeLessThan(100);
  expect(contradicts(positionOf(5, record), [record])).toBe(false);
});

it.each([
  [1, 2, true],
  [0, 1, true],
  [1, 1, false],
  [undefined, 1, false],
  [1, undefined, false],
])('tells generation %s from %s: %s', (one, other, isDifferent) => {
  expect(differ(one, other)).toBe(isDifferent);
});

it.each([
  [undefined, 2, undefined],
  [{ seq: 9, generation: 1 }, 1, undefined],
  [{ seq: 9, generation: 1 }, 2, 9],
  [{ seq: 0, generation: 0 }, 1, undefined],
  [{ seq: 12, generation: 2, recreatedAfter: 9 }, 2, 9],
  [{ seq: 12, generation: 2, recreatedAfter: 9 }, 3, 12],
])('from %j and generation %i, says that the last life ended at %s', (known, generation, seq) => {
  expect(recreatedAfter(known, generation)).toBe(seq);
});
