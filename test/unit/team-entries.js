// Entries for the tests of the team's pure functions.
import { hash } from 'node:crypto';
import { seededRandom } from '../support/keys.js';

export const entry = (by, at, event, text = '') => ({
  id: hash('sha256', JSON.stringify([by, at, event, text])).slice(0, 16),
  by,
  at,
  n: 1,
  event,
  text,
});

export const shuffled = (list, random) =>
  list
    .map((item) => [random(), item])
    .sort(([a], [b]) => a - b)
    .map(([, item]) => item);

export function forSeeds(count, check) {
  for (let seed = 1; seed <= count; seed++) {
    const random = seededRandom(seed);
    check(random, (list) => list[Math.floor(random() * list.length)]);
  }
}
