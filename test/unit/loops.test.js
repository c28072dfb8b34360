import { expect, it } from 'vitest';
import { afterRing, isLoop } from '../../src/mail/loops.ts';
import { useScratchHome } from './support.js';

useScratchHome();
const HOUR = 3_600_000;

/** How many rings there are before the stop, up to 100. */
function ringsUntilStopped({ heard = 1, answered = 1, gapMs = 1000, person = () => 'a' }) {
  let exchange;
  for (let ring = 0; ring < 100; ring++) {
    if (isLoop(exchange, person(ring))) return ring;
    exchange = afterRing(
      exchange,
      { rungAt: ring * gapMs, logPosition: 0, senders: [], person: person(ring) },
      heard,
      answered,
    );
  }
  return 100;
}

it.each([
  ['one answer to each message', {}, 11],
  ['the same, hours apart', { gapMs: 5 * HOUR }, 11],
  ['two messages each way', { heard: 2, answered: 2 }, 6],
  ['bursts', { heard: 50, answered: 30 }, 3],
  ['mail that is not answered', { answered: 0 }, 100],
  ['a question a day', { gapMs: 24 * HOUR }, 100],
  ['a person who looks in now and then', { person: (ring) => `${Math.floor(ring / 10)}` }, 100],
])('with %s, %j, it rings %i times', (_, pattern, rings) => expect(ringsUntilStopped(pattern)).toBe(rings));
