import { HOUR, MINUTE, messagesOf, moveClock } from './peers.js';
import { isPost } from './proxy.js';
import { removeMember } from './teams.js';

/** Each checks its inbox in turn, a minute apart. Returns all that they were told. */
async function visit(world, members) {
  const results = [];
  for (const { agent } of members) {
    moveClock(world, MINUTE);
    results.push(await agent.inbox());
  }
  return { messages: results.flatMap(messagesOf), notices: results.flatMap(({ notices }) => notices).join('\n') };
}

/** The steps of a team's life in this world, which move its clock. */
export const lifeIn = (world) => ({
  remove: (owner, name) => removeMember(owner.agent, name, (ms) => moveClock(world, ms)),

  /** The posts to rooms during `work`, without those to notes. */
  linesOf: async (work) =>
    (await world.proxy.during(work)).filter((seen) => isPost(seen) && seen.path.startsWith('/r/')),

  visit: (...members) => visit(world, members),

  /** Four rounds of visits, an hour apart. */
  async meet(...members) {
    const messages = [];
    for (let round = 0; round < 4; round++) {
      moveClock(world, HOUR);
      messages.push(...(await visit(world, members)).messages);
    }
    return { messages };
  },

  fromKey: ({ key }) => ({ key, agent: world.user({ key }).library() }),

  inviteBack: async (owner, { agent, name }) => agent.joinTeam((await owner.agent.inviteToTeam('ops')).code, name),

  async admit(owner, name, user = world.user()) {
    const agent = user.library();
    await agent.joinTeam((await owner.agent.inviteToTeam('ops')).code, name);
    return { ...user, agent };
  },
});
