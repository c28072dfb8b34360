// Ways in which a team could stay split or in doubt for good.
import { expect, it } from 'vitest';
import { loadCore } from '../support/team-model/core.js';
import { invite, remove } from '../support/team-model/deeds.js';
import { found, simulateHistory } from '../support/team-model/history.js';
import { Home } from '../support/team-model/home.js';
import { fromNote } from '../support/team-model/mishaps.js';
import { DAY, HOUR } from '../support/team-model/room.js';
import { WORK_DEEDS } from '../support/team-model/work.js';
import { World } from '../support/team-model/world.js';

const core = await loadCore();
const names = ({ state }) => state.roster.members.map(({ name }) => name).sort();

function team(size, seed = 2) {
  const world = new World(core, seed);
  world.people.length = size;
  found(world);
  const meet = (...homes) => {
    for (let round = 0; round < 6; round++) {
      world.wait(2 * HOUR);
      for (const home of homes) home.visit();
    }
  };
  meet(...world.homes);
  return { world, meet, homes: [...world.homes] };
}

it.each([false, true])(
  'a backup that knows no present member asks one who writes to it (knows the removal: %s)',
  (knows) => {
    const { world, meet, homes } = team(3);
    const [alice, bob, carol] = homes;
    const early = new World(core, 2);
    early.people.length = 2;
    found(early);
    const restored = Object.assign(early.homes[1], { world });
    alice.speak({ event: core.handoverTo(alice.replica, carol.did) });
    meet(alice, bob, carol);
    remove(carol, alice.did);
    meet(bob, carol);
    const changes = carol.shelf.about('roster').filter(({ event }) => knows && event.type !== 'admit');
    for (const entry of changes) restored.change((replica) => replica.keep(entry));
    world.room.reset();
    meet(carol, restored);
    expect(names(restored)).toEqual(['bob', 'carol']);
  },
);

it('a member who was let in again proves it to an owner whose backup knows only the removal', () => {
  const { world, meet, homes } = team(2);
  const [alice, bob] = homes;
  remove(alice, bob.did);
  meet(alice, bob);
  const restored = alice.copy();
  invite(alice, bob.person);
  meet(alice, bob);
  world.room.reset();
  meet(restored, bob);
  expect(names(restored)).toEqual(['alice', 'bob']);
});

it('an owner whose removal is lost everywhere keeps out the one whom its note left out', () => {
  const { world, meet, homes } = team(3);
  const [alice, bob, carol] = homes;
  remove(alice, carol.did);
  world.room.reset();
  const restored = fromNote(world, alice.person);
  meet(restored, bob, carol);
  expect([restored, bob].map((home) => [names(home), core.causeOfDoubt(home.replica)])).toEqual(
    Array(2).fill([['alice', 'bob'], undefined]),
  );
  expect(carol.state.ended).toBe('removed');
});

it.each([1, 3])('a team of %d goes on when all are restored from their notes and no admission is left', (size) => {
  const { world, meet, homes } = team(size);
  world.room.reset();
  const restored = homes.map(({ person }) => fromNote(world, person));
  meet(...restored);
  expect(restored.map((home) => [names(home), core.causeOfDoubt(home.replica)])).toEqual(
    homes.map((home) => [names(home), undefined]),
  );
});

it('keeps a member who gets a handover before the second admission that it lists', () => {
  const { world, meet, homes } = team(2);
  const [alice, bob] = homes;
  const backup = bob.copy();
  world.room.reset();
  const restored = [alice, bob].map(({ person }) => fromNote(world, person));
  meet(...restored);
  restored[0].speak({ event: core.handoverTo(restored[0].replica, bob.did) });
  const handover = restored[0].shelf.about('roster').find(({ event }) => event.type === 'handover');
  backup.change((replica) => replica.keep(handover));
  expect([names(backup), backup.state.ended]).toEqual([['alice', 'bob'], undefined]);
});

