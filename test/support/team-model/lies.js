// What one member does with a changed client, before its removal and after. It cannot sign for anyone else.

/** To some of those whom it knows, so that they come to hold different things. */
function postToSome(home, fields, changeReceipt = (receipt) => receipt) {
  const { core, world, state } = home;
  const readers = state.roster.members.filter(() => world.chance(0.7));
  const posting = core.postingOf(home.replica, fields, readers);
  home.post({ ...posting, line: { ...posting.line, receipt: changeReceipt(posting.line.receipt) } });
}

function forge(home, event, change = {}) {
  const { core, world, replica } = home;
  const [part] = core.splitContent({ text: world.hex(8), event });
  const honest = core.composeEntry(replica, { stream: core.streamOf(event), message: world.hex(12) }, part);
  const json = JSON.stringify({ ...JSON.parse(honest), ...change });
  postToSome(home, { entries: [core.parseEntry({ by: home.did, json, sig: '' })] });
}

const withRuns = (change) => (home) =>
  postToSome(home, {}, (receipt) => ({ ...receipt, runs: change(receipt.runs, home.world), doubt: false }));

/** By name, the weight and the lie. */
export const LIES = {
  'holds nothing': [1, withRuns(() => [])],
  'holds more': [
    1,
    withRuns((runs) =>
      runs.map(([by, stream, from, to, count, ...rest]) => [by, stream, from, to + 1, count + 1, ...rest]),
    ),
  ],
  'acts as the owner': [
    1,
    (home) => {
      const { core, world, state, person, replica } = home;
      const { did } = world.pick(world.people);
      const events = [
        { type: 'remove', term: state.roster.term, did },
        { type: 'close', term: state.roster.term },
        core.handoverTo(replica, home.did),
        core.admissionOf(replica, person, world.hex(8)),
      ];
      forge(home, world.pick(events));
    },
  ],
  'reopens a task': [
    1,
    (home) => {
      const task = home.world.pick(home.state.tasks.filter(({ done }) => done));
      if (task) forge(home, { type: home.world.pick(['add', 'claim', 'release']), id: task.id });
    },
  ],
  'uses a number twice': [1, (home) => forge(home, undefined, { n: 1 })],
  'passes entries to a few': [
    1,
    (home) => postToSome(home, { entries: home.replica.owed.slice(-3).map(({ id }) => home.shelf.open(id)) }),
  ],
  'replays a line of the owner': [
    2,
    ({ world, state }) => {
      const record = world.pick(world.everPosted.filter(({ line }) => line?.from === state.roster.owner));
      if (record) world.append(record);
    },
  ],
  floods: [
    1,
    ({ world }) => {
      for (let lines = 0; lines < 3; lines++) world.append({ keys: [], bytes: world.room.ring * 0.4 });
    },
  ],
};
