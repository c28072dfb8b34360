// What honest members must have in common once the trouble is over.
import { messageKey } from './witness.js';

const rosterText = ({ state: { roster } }) =>
  `${roster.term}${roster.owner.slice(-4)} ${roster.members.map(({ name, tag }) => `${name}:${tag}`).sort()}`;

const boardText = ({ state, core }, now) =>
  JSON.stringify(state.tasks.map((task) => [{ ...task, claim: core.holderOf(task, now), earlierClaims: undefined }]));

const documentsText = ({ state }) =>
  state.documents
    .map(({ key, id }) => `${key}:${id}`)
    .sort()
    .join();

/** The listed tasks whose files it holds whole. */
const filesText = ({ state, shelf, core }) =>
  state.tasks
    .filter(({ file }) => file && core.joinEntries(shelf.about(file.subject)).file)
    .map(({ id }) => id)
    .join();

const isLastPart = ({ part }) => part.index === part.count;

/** The homes of those who are members by all the roster entries that honest homes still hold. */
export function remainingHomes({ core, homes, founder }) {
  const honest = homes.filter(({ person }) => !person.lies);
  const isOut = ({ state }) => state.ended || state.joining;
  const held = honest.filter((home) => !isOut(home)).flatMap(({ shelf }) => shelf.about('roster'));
  const roster = core.rosterOf(founder.did, [], [...new Set(held)]);
  // One that has ended, or still asks to join, passes nothing on, so what it alone holds is lost to the others.
  const isApart = (home) => isOut(home) && home.shelf.about('roster').some((entry) => !held.includes(entry));
  return honest.filter((home) => core.memberOf(roster, home.did) && !isApart(home));
}

/** The first difference, as a kind and its details. */
export function disagreement(world) {
  const { core, now } = world;
  const homes = remainingHomes(world);
  const differ = (textOf) =>
    new Set(homes.map(textOf)).size > 1 && homes.map((home) => `\n${home.person.name} ${textOf(home)}`).join('');
  const rosters = differ((home) => `${rosterText(home)} ${home.isMember}`);
  if (rosters) return ['roster', rosters];
  const boards = differ((home) => boardText(home, now));
  if (boards) return ['board', boards];
  const documents = differ(documentsText);
  if (documents) return ['documents', documents];
  const files = differ(filesText);
  if (files) return ['files', files];
  for (const holder of homes)
    for (const { id, stream, to } of holder.shelf.owedAfter(now)) {
      const key = stream === 'talk' && messageKey(holder.shelf.open(id));
      const lacks = (home) =>
        to.includes(core.memberOf(home.state.roster, home.did)?.tag) &&
        (!home.shelf.has(id) || (isLastPart(holder.shelf.open(id)) && holder.shown.has(key) && !home.shown.has(key)));
      const lacking = key && homes.find(lacks);
      if (lacking) return ['talk', `${lacking.person.name} lacks ${id}, which ${holder.person.name} holds`];
    }
  // The owner and its heir may both have left, neither knowing of the other. Only an owner lifts doubt.
  if (homes.some(({ state: { roster } }) => core.formerMemberOf(roster, roster.owner)?.removal.hasLeft))
    return undefined;
  if (!homes.some(({ isOwner }) => isOwner)) return ['no owner', homes.map(rosterText).join('\n')];
  const doubter = homes.find((home) => core.causeOfDoubt(home.replica));
  return doubter && ['doubt', `${doubter.person.name}: ${core.causeOfDoubt(doubter.replica)}`];
}
