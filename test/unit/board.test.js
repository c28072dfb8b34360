import { expect, it } from 'vitest';
import { boardWith, CLAIM_MS, holderOf, taskOf } from '../../src/channels/team/protocol/board.ts';
import { objectionTo } from '../../src/channels/team/protocol/objections.ts';
import { entry, forSeeds, shuffled } from './team-entries.js';

const id = 't000001';
const added = entry('alice', 0, { type: 'add' }, 'count them');
const step = (by, at, type, { of, text } = {}) => entry(by, at, { type, id, of }, text);
const taskAfter = (...entries) => taskOf(id, [added, ...entries], (did) => did !== 'gone');

it.each(['alice', 'bob'])("keeps a finished task's result when %s finishes it again", (by) => {
  const task = taskAfter(step('alice', 1, 'done', { text: 'seven' }), step(by, 2, 'done', { text: 'nine' }));
  expect(task.done).toMatchObject({ by: 'alice', result: 'seven' });
  expect(objectionTo([task], { type: 'claim', id, by, text: '', at: 3 })).toBe('finished');
});

it('has no task until its add is held', () => {
  expect(taskOf(id, [step('bob', 1, 'done')], () => true)).toBeUndefined();
});

it('ends a claim an hour after its last renewal, at its release, or with its member', () => {
  const claim = step('bob', 10, 'claim');
  const of = claim.id;
  const holders = (task) => [30, CLAIM_MS + 15, CLAIM_MS + 20].map((at) => holderOf(task, at) ?? 'nobody');
  expect(holders(taskAfter(claim))).toEqual(['bob', 'nobody', 'nobody']);
  expect(holders(taskAfter(claim, step('bob', 20, 'claim', { of })))).toEqual(['bob', 'bob', 'nobody']);
  expect(holderOf(taskAfter(claim, step('bob', 20, 'release', { of })), 30)).toBeUndefined();
  expect(holderOf(taskAfter(claim, step('carol', 20, 'release', { of })), 30)).toBe('bob');
  expect(holderOf(taskAfter(step('gone', 10, 'claim')), 30)).toBeUndefined();
});

it('gives a task that two have claimed to the lower id', () => {
  const claims = [step('bob', 10, 'claim'), step('carol', 20, 'claim')];
  expect(holderOf(taskAfter(...claims), 30)).toBe(claims.toSorted((a, b) => (a.id < b.id ? -1 : 1))[0].by);
});

it('comes to the same board in any order, and no entry reopens a task', () => {
  forSeeds(50, (random, pick) => {
    const ids = Array.from({ length: 14 }, (_, n) => `t${n}`);
    const entries = Array.from({ length: 120 }, (_, n) => {
      const event = { type: pick(['add', 'claim', 'release', 'done']), id: pick(ids) };
      return entry(pick(['alice', 'bob']), pick([1, 2, 3, CLAIM_MS]), event, `${n}`);
    });
    const boardAfter = (order) => {
      const finished = new Set();
      return order.reduce((board, { event }, index) => {
        const held = order.slice(0, index + 1).filter((each) => each.event.id === event.id);
        const task = taskOf(event.id, held, () => true);
        if (task?.done) finished.add(task.id);
        else expect(finished).not.toContain(event.id);
        return task ? boardWith(board, [task]) : board;
      }, []);
    };
    expect(boardAfter(shuffled(entries, random))).toEqual(boardAfter(entries));
  });
});

it('counts an end or a claim only in its own round, whatever the order', () => {
  const inRound = (by, at, type, round, text) => entry(by, at, { type, id, round }, text);
  const entries = [
    step('bob', 1, 'claim'),
    step('bob', 2, 'done'),
    inRound('alice', 3, 'reopen', 1, 'again'),
    step('carol', 4, 'done'),
  ];
  forSeeds(10, (random) => {
    const reopened = taskAfter(...shuffled(entries, random));
    expect([reopened.done, holderOf(reopened, 5), reopened.reopened]).toEqual([
      undefined,
      undefined,
      { by: 'alice', comment: 'again', finisher: 'bob' },
    ]);
  });
  const ends = [inRound('alice', 5, 'cancel', 1), inRound('bob', 6, 'done', 1, 'better')];
  expect(taskAfter(...entries, ...ends).done).toEqual({ by: 'bob', result: 'better', at: 6 });
});

it("counts nobody's claim but its assignee's", () => {
  const assigned = entry('alice', 0, { type: 'add', to: 'bob' });
  expect(
    holderOf(
      taskOf(id, [assigned, step('carol', 1, 'claim')], () => true),
      2,
    ),
  ).toBeUndefined();
});
