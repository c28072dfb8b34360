// What a team writes by itself: admissions, answers to members who are behind, and renewals.

import { randomBytes } from 'node:crypto';
import type { Call } from '../../core/call.js';
import { mayWriteUnattended, type Vault } from '../../outbox/index.js';
import { fingerprintOf } from '../../protocol/did.js';
import { type Line, ours } from '../../protocol/line.js';
import { checkName } from '../../protocol/names.js';
import { codeKey } from '../../protocol/team-code.js';
import { openKey } from '../../protocol/team-line.js';
import type { Account } from '../../store/account.js';
import type { Team } from '../../store/teams.js';
import { aside } from '../upkeep/aside.js';
import { backUp } from './backup.js';
import { MAX_MEMBERS, type Member, type TeamEvent } from './formats.js';
import { type Draft, post } from './post.js';
import { newRoster } from './roster.js';
import {
  type Chore,
  changeState,
  choresOf,
  freeName,
  labelOf,
  reload,
  rosterOf,
  type TeamState,
  WELCOMES_PER_HOUR,
} from './state.js';
import { syncTeam } from './sync.js';
import { welcomeFor } from './welcome.js';

/** Enough to admit and welcome a full team. */
const MAX_CHORES = 2 * MAX_MEMBERS;

type Named = Pick<Team, 'name'>;

const upkeep = (event: TeamEvent): Draft => ({ action: 'upkeep', event });

export async function postRoster(call: Call, vault: Vault, named: Named, members: Member[], draft: Draft) {
  const { team, state } = reload(vault, named);
  const { epoch } = rosterOf(state);
  const { event } = await newRoster(call, team.room, epoch + 1, members);
  await post(call, vault, team, { ...draft, event });
}

/** Those who leave go first, so that one who has also asked to come back is admitted as a newcomer. */
function nextMembers({ shared, applicants }: TeamState): Member[] {
  const members = rosterOf({ shared }).members.filter(({ did }) => !shared?.leaving.includes(did));
  if (shared?.leaving.length) return members;
  const taken = new Map(Object.entries(shared?.people ?? {}).map(([did, { name }]) => [String(name), did]));
  for (const applicant of applicants) {
    const name = freeName(applicant.name, (wanted) => (taken.get(wanted) ?? applicant.did) !== applicant.did);
    taken.set(name, applicant.did);
    members.push({ ...applicant, name: checkName('member', name) });
  }
  return members;
}

async function ask(call: Call, vault: Vault, team: Team, state: TeamState): Promise<void> {
  const { joining, doubt, shared } = state;
  // An earlier request that the room has lost may have reached nobody, so the wait for an answer starts over.
  const waitsSince = doubt?.askedAt && state.lines > 1 ? doubt.waitsSince : undefined;
  const asked = () =>
    changeState(vault, team, ({ doubt }) => {
      if (doubt) Object.assign(doubt, { askedAt: Date.now(), waitsSince: waitsSince ?? Date.now() });
    });
  if (joining) {
    const event = { type: 'join', name: joining.name, x25519: vault.x25519() } as const;
    await post(call, vault, team, { action: 'join', event, label: 'join', key: codeKey(joining.secret) });
    if (!reload(vault, team).state.doubt) return;
  }
  // A newcomer asks too: it may have been admitted already, and a room with one line does not last.
  const floor = Math.max(doubt?.since ?? 0, shared?.asks[vault.did]?.counter ?? 0);
  const event = { type: 'ask', after: doubt?.after ?? 0, counted: shared?.counted ?? 0 } as const;
  await post(
    call,
    vault,
    team,
    { action: joining ? 'join' : 'upkeep', event, label: 'open', key: openKey(team.room), floor },
    asked,
  );
}

function resume(call: Call, vault: Vault, team: Team, state: TeamState) {
  const { asks = {}, counted = 0, resumed = 0 } = state.shared ?? {};
  const candidates = rosterOf(state).members.flatMap(({ did }) => (asks[did]?.isOpen ? { did, ...asks[did] } : []));
  // One that has had its day and not answered may never come back.
  const heirs = state.doubt?.heirs ?? [];
  const better = candidates.filter((other) => other.counted > counted && !heirs.includes(other.did));
  const heir = better.sort((a, b) => b.counted - a.counted)[0]?.did ?? vault.did;
  const draft = upkeep({ type: 'resume', heir });
  // The heir gets its day to answer, and our open request must not call for another heir at once.
  const waitAgain = () =>
    changeState(vault, team, ({ doubt }) => {
      if (doubt) Object.assign(doubt, { waitsSince: Date.now(), heirs: [...heirs, heir] });
    });
  return post(call, vault, team, { ...draft, label: 'open', key: openKey(team.room), floor: resumed }, waitAgain);
}

function doChore(call: Call, vault: Vault, team: Team, state: TeamState, chore: Chore): Promise<unknown> | undefined {
  switch (chore.kind) {
    case 'ask':
      return ask(call, vault, team, state);
    case 'resume':
      return resume(call, vault, team, state);
    case 'roster':
      return postRoster(call, vault, team, nextMembers(state), { action: 'admit' });
    case 'keep':
      return post(call, vault, team, upkeep({ type: 'keep' }));
    case 'backup':
      return backUp(call, vault, team, state);
    case 'welcome': {
      const { did, x25519 } = chore.member;
      const event = state.shared && welcomeFor(vault, team, state, state.shared, did);
      const envelope = { label: `to-${fingerprintOf(did)}`, key: randomBytes(32), reader: x25519, about: [did] };
      const count = () =>
        changeState(vault, team, (now) => {
          const times = [...(now.welcomed?.[did] ?? []), Date.now()];
          now.welcomed = { ...now.welcomed, [did]: times.slice(-WELCOMES_PER_HOUR) };
        });
      return event && post(call, vault, team, { action: 'upkeep', event, ...envelope }, count);
    }
  }
}

export const takeTeamTurn = (call: Call, vault: Vault, { name }: Named) =>
  call.takeTurn(`${vault.account.id} team ${name}`);

/** Does what is due, one step at a time, each chosen from what the room shows after the last. */
export async function tend(call: Call, vault: Vault, named: Named, only?: Chore['kind'][]): Promise<void> {
  await takeTeamTurn(call, vault, named);
  for (let count = 0; count < MAX_CHORES; count++) {
    const { team, state } = reload(vault, named);
    const chore = choresOf(state, vault.did).find(({ at, kind }) => at <= Date.now() && (only?.includes(kind) ?? true));
    if (!chore) return;
    await doChore(call, vault, team, state, chore);
  }
}

export const dueTeams = ({ session }: Call, { teams }: Account) =>
  teams
    .all()
    .filter(({ name, dueAt = Infinity }) => dueAt <= Date.now() && mayWriteUnattended(session, [{ team: name }]));

/** For a team whose room has just been read. It asks nobody, and a failure only becomes a notice. */
export function tendAside(call: Call, vault: Vault, named: Named, { isSynced = true } = {}): Promise<Line[]> {
  if (!dueTeams(call, vault.account).some(({ name }) => name === named.name)) return Promise.resolve([]);
  const work = async (own: Call) => {
    if (!isSynced) await syncTeam(own, vault, named);
    await tend(own, vault, named);
  };
  return aside(call, work, ours`The upkeep of ${labelOf(named)} failed, and is tried again`);
}
