import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { chooseForPolls, isDue, nextToCheck, nextToRead, paceAmong, paceOf } from '../../src/mail/schedule.ts';
import { DAY, HOUR, holds, MINUTE, NOW, range, SECOND, useScratchHome } from './support.js';

useScratchHome();

const TIERS = ['mailbox', 'team', 'contact', 'answered', 'watch', 'stranger', 'invitation'];
const room = (tier, silent = DAY, unchecked = HOUR, more = {}) => ({
  tier,
  activeAt: NOW - silent,
  checkedAt: NOW - unchecked,
  seq: 5,
  ...more,
});
const many = (count, ...args) => range(1, count).map(() => room(...args));
const span = fc.constantFrom(0, SECOND, MINUTE, 20 * MINUTE, HOUR, 2 * DAY);
const anyRooms = fc
  .array(fc.tuple(fc.constantFrom(...TIERS), span, span), { maxLength: 50, size: 'max' })
  .map((all) => all.map((args) => room(...args)));
const check = (rooms, progress = {}, now = NOW) =>
  nextToCheck(rooms, { wasVisited: () => false, isNew: () => false, strangers: 8, invitations: 8, ...progress }, now);
const readBy = ({ essential, optional }) => [...essential, ...optional];
const tiersOf = (rooms) => rooms.map(({ tier }) => tier);
const isOfStranger = ({ tier }) => tier === 'stranger' || tier === 'invitation';

describe('a room is due', () => {
  it.each([
    [10 * MINUTE, MINUTE],
    [HOUR, 6 * MINUTE],
    [30 * DAY, 30 * MINUTE],
  ])('after %i ms of silence, once it has gone unread for %i ms', (silent, delay) => {
    expect([delay - 1, delay].map((unread) => isDue(room('contact', silent, unread), NOW))).toEqual([false, true]);
  });

  it('if it was never read, or was read while the clock was a day ahead', () => {
    expect(isDue({ tier: 'contact', activeAt: NOW, seq: 0 }, NOW, 3000)).toBe(true);
    expect(isDue(room('contact', DAY, -DAY), NOW)).toBe(true);
  });
});

describe('a check', () => {
  it('reads every mailbox and team whatever the budget, and no room twice', () => {
    holds(anyRooms, fc.nat(50), (rooms, count) => {
      const visited = rooms.slice(0, count);
      const plan = check(rooms, { wasVisited: (each) => visited.includes(each) });
      const all = [...visited, ...readBy(plan)];
      expect(new Set(all).size).toBe(all.length);
      const ours = rooms.slice(count).filter(({ tier }) => tier === 'mailbox' || tier === 'team');
      expect(ours.filter((each) => !plan.essential.includes(each))).toEqual([]);
    });
  });

  it("never spends the budget on a stranger before anyone else's room", () => {
    holds(anyRooms, (rooms) => {
      const { essential, optional } = check(rooms, { isNew: () => true });
      expect(essential.filter(isOfStranger)).toEqual([]);
      expect(optional.map(isOfStranger)).toEqual(optional.map(isOfStranger).sort());
    });
  });

  it('reads all of twelve conversations, and of thirteen only those that are due', () => {
    const others = [room('mailbox'), room('team'), room('watch', DAY, 0)];
    const justRead = (count) => [...many(count - 2, 'stranger', DAY, 0), ...many(2, 'contact', DAY, 0)];
    expect(readBy(check([...others, ...justRead(12)]))).toHaveLength(15);
    expect(readBy(check([...others, ...justRead(13)]))).toEqual(others);
  });

  it('always reads the two liveliest conversations, until they have been silent for a day', () => {
    const [third, first, second] = [room('contact', 3 * HOUR), room('answered', HOUR), room('contact', 2 * HOUR)];
    expect(check([third, room('stranger', 0), first, second]).essential).toEqual([first, second]);
    expect(check([room('contact', DAY), room('contact', DAY - 1)]).essential).toEqual([room('contact', DAY - 1)]);
  });

  it('reads at once a conversation that a contact has just opened', () => {
    const opened = room('contact', 2 * DAY, 0);
    expect(check([...many(20, 'contact'), opened], { isNew: (each) => each === opened }).essential).toEqual([opened]);
  });

  it('goes on with a room that is known to hold more, though it is not due', () => {
    const behind = room('contact', DAY, 0, { head: 6 });
    expect(readBy(check([...many(20, 'contact', DAY, 0, { head: 5 }), behind]))).toEqual([behind]);
  });

  it.each([
    [8, 3, 8, 3],
    [0, 1, 0, 1],
    [-1, -2, 0, 0],
  ])(
    'with room for %i strangers and %i invitations, takes %i and %i of a flood',
    (strangers, invitations, ...taken) => {
      const flood = [...many(40, 'invitation'), ...many(40, 'stranger')];
      expect(tiersOf(check(flood, { strangers, invitations }).optional)).toEqual([
        ...Array(taken[0]).fill('stranger'),
        ...Array(taken[1]).fill('invitation'),
      ]);
    },
  );

  it('gives every room its turn, even when all are due again at each check', () => {
    holds(anyRooms, fc.integer({ min: 1, max: 8 }), (given, allowed) => {
      const rooms = structuredClone(given);
      for (const turn of range(1, Math.ceil(rooms.length / allowed) + 1)) {
        const now = NOW + turn * HOUR;
        for (const each of readBy(check(rooms, { strangers: allowed, invitations: allowed }, now)))
          each.checkedAt = now;
      }
      expect(rooms.filter(({ checkedAt }) => checkedAt <= NOW)).toEqual([]);
    });
  });
});

