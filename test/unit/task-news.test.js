import { expect, it } from 'vitest';
import { isProgress } from '../../src/channels/team/protocol/task-news.ts';

const [open, claimed] = [{}, { claim: {} }];

it.each([
  ['add', 'board', Array(4).fill(open), true],
  ['add', 'board', Array(5).fill(open), false],
  ['add', 'board', Array(5).fill(claimed), true],
  ['claim', 'claim', [open], true],
  ['claim', 'claim', [claimed], false],
  ['release', 'claim', [claimed], false],
  ['done', 'board', [claimed], true],
])('whether %s on the %s stream ends a loop, with the tasks %j: %s', (type, stream, tasks, expected) => {
  expect(isProgress(tasks, { event: { type }, stream }, tasks[0])).toBe(expected);
});
