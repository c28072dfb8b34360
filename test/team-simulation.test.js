import { expect, it } from 'vitest';
import { ROUNDS, simulateTeam } from './support/team-simulation.js';

it('five members end with one board and one transcript, through failures, kills, a removal and reaping', async () => {
  const { problems, counts, story } = await simulateTeam({ seed: 1 });
  expect(problems, story.join('\n')).toEqual([]);
  // A run in which nothing went wrong would prove little.
  const wanted = [...Object.keys(ROUNDS), 'kills', 'claims won', 'claims not won', 'reported as sent'];
  expect(Object.keys(counts)).toEqual(expect.arrayContaining(wanted));
  expect(counts['share of requests failed']).toBeGreaterThan(0.2);
}, 180_000);
