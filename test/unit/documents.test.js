import { expect, it } from 'vitest';
import { byKey, nextVersion, withVersion } from '../../src/channels/team/protocol/documents.ts';
import { forSeeds, shuffled } from './team-entries.js';

const idsOf = (versions) => Object.fromEntries([...byKey(versions)].map(([key, { id }]) => [key, id]));

it('comes to the same documents in any order, and keeps each edit that none has built on', () => {
  forSeeds(100, (random, pick) => {
    const [all, homes] = [[], [[], [], []]];
    for (let at = 0; at < 12; at++) {
      const home = pick([0, 1, 2]);
      if (random() < 0.7) homes[home] = all.reduce(withVersion, homes[home]);
      all.push({ ...nextVersion(homes[home], pick(['plan', 'log'])), id: `v${at}`, at: pick([1, 2, 3]) });
      homes[home] = withVersion(homes[home], all.at(-1));
    }
    const documents = idsOf(all.reduce(withVersion, []));
    expect(idsOf(shuffled(all, random).reduce(withVersion, []))).toEqual(documents);
    const tips = all.filter(({ id }) => !all.some(({ after }) => after.includes(id)));
    expect(Object.values(documents).sort()).toEqual(tips.map(({ id }) => id).sort());
  });
});

it('takes a version from long ago for no conflict', () => {
  const all = [];
  for (let at = 0; at < 100; at++) all.push({ ...nextVersion(all.slice(-1), 'plan'), id: `v${at}`, at });
  expect(idsOf([all[0], all[99]].reduce(withVersion, []))).toEqual({ plan: 'v99' });
});

it.each([
  ['a draft that a backup sent again counts from its first time', ['a', 1, 1], ['a', 9, 1], ['b', 5, 1]],
  ['two edits of one millisecond count in the order of their author', ['b', 1, 1], ['a', 1, 2], ['a', 1, 2]],
])('%s, in whichever order they come', (_, ...edits) => {
  const versions = edits.map(([id, at, n]) => ({ ...nextVersion([], 'plan'), id, at, n }));
  const [winner, loser] = new Set(edits.map(([id]) => id));
  for (const order of [versions, versions.toReversed()])
    expect(idsOf(order.reduce(withVersion, []))).toEqual({ plan: winner, 'plan-conflict': loser });
});

it('agrees on the conflicts when every member of a full team has crossed the others, and one edit builds on the winner', () => {
  const crossed = Array.from({ length: 32 }, (_, at) => ({ ...nextVersion([], 'plan'), id: `v${at}`, at }));
  const next = { ...nextVersion(crossed, 'plan'), id: 'next', at: 99 };
  const [late, early] = [
    [...crossed, next],
    [next, ...crossed],
  ].map((order) => idsOf(order.reduce(withVersion, [])));
  expect([late, Object.keys(late).length]).toEqual([early, 32]);
});