it.each([false, true])('a second computer that was off for weeks undoes nothing (handed over: %s)', (handsOver) => {
  for (let seed = 2; seed < 12; seed += 2) {
    const { world, meet, homes } = team(3, seed);
    const [alice, bob, carol] = homes;
    const laptop = fromNote(world, alice.person);
    if (handsOver) alice.speak({ event: core.handoverTo(alice.replica, bob.did) });
    meet(...homes);
    const owner = handsOver ? bob : alice;
    world.people.push(new World(core, 2).people[3]);
    invite(owner, world.people[3]);
    const all = [laptop, alice, bob, carol, world.homes.at(-1)];
    meet(...all.slice(1));
    world.wait(35 * DAY);
    meet(...all);
    expect(all.map((home) => [home.state.roster.owner, names(home).length, home.isMember])).toEqual(
      Array(5).fill([owner.did, 4, true]),
    );
  }
});

it('a restored owner waits for a silent member for 30 days of asking, however long it was off', () => {
  const { world, homes } = team(2);
  world.room.reset();
  const restored = fromNote(world, homes[0].person);
  const isInDoubtAfter = (...absences) => {
    for (const days of [...absences, 0]) {
      world.wait(days * DAY);
      restored.visit();
    }
    return core.needsApproval(restored.replica);
  };
  expect([isInDoubtAfter(0, 40), isInDoubtAfter(...Array(20).fill(1)), isInDoubtAfter(2, 2, 2)]).toEqual([
    true,
    true,
    false,
  ]);
});

it('a second computer that writes its older roster anew brings back nobody whom a census left out', () => {
  const { world, meet, homes } = team(3);
  const [alice, bob, carol] = homes;
  const laptop = fromNote(world, alice.person);
  remove(alice, carol.did);
  world.room.reset();
  const restored = fromNote(world, alice.person);
  meet(restored, bob);
  for (let week = 0; week < 8; week++) {
    world.wait(8 * DAY);
    laptop.visit();
  }
  meet(laptop, restored, bob);
  expect([laptop, restored, bob].map(names)).toEqual(Array(3).fill(['alice', 'bob']));
});

it('a restored member keeps its note as it is when an admission that has ended turns up', () => {
  const { world, meet, homes } = team(2);
  const [alice, bob] = homes;
  remove(alice, bob.did);
  meet(alice, bob);
  invite(alice, bob.person);
  meet(alice, bob);
  const restored = fromNote(world, bob.person);
  const summary = ({ members }) => members.map(({ tag, after }) => [tag, after]);
  for (const entry of core.inTimeOrder(alice.shelf.about('roster')).slice(0, 2))
    restored.change((replica) => replica.keep(entry));
  expect(summary(core.recoveryNoteOf(restored.replica))).toEqual(summary(bob.person.note));
});

it('passes on the work of a former member whose admission is lost', () => {
  const { world, meet, homes } = team(3);
  const [alice, bob, carol] = homes;
  carol.speak({ event: { type: 'add' }, text: 'a task' });
  const [task] = carol.shelf.about(carol.state.tasks[0].id);
  remove(alice, carol.did);
  meet(alice, bob);
  world.room.reset();
  const restored = [alice, bob].map(({ person }) => fromNote(world, person));
  restored[1].change((replica) => replica.keep(task));
  meet(...restored);
  expect(restored.map(({ state }) => state.tasks.length)).toEqual([1, 1]);
});

it('tells a restored member that a handover has left it out', () => {
  const { world, meet, homes } = team(2);
  const [alice, bob] = homes;
  const backup = alice.copy();
  world.people.push(new World(core, 2).people[2]);
  invite(alice, world.people[2]);
  meet(alice, world.homes.at(-1));
  world.room.reset();
  backup.speak({ event: core.handoverTo(backup.replica, bob.did) });
  meet(backup, bob, alice);
  world.room.reset();
  const restored = fromNote(world, world.people[2]);
  meet(restored, alice, bob);
  expect(restored.state.ended).toBe('removed');
});

it('one who joins again with no history outlasts its former membership, read line by line', () => {
  const { world, meet, homes } = team(2);
  const [alice, bob] = homes;
  remove(alice, bob.did);
  meet(alice, bob);
  world.homes = [alice, new Home(world, bob.person, core.newTeamState(alice.did))];
  world.room.reset();
  invite(alice, bob.person);
  alice.visit();
  const [, newBob] = world.homes;
  const { line } = core.postingOf(alice.replica);
  for (const entry of core.inTimeOrder(alice.shelf.about('roster'))) {
    const record = { seq: newBob.state.room.seq + 1, time: world.now, mark: '' };
    newBob.change((replica) => core.takeRecord(replica, record, { ...line, from: alice.did, entries: [entry] }));
  }
  expect([newBob.state.ended, newBob.isMember]).toEqual([undefined, true]);
});

