// The product's team protocol in a model of the service. `npm run stress` runs 1,000 histories.
import { setImmediate as breathe } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { loadCore } from './support/team-model/core.js';
import { simulateHistories, simulateHistory } from './support/team-model/history.js';
import { MISHAPS } from './support/team-model/mishaps.js';
import { RULES } from './support/team-model/rules.js';
import { WORK_DEEDS } from './support/team-model/work.js';

const HISTORIES = 40;

it('honest members agree, nothing leaks, nothing is shown twice and no task reopens', async () => {
  const { counts, problems } = simulateHistories(await loadCore(), 1, HISTORIES);
  expect(problems).toEqual([]);
  // A run in which nothing went wrong would prove little.
  const wanted = ['kills', 'lies', 'removals', 'handovers', 'claims', 'long messages', 'expiries', 'cuts', 'approvals'];
  expect(Object.keys(counts)).toEqual(expect.arrayContaining([...Object.keys(MISHAPS), ...wanted]));
});

it('they also agree on documents, on tasks that wait and are reviewed, and on their files', async () => {
  const { counts, problems } = simulateHistories(await loadCore(), 31, 10, WORK_DEEDS);
  expect(problems).toEqual([]);
  expect(Object.keys(counts)).toEqual(expect.arrayContaining(['documents', 'results with a file', 'reviews']));
});

it('a seed gives the same history each time', async () => {
  const core = await loadCore();
  expect(simulateHistory(core, 1).story).toEqual(simulateHistory(core, 1).story);
});

it.each(RULES)('finds $fails without the rule $name', async (rule) => {
  const broken = await loadCore(rule);
  // Any change to the protocol changes the histories, so the search goes on from the seed that last showed it.
  let { seed } = rule;
  while (seed < rule.seed + 600 && !simulateHistory(broken, seed).problems[rule.fails]) {
    seed++;
    await breathe();
  }
  expect(seed).toBeLessThan(rule.seed + 600);
  if (seed > HISTORIES) expect(simulateHistory(await loadCore(), seed).problems).toEqual({});
});
