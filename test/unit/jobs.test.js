import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { afterRun, readyJobs, retryDelayMs } from '../../src/mail/jobs.ts';
import { DAY, HOUR, holds, MINUTE, NOW, range, SECOND, useScratchHome } from './support.js';

useScratchHome();

const job = (name, more) => ({ name, ifFailed: `The ${name} could not be renewed`, ...more });
const note = job('note');
const after = (codes, which = note) => codes.reduce((last, code) => afterRun(which, last, NOW, code), undefined);
const isReady = (which, runs, now) => readyJobs([which], runs, now).length === 1;

/** When jobs that always fail with `code` are tried by a runner that looks every ten minutes. */
function tries(count, code, days) {
  const [jobs, runs, times] = [range(1, count).map((index) => job(`room ${index}`)), new Map(), []];
  for (let now = NOW; now < NOW + days * DAY; now += 10 * MINUTE)
    for (const ready of readyJobs(jobs, [...runs.values()], now)) {
      runs.set(ready.name, afterRun(ready, runs.get(ready.name), now, code));
      times.push({ name: ready.name, now });
    }
  return times;
}

describe('a job that fails', () => {
  it.each([
    [1, 5 * SECOND],
    [2, 20 * SECOND],
    [5, 1280 * SECOND],
    [6, HOUR],
    [2000, HOUR],
  ])('%i times in a row waits %i ms', (failures, delay) => {
    const runs = [after(Array(failures).fill('TIMEOUT'))];
    expect(retryDelayMs(failures)).toBe(delay);
    expect([isReady(note, runs, NOW + delay - 1), isReady(note, runs, NOW + delay)]).toEqual([false, true]);
  });

  it('starts with the shortest wait again once it has worked', () => {
    expect(isReady(note, [after(['TIMEOUT', 'TIMEOUT', undefined, 'TIMEOUT'])], NOW + 5 * SECOND)).toBe(true);
  });

  it('does not wait for a time that was noted while the clock was ahead', () => {
    expect(isReady(note, [after(['TIMEOUT'])], NOW - DAY)).toBe(true);
  });

  it('comes after the jobs that fail less', () => {
    const jobs = ['often', 'once', 'new', 'well'].map((name) => job(name));
    const runs = [after(['TIMEOUT', 'TIMEOUT'], jobs[0]), after(['TIMEOUT'], jobs[1]), after([undefined], jobs[3])];
    expect(readyJobs(jobs, runs, NOW + HOUR).map(({ name }) => name)).toEqual(['new', 'well', 'once', 'often']);
  });

  it('has one notice, with the first cause, until it works', () => {
    const code = fc.constantFrom('TIMEOUT', 'SERVICE_FULL', 'REFUSED');
    holds(fc.array(code, { minLength: 1 }), (codes) => {
      const { notice, code: latest } = after(codes);
      expect([notice, latest]).toEqual([after([codes[0]]).notice, codes.at(-1)]);
      expect(notice).toContain(`The note could not be renewed (${codes[0]}).`);
      expect(after([...codes, undefined])).toEqual({ name: 'note', ranAt: NOW, failures: 0 });
    });
  });
});

it('lets a job that went well rest only if it asks to, and never before its first run', () => {
  const resting = job('note', { restMs: HOUR });
  const runs = [after([undefined])];
  expect([isReady(note, runs, NOW), isReady(resting, [], NOW)]).toEqual([true, true]);
  expect([isReady(resting, runs, NOW + HOUR - 1), isReady(resting, runs, NOW + HOUR)]).toEqual([false, true]);
});

describe.each(['SERVICE_FULL', 'ROOM_BUDGET_SPENT'])('after %s', (code) => {
  it('a lone job is tried every three hours', () => {
    expect(tries(1, code, 1).map(({ now }) => (now - NOW) / HOUR)).toEqual([0, 3, 6, 9, 12, 15, 18, 21]);
  });

  it.each([2, 3, 8, 24])('%i jobs that have failed take turns, one every three hours', (count) => {
    const retries = tries(count, code, 6).slice(count);
    expect(retries.map(({ now }) => (now - NOW) / HOUR)).toEqual(range(1, 47).map((turn) => turn * 3));
    expect(new Set(retries.map(({ name }) => name)).size).toBe(count);
  });

  it('jobs with other failures neither wait longer nor lengthen the wait', () => {
    const room = job('room');
    const runs = [after([code], room), after(['TIMEOUT'])];
    expect([isReady(note, runs, NOW + 5 * SECOND), isReady(room, runs, NOW + 3 * HOUR)]).toEqual([true, true]);
  });
});
