// Ninety days of a team of five, and then some calm ones in which it must come to agree.
import { disagreement, remainingHomes } from './agreement.js';
import { invite, MEMBER_DEEDS, OWNER_DEEDS, remove } from './deeds.js';
import { Home, Killed } from './home.js';
import { LIES } from './lies.js';
import { MISHAPS } from './mishaps.js';
import { DAY, HOUR } from './room.js';
import { World } from './world.js';

const DAYS = 90;
const PATIENT_ROUNDS = 70;
const CALM_ROUNDS = 2 * PATIENT_ROUNDS;

export function found(world) {
  const { core, founder, people } = world;
  const { name, did, x25519 } = founder;
  const base = [{ name, did, x25519, tag: world.hex(8), since: 0 }];
  const owner = new Home(world, founder, core.newTeamState(did, { base }));
  world.homes.push(owner);
  owner.change((replica) => replica.refreshRoster());
  owner.admit();
  owner.visit();
  for (const person of people.slice(1)) {
    invite(owner, person);
    owner.visit();
    world.homes.at(-1).visit();
  }
}

function takeTurn(world, home) {
  const { person, state } = home;
  home.linesUntilKill = world.chance(0.08) ? 1 + world.below(3) : Infinity;
  world.tell(`${person.name} (${state.home}) looks`);
  try {
    home.visit();
    const lies = person.lies && world.chance(0.6);
    if (!lies && !(home.isMember && home.canWrite)) return;
    const [name, deed] = world.draw(
      lies ? LIES : { ...(home.isOwner ? OWNER_DEEDS : MEMBER_DEEDS), ...world.moreDeeds },
    );
    world.tell(`  ${name}`);
    if (lies) world.count('lies');
    deed(home);
  } catch (error) {
    if (!(error instanceof Killed)) throw error;
    world.tell('  killed');
    world.count('kills');
  } finally {
    home.linesUntilKill = Infinity;
  }
}

/** The last receipt of a home that is gone may show a roster entry that nobody holds. The owner's person does as `team list` says. */
function giveUpOnSilentHomes(home) {
  const { core, state, world } = home;
  for (const { did } of core.membersAhead(home.replica))
    if (did === home.did) {
      world.count("approvals to end a doubt from the owner's lost home");
      state.approved = core.causeOfDoubt(home.replica);
    } else if (world.homesOf(world.personOf(did)).every((each) => each.state.ended)) {
      world.count('removals to end a lasting doubt');
      remove(home, did);
    }
}

/** All are back with writing on, and look in turn, a few times a day. The owner removes the liar, who could keep them in doubt. */
function calmDown(world) {
  const liar = world.people.find(({ lies }) => lies);
  world.tell('calm');
  for (const home of world.homes) home.readOnlyUntil = 0;
  for (let round = 1; round <= CALM_ROUNDS; round++) {
    const homes = world.homes.filter(({ person }) => person !== liar);
    while (homes.length > 0) {
      const [home] = homes.splice(world.below(homes.length), 1);
      world.wait(1.5 * HOUR);
      home.visit();
      if (home.isOwner && world.core.memberOf(home.state.roster, liar.did)) remove(home, liar.did);
      if (home.isOwner && round === PATIENT_ROUNDS) giveUpOnSilentHomes(home);
    }
    if (round === 1 || disagreement(world)) continue;
    const limit = [3, 10, 30].find((rounds) => round <= rounds) ?? CALM_ROUNDS;
    return world.count(`agreed within ${limit} looks each`);
  }
  world.problem(...disagreement(world));
}

export function simulateHistory(core, seed, moreDeeds) {
  const world = Object.assign(new World(core, seed), { moreDeeds });
  found(world);
  for (const end = world.now + DAYS * DAY; world.now < end; ) {
    // Turns come in bursts.
    world.wait(world.chance(0.4) ? 10_000 + world.random() * HOUR : world.random() * 36 * HOUR);
    if (world.chance(0.14)) {
      const [name, befall] = world.draw(MISHAPS);
      if (befall(world) === false) continue;
      world.count(name);
      world.tell(name);
    }
    const home = world.pick(world.present());
    if (home) takeTurn(world, home);
  }
  calmDown(world);
  world.counts['homes that had to agree'] = remainingHomes(world).length;
  return world;
}

/** The sums of the counts, and a line for each problem. */
export function simulateHistories(core, firstSeed, histories, moreDeeds) {
  const [counts, problems] = [{}, []];
  for (let seed = firstSeed; seed < firstSeed + histories; seed++) {
    const world = simulateHistory(core, seed, moreDeeds);
    for (const [what, count] of Object.entries(world.counts)) counts[what] = (counts[what] ?? 0) + count;
    for (const [kind, details] of Object.entries(world.problems)) problems.push(`seed ${seed}, ${kind}: ${details}`);
  }
  return { counts, problems };
}
