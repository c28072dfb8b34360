// `npm run stress [-- SEED]`: the full-size versions of the exactly-once test, the simulated month and the simulated team.
import { simulateMonth } from '../test/support/month.js';
import { stressPosting } from '../test/support/stress.js';
import { loadCore } from '../test/support/team-model/core.js';
import { simulateHistories } from '../test/support/team-model/history.js';

import { WORK_DEEDS } from '../test/support/team-model/work.js';

const MONTHS = 8;
const TEAMS = 1000;
const firstSeed = Number(process.argv[2] ?? 1);

const result = await stressPosting({ posts: 1000, kills: 30, seed: firstSeed });
console.log(result);
if (result.duplicates + result.missing > 0) process.exitCode = 1;

for (let seed = firstSeed; seed < firstSeed + MONTHS; seed++) {
  const { problems, counts, story } = await simulateMonth({ seed, eventsPerDay: 16 });
  console.log(`month ${seed}: ${counts['reported as sent']} messages, ${problems.length} problems`);
  if (problems.length === 0) continue;
  console.log([...story, ...problems].join('\n'));
  process.exitCode = 1;
}

for (const deeds of [undefined, WORK_DEEDS]) {
  const { counts, problems } = simulateHistories(await loadCore(), firstSeed, TEAMS, deeds);
  console.log(`${TEAMS} teams: ${problems.length} problems`, counts, problems.join('\n'));
  if (problems.length > 0) process.exitCode = 1;
}
