import { expect, it } from 'vitest';
import { Holdings } from '../../src/channels/team/protocol/runs.ts';
import { entry, forSeeds, shuffled } from './team-entries.js';

const numbered = (by, n, text) => ({ ...entry(by, n, undefined, text), n, stream: 'talk' });
const all = ['alice', 'bob'].flatMap((by) => Array.from({ length: 20 }, (_, n) => numbered(by, n + 1)));

it('says exactly what is held, in any order', () => {
  forSeeds(100, (random) => {
    const some = all.filter(() => random() < 0.7);
    const runs = new Holdings(shuffled(some, random)).runs();
    const whole = new Holdings(all);
    expect(new Set(whole.compare(runs, () => true).keys())).toEqual(new Set(some.map(({ id }) => id)));
    expect(runs.some((run) => whole.lacks(run))).toBe(false);
    expect(whole.runs().some((run) => new Holdings(some).lacks(run))).toBe(some.length < all.length);
  });
});

it('shows a number that was used twice', () => {
  const [ours, theirs] = ['one', 'other'].map((text) => new Holdings([numbered('bob', 1), numbered('bob', 2, text)]));
  expect(ours.lacks(theirs.runs()[0])).toBe(true);
  expect(ours.compare(theirs.runs(), () => true).size).toBe(0);
});

it('says how far a run has been read', () => {
  const holdings = new Holdings(all.slice(0, 3));
  const runs = holdings.runs(({ n }) => n === 2);
  expect([...holdings.compare(runs, () => true).values()]).toEqual(['read', 'held', 'held']);
});
