// What members do on purpose. Each deed follows a visit by a member that may write.
import { Home } from './home.js';

export function sayOrDraft(home, content, what) {
  if (home.speak(content)) return home.world.count(what);
  home.world.count('drafts');
  home.drafts.push(content);
}

const openTask = ({ world, state }) => world.pick(state.tasks.filter(({ done }) => !done));
const otherMember = ({ world, state, did }, test = () => true) =>
  world.pick(state.roster.members.filter((member) => member.did !== did && test(world.personOf(member.did))));

export const mayDo = (home, type, id) =>
  !home.core.objectionTo(home.state.tasks, { type, id, text: '', by: home.did, at: home.replica.now });

/** Two members want one task at once: each bids before either has claimed it. */
function race(home) {
  const { core, world } = home;
  const id = openTask(home)?.id;
  const rival = world.pick(world.present().filter((other) => other.did !== home.did && !other.person.lies));
  rival?.visit();
  const isFree = (each) =>
    mayDo(each, 'claim', id) &&
    !core.holderOf(
      each.state.tasks.find((task) => task.id === id),
      each.replica.now,
    );
  const bidders = [home, rival].filter((each) => each?.isMember && each.canWrite && isFree(each) && each.isSure());
  const breaks = () => bidders.map(({ state }) => state.breaks).join();
  const breaksBefore = breaks();
  // A bid is encrypted to the members whom its sender knows before it is posted.
  const knowEachOther = bidders.every((a) => bidders.every((b) => core.memberOf(a.state.roster, b.did)));
  for (const each of bidders) each.post(core.postingOf(each.replica, { bid: id }));
  const winners = bidders.filter(
    (each) => isFree(each) && core.firstBidder(each.state, id, each.replica.now) === each.did,
  );
  if (winners.length > 1 && knowEachOther && breaks() === breaksBefore) world.problem('two claims', id);
  const roundAt = (each) => each.state.tasks.find((task) => task.id === id).round;
  for (const each of winners)
    if (each.speak({ event: { type: 'claim', id, round: roundAt(each) } })) world.count('claims');
  if (winners[0] && world.chance(0.3) && mayDo(winners[0], 'release', id)) {
    const of = winners[0].state.tasks.find((task) => task.id === id).claim.token;
    winners[0].speak({ event: { type: 'release', id, round: roundAt(winners[0]), of } });
  }
}

export function remove(home, did) {
  home.speak({ event: { type: 'remove', term: home.state.roster.term, did } });
  home.backUp();
}

/** As beginFarewell does. */
function leave(home) {
  const { core, world, state } = home;
  if (home.isOwner || home.person.lies || state.roster.members.length <= 3) return;
  const readers = state.roster.members;
  const [part] = core.splitContent({ text: '', event: { type: 'leave', term: state.roster.term } });
  const entry = home.sign(home.replica, { stream: 'roster', message: world.hex(12) }, part);
  home.change((replica) => replica.keep(entry));
  world.count('leaves');
  const posting = core.postingOf(home.replica, { entries: core.noticeOf(home.replica, entry) }, readers);
  state.farewell = { posting, until: world.now + core.TALK_LIFE_MS };
  home.repeatFarewell();
}

/** The owner makes a code, and the person uses it. */
export function invite(owner, person) {
  const { core, world } = owner;
  const [secret, expiresAt] = [world.hex(32), world.now + owner.skew + core.CODE_LIFE_MS];
  owner.state.codes.push({ secret, expiresAt });
  const home = world.homesOf(person)[0] ?? new Home(world, person, core.newTeamState(world.founder.did));
  world.homes = [...world.homes.filter((other) => other !== home), home];
  const joining = { secret, name: person.name, expiresAt, ownerKey: owner.person.x25519 };
  Object.assign(home.state, { joining, receiptDue: 'urgent', ended: undefined, farewell: undefined });
  person.backup = undefined;
  home.readOnlyUntil = 0;
  home.visit();
}

/** By name, the weight and the deed. */
export const MEMBER_DEEDS = {
  nothing: [7.6, () => {}],
  leave: [0.4, leave],
  say: [6, (home) => sayOrDraft(home, { text: home.world.hex(40) }, 'messages')],
  'say much': [
    0.5,
    (home) => sayOrDraft(home, { text: home.world.hex(8).repeat(400 + home.world.below(1200)) }, 'long messages'),
  ],
  add: [1.5, (home) => sayOrDraft(home, { event: { type: 'add' }, text: home.world.hex(20) }, 'tasks')],
  race: [1, race],
  finish: [
    1.2,
    (home) => {
      const id = openTask(home)?.id;
      if (mayDo(home, 'done', id))
        sayOrDraft(home, { event: { type: 'done', id }, text: home.world.hex(8) }, 'tasks finished');
    },
  ],
};

export const OWNER_DEEDS = {
  ...MEMBER_DEEDS,
  remove: [
    1.2,
    (home) => {
      if (home.state.roster.members.length > 3) remove(home, otherMember(home).did);
    },
  ],
  invite: [
    3,
    (home) => {
      const { core, world, state } = home;
      const isOut = (person) => !core.memberOf(state.roster, person.did) && !world.homesOf(person)[0]?.isMember;
      const person = world.pick(world.people.filter(isOut));
      if (person) invite(home, person);
    },
  ],
  'hand over': [
    0.6,
    (home) => {
      const heir = otherMember(home, ({ lies }) => !lies);
      if (!heir || home.core.causeOfDoubt(home.replica) || home.core.mayBeOut(home.state, heir.did)) return;
      home.speak({ event: home.core.handoverTo(home.replica, heir.did) });
      home.world.count('handovers');
    },
  ],
};
