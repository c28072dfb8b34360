/** Users in one team named `ops`, which the first owns. `agent` is a library that stays open. */
export async function formTeam(world, names, options) {
  const members = names.map((name) => {
    const user = world.user(options);
    return { ...user, name, agent: user.library() };
  });
  const [owner, ...others] = members;
  const before = new Set(world.store.liveRooms());
  await owner.agent.createTeam('ops', owner.name);
  const room = world.store.liveRooms().find((live) => !before.has(live)).name;
  for (const { agent, name } of others) await agent.joinTeam((await owner.agent.inviteToTeam('ops')).code, name);
  // The owner admits them, each hears of that, and each hears that the others have.
  for (const { agent } of [...members, ...members]) await agent.inbox();
  return { members, room, records: () => world.store.room(room).view(0, Infinity).messages };
}

export const boardOf = async (agent) =>
  (await agent.task('ops', 'list')).tasks.map(({ text, state, holder, result }) =>
    [text.reveal(), state, holder, result?.reveal()].filter(Boolean).join(' '),
  );

/** Every page of the team's talk. */
export async function transcriptOf(agent) {
  const all = { messages: [], lost: [] };
  for (let page = { lastSeq: 0, more: 1 }; page.more > 0; ) {
    page = await agent.read('team:ops', { since: page.lastSeq, limit: 200 });
    all.messages.push(...page.messages);
    all.lost.push(...page.lost);
  }
  return all;
}

/** Skips the wait at the end of a removal. */
export async function removeMember(owner, name, moveClock) {
  const timer = setInterval(() => moveClock(3000), 50);
  return owner.removeFromTeam('ops', name).finally(() => clearInterval(timer));
}
