// `npm run stress [-- SEED]`: the full-size versions of the exactly-once test, the simulated month and the simulated team.
import { simulateMonth } from '../test/support/month.js';
import { stressPosting } from '../test/support/stress.js';
import { randomPlan, simulateTeam } from '../test/support/team-simulation.js';

const MONTHS = 8;
const TEAMS = 6;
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

for (let seed = firstSeed; seed < firstSeed + TEAMS; seed++) {
  const { problems, counts, story } = await simulateTeam({ seed, plan: randomPlan(seed, 40) });
  console.log(
    `team ${seed}: ${counts['reported as sent']} messages, ${counts.kills} kills, ${problems.length} problems`,
  );
  if (problems.length === 0) continue;
  console.log([...story, ...problems].join('\n'));
  process.exitCode = 1;
}