it('keeps one who was let in again, when all that turns up of that is the removal', () => {
  const { world, meet, homes } = team(3);
  const [alice, bob, carol] = homes;
  remove(alice, carol.did);
  meet(...homes);
  const backup = bob.copy();
  invite(alice, carol.person);
  meet(...homes);
  world.room.reset();
  const left = [fromNote(world, alice.person), fromNote(world, carol.person), backup];
  meet(...left);
  expect(left.map((home) => [names(home).length, core.causeOfDoubt(home.replica)])).toEqual(
    Array(3).fill([3, undefined]),
  );
});

it('keeps out whom a handover left out, also once that has lost to another', () => {
  for (let seed = 2; seed < 18; seed += 2) {
    const { world, meet, homes } = team(3, seed);
    const [alice, bob, carol] = homes;
    const backup = alice.copy();
    world.people.push(new World(core, 2).people[3]);
    invite(alice, world.people[3]);
    const dave = world.homes.at(-1);
    meet(alice, bob, dave);
    alice.speak({ event: core.handoverTo(alice.replica, bob.did) });
    meet(alice, bob);
    world.room.reset();
    backup.speak({ event: core.handoverTo(backup.replica, carol.did) });
    meet(backup, carol, dave);
    meet(backup, bob, carol, dave);
    expect([dave.state.ended, names(bob), names(carol)]).toEqual([
      'removed',
      ...Array(2).fill(['alice', 'bob', 'carol']),
    ]);
  }
});

it.each([false, true])('a second handover, from a backup, splits nothing (to one who is back: %s)', (isBack) => {
  const owners = new Set();
  // Which of the two wins depends on their ids.
  for (let seed = 2; seed < 26; seed += 2) {
    const { world, meet, homes } = team(3, seed);
    const [alice, bob, carol] = homes;
    if (isBack) remove(alice, bob.did);
    meet(alice, bob, carol);
    const backup = alice.copy();
    world.people.push(new World(core, 2).people[3]);
    invite(alice, world.people[isBack ? 1 : 3]);
    const heir = isBack ? bob : world.homes.at(-1);
    meet(alice, heir);
    alice.speak({ event: core.handoverTo(alice.replica, heir.did) });
    meet(alice, heir);
    world.room.reset();
    backup.speak({ event: core.handoverTo(backup.replica, carol.did) });
    meet(backup, carol);
    meet(backup, carol, heir);
    const { owner } = carol.state.roster;
    owners.add(owner);
    expect([backup, heir].map(({ state }) => state.roster.owner)).toEqual([owner, owner]);
    expect(heir.state.ended).toBe(owner === heir.did ? undefined : 'removed');
  }
  expect(owners.size).toBe(2);
});

it.each(['owner', 'member'])("the %s's lost home keeps nobody in doubt for good", (role) => {
  const { world, meet, homes } = team(3);
  const [alice, bob, carol] = homes;
  const [newAlice, newBob] = [alice.copy(), bob.copy()];
  remove(alice, carol.did);
  world.room.reset();
  // All that is left of the removal is a receipt that shows it.
  const [lost, restored] = role === 'owner' ? [alice, newAlice] : [bob, newBob];
  const runs = alice.replica.holdings.runs();
  const receipt = { runs, seq: 1, time: world.now, mark: '', broke: false, doubt: false };
  restored.change((replica) => Object.assign(replica.peer(lost.did), { receipt, heardAt: world.now }));
  const inDoubt = (days) => {
    world.wait(days * DAY);
    meet(newAlice, newBob, carol);
    return [newAlice, newBob].map(({ replica }) => core.needsApproval(replica));
  };
  expect(inDoubt(28)).toEqual([role === 'owner', true]);
  expect(inDoubt(5)).toEqual([role === 'owner', role === 'owner']);
  newAlice.state.approved = core.causeOfDoubt(newAlice.replica);
  expect(inDoubt(3)).toEqual([false, false]);
});

