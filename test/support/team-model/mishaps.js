// What befalls the service and the computers. By name, the weight and the mishap.
import { Home } from './home.js';
import { DAY, RINGS } from './room.js';

const honestHome = (world) => world.pick(world.homes.filter(({ person, isMember }) => isMember && !person.lies));

function replace(world, old, home) {
  world.homes = world.homes.map((each) => (each === old ? home : each));
  home.isCopy = old.isCopy = true;
}

export function fromNote(world, person) {
  const home = new Home(world, person, world.core.newTeamState(world.founder.did));
  home.startFromNote();
  return home;
}

const toAHome = (befall) => (world) => {
  const home = honestHome(world);
  return home !== undefined && befall(world, home);
};

/** One that returns false did not happen. */
export const MISHAPS = {
  absences: [5, toAHome((world, home) => (home.awayUntil = world.now + world.random() ** 2 * 40 * DAY))],
  holidays: [
    1,
    (world) => {
      for (const home of world.homes)
        home.awayUntil = Math.max(home.awayUntil, world.now + (7 + 3 * world.random()) * DAY);
    },
  ],
  resets: [
    1.5,
    (world) => {
      world.room.reset();
      for (const person of world.people) person.note = undefined;
    },
  ],
  rollbacks: [1.5, (world) => world.witness.rolledBack(world.room.rollBack(1 + world.below(12)))],
  'changes of ring': [0.5, (world) => (world.room.ring = world.pick(RINGS))],
  'read-only spells': [1.5, toAHome((world, home) => (home.readOnlyUntil = world.now + world.random() * 40 * DAY))],
  backups: [3, toAHome((_, home) => (home.person.backup = { of: home, copy: home.copy() }))],
  'restored backups': [
    2,
    (world) => {
      const backups = world.people.flatMap(({ backup }) => (world.homes.includes(backup?.of) ? backup : []));
      if (backups.length === 0) return false;
      const backup = world.pick(backups);
      const home = backup.copy.copy();
      // It is in the same place as the one that it replaces.
      home.state.home = backup.of.state.home;
      replace(world, backup.of, home);
      backup.of = home;
    },
  ],
  'restores from the key': [
    1,
    toAHome((world, home) => home.person.note !== undefined && replace(world, home, fromNote(world, home.person))),
  ],
  'second computers': [
    1,
    toAHome((world, home) => {
      if (world.homesOf(home.person).length > 1) return false;
      const second = home.person.note && world.chance(0.5) ? fromNote(world, home.person) : home.copy();
      home.isCopy = second.isCopy = true;
      world.homes.push(second);
    }),
  ],
};
