import { expect, it } from 'vitest';
import { boardAfter, objectionTo } from '../../src/channels/team/board.ts';
import { NOW, useScratchHome } from './support.js';

useScratchHome();

it.each(['alice', 'bob'])("keeps a finished task's result when %s finishes it again", (by) => {
  const board = [
    { type: 'add', by: 'alice', text: 'count them' },
    { type: 'done', by: 'alice', text: 'seven' },
    { type: 'done', by, text: 'nine' },
  ]
    .map((event) => ({ ...event, id: 't1', at: NOW }))
    .reduce((tasks, event) => (objectionTo(tasks, event) ? tasks : boardAfter(tasks, event)), []);
  expect(board).toMatchObject([{ holder: 'alice', result: 'seven' }]);
});