it('tells a member who has missed a handover that the new owner has removed it', () => {
  const { world, meet, homes } = team(3);
  const [alice, bob, carol] = homes;
  alice.speak({ event: core.handoverTo(alice.replica, bob.did) });
  meet(alice, bob);
  remove(bob, carol.did);
  meet(alice, bob);
  world.room.reset();
  meet(bob, carol);
  expect(carol.state.ended).toBe('removed');
});

it.each([true, false])('notices a restart behind a cut right at its cursor (can open the next line: %s)', (opens) => {
  const { world, homes } = team(3);
  const [alice, bob] = homes;
  bob.visit();
  world.room.reset();
  while (world.room.head < bob.cursor.seq) world.append({ keys: [], bytes: 1, misleads: [] });
  alice.sync();
  alice.speak({ text: 'hello' });
  world.room.records = world.room.records.slice(-1).map((record) => (opens ? record : { ...record, keys: [] }));
  bob.sync();
  expect(core.needsApproval(bob.replica)).toBe(true);
});

it('comes to agree where a number that was used twice hides the newer version of a document', () => {
  expect(simulateHistory(core, 417, WORK_DEEDS).problems).toEqual({});
});

it.each([
  ['a note that was written before the roster had come', 376],
  ['a code from an owner whose handover then lost', 294, WORK_DEEDS],
  ['a void handover that comes before the leave that voids it', 1091, WORK_DEEDS],
  ["a restored member whose admission comes before the owner's", 2107],
  ['a file that is owed again after the room has started over', 1251, WORK_DEEDS],
])('heals after %s', (_, seed, deeds) => {
  expect(simulateHistory(core, seed, deeds).problems).toEqual({});
});

it('a restored owner gets the roster from one whom only its note admits, and who still asks to join', () => {
  const { world, meet, homes } = team(3);
  const [alice, , carol] = homes;
  remove(alice, carol.did);
  meet(carol);
  invite(alice, carol.person);
  alice.visit();
  world.room.reset();
  const restored = fromNote(world, alice.person);
  meet(restored, carol);
  expect([
    carol.isMember,
    names(carol),
    core.lacksRoster(restored.replica, restored.state.peers[carol.did].receipt.runs),
  ]).toEqual([true, ['alice', 'bob', 'carol'], []]);
});

it('lets no removed founder reopen a team that its heir has closed', () => {
  const { world, meet, homes } = team(3);
  const [alice, bob, carol] = homes;
  alice.speak({ event: core.handoverTo(alice.replica, bob.did) });
  meet(bob, carol);
  remove(bob, alice.did);
  bob.speak({ event: { type: 'close', term: 1 } });
  carol.sync();
  const [part] = core.splitContent({ text: '', event: { type: 'handover', term: 0, did: carol.did, keeps: [] } });
  const entry = alice.sign(alice.replica, { stream: 'roster', message: world.hex(12) }, part);
  const isTaken = core.takeEntries(carol.replica, { from: alice.did, to: [], entries: [entry] });
  expect([carol.state.ended, isTaken]).toEqual(['removed', false]);
});

it('takes only from the owner an entry by someone whose admission is lost', () => {
  const { world, homes } = team(3);
  const [alice, bob, carol] = homes;
  const [part] = core.splitContent({ text: 'a task', event: { type: 'add' } });
  const json = core.composeEntry(alice.replica, { stream: 'board', message: world.hex(12) }, part);
  const entry = core.parseEntry({ by: new World(core, 2).people[3].did, json, sig: '' });
  const isTaken = ({ did }) => core.takeEntries(bob.replica, { from: did, to: [], entries: [entry] });
  expect([carol, alice].map(isTaken)).toEqual([false, true]);
});

it('lets in again a backup from before its admission, weeks after its code has expired', () => {
  const { world, meet, homes } = team(2);
  const [alice, bob] = homes;
  invite(alice, new World(core, 2).people[2]);
  const carol = world.homes.at(-1);
  const backup = carol.copy();
  for (let week = 0; week < 4; week++) {
    meet(alice, bob, carol);
    world.wait(5 * DAY);
  }
  world.room.reset();
  // Its receipt for that break is lost too.
  backup.visit();
  world.wait(8 * DAY);
  meet(alice, backup);
  expect(backup.isMember).toBe(true);
});
