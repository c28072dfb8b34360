// `npm run stress [-- SEED]`: the full-size version of the exactly-once test.
import { stressPosting } from '../test/support/stress.js';

const result = await stressPosting({ posts: 1000, kills: 30, seed: Number(process.argv[2] ?? 1) });
console.log(result);
process.exitCode = result.duplicates + result.missing > 0 ? 1 : 0;