describe('the long polls', () => {
  it('are no more than the slots, each for another room, and more slots take none away', () => {
    holds(anyRooms, fc.nat(6), (rooms, slots) => {
      const chosen = chooseForPolls(rooms, slots, NOW);
      expect(chosen.length).toBeLessThanOrEqual(slots);
      expect(new Set(chosen).size).toBe(chosen.length);
      expect(chooseForPolls(rooms, slots + 1, NOW).slice(0, slots)).toEqual(chosen);
    });
  });

  it('go to lively people we know, the mailbox, teams and lively strangers before anything quiet', () => {
    const ranked = [
      room('team', 5 * MINUTE),
      room('answered', MINUTE),
      room('contact', 10 * MINUTE - 1),
      room('mailbox'),
      room('team'),
      room('stranger', 0),
      room('invitation', 0),
      room('contact', 10 * MINUTE),
      room('watch', 0),
      room('watch'),
      room('stranger'),
    ];
    expect(chooseForPolls(ranked.toReversed(), 20, NOW)).toEqual(ranked);
  });

  it('go to only the first mailbox and the newest lively invitation', () => {
    const mailboxes = [room('mailbox'), room('mailbox', 0)];
    const invitations = [3 * MINUTE, 2 * MINUTE, MINUTE, DAY].map((silent) => room('invitation', silent));
    expect(chooseForPolls([...mailboxes, ...invitations], 20, NOW)).toEqual([mailboxes[0], invitations[2]]);
  });

  it('cannot be taken from a lively contact or the mailbox by a flood of strangers', () => {
    const rooms = [...many(30, 'stranger', 0), ...many(30, 'invitation', 0), room('mailbox'), room('contact', MINUTE)];
    expect(tiersOf(chooseForPolls(rooms, 2, NOW))).toEqual(['contact', 'mailbox']);
  });
});

describe('during a wait', () => {
  it.each([
    ['mailbox', 2 * SECOND, 5 * SECOND],
    ['team', 2 * SECOND, 15 * SECOND],
    ['watch', 2 * SECOND, 15 * SECOND],
    ['contact', 6 * SECOND, 30 * MINUTE],
    ['stranger', 6 * SECOND, 30 * MINUTE],
  ])('a room of tier %s is read every %i ms at most, and every %i ms at least', (tier, soonest, latest) => {
    const isRead = (silent, unread) => nextToRead([room(tier, silent, unread)], NOW) !== undefined;
    expect([isRead(0, soonest - 1), isRead(0, soonest)]).toEqual([false, true]);
    expect([isRead(30 * DAY, latest - 1), isRead(30 * DAY, latest)]).toEqual([false, true]);
    expect(paceOf(room(tier)).afterNews).toBeLessThanOrEqual(soonest);
  });

  it("a quiet contact's room is read every minute while there are few conversations", () => {
    const isRead = (tier, count) => {
      const rooms = Array(count).fill(room(tier, DAY, MINUTE));
      return nextToRead(rooms, NOW, paceAmong(rooms)) !== undefined;
    };
    expect([isRead('contact', 12), isRead('contact', 13), isRead('stranger', 1)]).toEqual([true, false, false]);
  });

  it('a room that was last read while the clock was ahead does not wait behind the others', () => {
    const ahead = room('stranger', DAY, -30 * DAY);
    expect(nextToRead([room('stranger', DAY, HOUR), ahead], NOW)).toBe(ahead);
  });

  it('each room that is due is read once: mailboxes first, strangers last', () => {
    holds(anyRooms, (given) => {
      const rooms = given.map((each) => ({ ...each, checkedAt: each.checkedAt - HOUR }));
      const ranks = rooms.map(() => {
        const next = nextToRead(rooms, NOW);
        next.checkedAt = NOW;
        return next.tier === 'mailbox' ? 0 : isOfStranger(next) ? 2 : 1;
      });
      expect([ranks, nextToRead(rooms, NOW)]).toEqual([ranks.toSorted(), undefined]);
    });
  });
});
