import { expect, it } from 'vitest';
import { meantAs } from '../../src/core/lookalike.ts';
import { useScratchHome } from './support.js';

useScratchHome();

const [alpha, alphas, ops] = ['alpha', 'alphas', 'team-ops'].map((name) => ({ kind: 'team', name }));
const bob = { kind: 'dm', name: 'did:key:bob' };
const KNOWN = [
  ['alpha', alpha],
  ['alphas', alphas],
  ['ops', bob],
  ['team-ops', ops],
  ['bob', bob],
];

it.each([
  ['alpha', alpha],
  ['team-alpha', alpha],
  ['alpha_team', alpha],
  ['team-alhpa', alpha],
  ['team-alphas', alphas],
  ['team-ops', ops],
  ['bob', bob],
  ['dm-bob', bob],
  ['dm--bob', bob],
  ['to_bob', bob],
  ['teamalpha', alpha],
  ['dmbob', bob],
  ['private-bobb', bob],
])('takes the room %s for a slip of a private address', (room, address) => {
  expect(meantAs(room, KNOWN)).toBe(address);
  expect(meantAs(room, [])).toBeUndefined();
});

it.each(['lobby', 'alpho', 'bobs', 'team-gamma', 'steam-alpha', 'alpha-news', 'team'])('leaves %s public', (room) => {
  expect(meantAs(room, KNOWN)).toBeUndefined();
});
