import { cpSync } from 'node:fs';
import { eavesdrop } from './eavesdrop.js';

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
  const records = () => world.store.room(room).view(0, Infinity).messages;
  return { members, room, records, heardBy: ({ key }) => eavesdrop(key, records()) };
}

/** A copy of a member's home as it is now, as a backup or a second computer is. Its library is closed and opened again. */
export async function copyHome(world, member) {
  await member.agent.close();
  const copy = world.user({ key: member.key });
  cpSync(member.home, copy.home, { recursive: true });
  member.agent = member.library();
  return { ...copy, name: member.name, agent: copy.library() };
}

/** Without the rows that tell of joins, removals and a change of owner. */
export const saidIn = ({ sections, messages = sections.flatMap((section) => section.messages) }) =>
  messages.filter(({ event }) => !event?.startsWith('team member')).map(({ text }) => text.reveal());

export const talkOf = async (agent) => saidIn(await transcriptOf(agent));
export const standingOf = async ({ agent }) => (await agent.teams())[0]?.standing;
export const namesIn = async (agent) => (await agent.teams())[0].members.map(({ name }) => name.reveal());

/** Such as `removed @ops/carol`. */
export const changesIn = ({ sections, messages = sections.flatMap((section) => section.messages) }) =>
  messages
    .filter(({ event }) => event?.startsWith('team member'))
    .map(({ event, text }) => `${event.split(' ').at(-1)} ${text.reveal().split(' ')[0]}`);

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

export const PAIR = ['alice', 'bob'];
export const TRIO = [...PAIR, 'carol'];
