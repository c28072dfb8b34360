import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { abandoned } from '../../src/channels/conversation/invitations.ts';
import { DAY, NOW, range, useScratchHome } from './support.js';

useScratchHome();
beforeEach(() => void vi.useFakeTimers({ toFake: ['Date'], now: NOW }));
afterEach(() => void vi.useRealTimers());

const empty = (id, silent = 0) => ({ id, activeAt: NOW - silent, checkedAt: NOW });
const spoken = (id, silent = 0) => ({ ...empty(id, silent), spokeAt: NOW - silent });
const closed = (strangers, wasRead = () => true) => abandoned(strangers, wasRead).map(({ id }) => id);

it('closes an empty conversation after a week, if it has just been read', () => {
  const strangers = [empty(1, 7 * DAY), empty(2, 7 * DAY + 1), empty(3, 8 * DAY)];
  expect(closed(strangers, (id) => id !== 3)).toEqual([2]);
});

it('closes a silent conversation in which someone wrote only when there are over 500', () => {
  const strangers = (count) => [spoken(1, 30 * DAY), ...range(2, count).map((id) => spoken(id))];
  expect([closed(strangers(500)), closed(strangers(501)), closed(strangers(501), () => false)]).toEqual([[], [1], []]);
});

it('keeps the newest 500 of a flood of empty ones, and any in which someone has written', () => {
  expect(closed([spoken(0), empty(1, 8 * DAY), ...range(2, 503).map((id) => empty(id))])).toEqual([1, 2, 3]);
});

it('never closes one that has not been read yet, however many there are', () => {
  const unread = range(1, 600).map((id) => ({ id, activeAt: NOW - 8 * DAY }));
  expect(closed(unread, () => false)).toEqual([]);
});
