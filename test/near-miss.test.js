import fc from 'fast-check';
import { expect, it } from 'vitest';
import { nearest } from '../src/protocol/near-miss.ts';

const NAMES = ['to', 'room', 'rooms', 'confirm', 'if_matches', 'if_absent'];

it.each([
  ['ifMatches', 'if_matches'],
  ['IF-ABSENT', 'if_absent'],
  ['if_match', 'if_matches'],
  ['rom', 'room'],
  ['romo', 'room'],
  ['Rooms', 'rooms'],
  ['TO', 'to'],
  ['go', undefined],
  ['config', undefined],
  ['reason', undefined],
  ['', undefined],
])('takes "%s" for %s', (word, meant) => {
  expect(nearest(word, NAMES)).toBe(meant);
});

it('sees through any one slip, and not through three added letters', () => {
  const word = fc.stringMatching(/^[a-z]{3,20}$/);
  fc.assert(
    fc.property(word, fc.nat(), (name, position) => {
      const at = position % (name.length - 1);
      const [start, a, b, end] = [name.slice(0, at), name[at], name[at + 1], name.slice(at + 2)];
      for (const middle of [b, b + a, `0${b}`, `${a}0${b}`]) expect(nearest(start + middle + end, [name])).toBe(name);
      expect(nearest(`${name}000`, [name])).toBeUndefined();
    }),
    { seed: 1 },
  );
});
