// `npm run bench`, or `npm run bench -- verify search` for some parts. Exits 1 if a target is missed.

import { availableParallelism, cpus } from 'node:os';
import { createWorld } from '../test/support/world.js';
import { busyDigest, busyFollow, busyWatch, falseMentions } from './busy-room.js';
import { desk } from './desk.js';
import { guard } from './guard.js';
import { search, verify } from './large-rooms.js';
import { idle, listener, neighbours, ring } from './left-alone.js';
import { paging, soak } from './memory.js';
import { inbox, requests } from './round-trips.js';
import { secrets } from './secrets.js';
import { startup } from './startup.js';
import { history, migration } from './store.js';
import { catchUp, quiet, teams } from './teams.js';
import { timings } from './timings.js';
import { tokens } from './tokens.js';
import { work } from './work.js';

const PARTS = {
  startup,
  guard,
  tokens,
  requests,
  history,
  desk,
  migration,
  inbox,
  search,
  digest: busyDigest,
  mentions: falseMentions,
  watch: busyWatch,
  follow: busyFollow,
  verify,
  secrets,
  teams,
  work,
  'quiet-team': quiet,
  'catch-up': catchUp,
  ring,
  neighbours,
  idle,
  listener,
  paging,
  soak,
  timings,
};
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
if (!chosen.every((name) => name in PARTS)) throw new Error(`The parts are: ${Object.keys(PARTS).join(', ')}`);

console.log(`Node ${process.version}, ${process.platform}, ${availableParallelism()} cores of ${cpus()[0].model}`);
for (const name of chosen) {
  const world = await createWorld();
  await PARTS[name](world).finally(world.close);
}
