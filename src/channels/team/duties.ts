// What a team writes by itself: admissions, answers to members who are behind, and renewals.

import { randomBytes } from 'node:crypto';
import type { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import { isPaused } from '../../home/pause.js';
import type { Job } from '../../mail/jobs.js';
import type { Vault } from '../../outbox/index.js';
import { openVault } from '../../outbox/index.js';
import { toTeam } from '../../protocol/address.js';
import { fingerprintOf } from '../../protocol/did.js';
import { type Line, ours } from '../../protocol/line.js';
import { freeName } from '../../protocol/names.js';
import { codeKey } from '../../protocol/team-code.js';
import { openKey } from '../../protocol/team-line.js';
import { HOUR_MS } from '../../protocol/time.js';
import type { Team } from '../../store/teams.js';
import { teamLabel } from '../../store/teams.js';
import { backUp } from './backup.js';
import { MAX_MEMBERS, type Member, type TeamEvent } from './formats.js';
import { type Outgoing, post } from './post.js';
import { newRoster } from './roster.js';
import type { Duty, TeamState } from './state.js';
import { changeState, dutiesOf, reload, rosterOf, WELCOMES_PER_HOUR } from './state.js';
import { mayBeStale, syncTeam } from './sync.js';
import { welcomeFor } from './welcome.js';

/** Enough to admit and welcome a full team. */
const MAX_DUTIES = 2 * MAX_MEMBERS;

type Named = Pick<Team, 'name'>;

const upkeep = (event: TeamEvent): Outgoing => ({ action: 'upkeep', event });

export async function postRoster(call: Call, vault: Vault, named: Named, members: Member[], outgoing: Outgoing) {
  const { team, state } = reload(vault, named);
  const { epoch } = rosterOf(state);
  const { event } = await newRoster(call, team.room, epoch + 1, members);
  await post(call, vault, team, { ...outgoing, event });
}

/** Those who leave go first, so that one who has also asked to come back is admitted as a newcomer. */
function nextMembers({ shared, applicants }: TeamState): Member[] {
  const members = rosterOf({ shared }).members.filter(({ did }) => !shared?.leaving.includes(did));
  if (shared?.leaving.length) return members;
  const taken = new Map(Object.entries(shared?.people ?? {}).map(([did, { name }]) => [String(name), did]));
  for (const applicant of applicants) {
    const name = freeName(applicant.name, (wanted) => (taken.get(wanted) ?? applicant.did) !== applicant.did);
    taken.set(name, applicant.did);
    members.push({ ...applicant, name });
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
  // An heir that was named a day ago and has not answered is passed over, or the team could wait for it for ever.
  const heirs = state.doubt?.heirs ?? [];
  const better = candidates.filter((other) => other.counted > counted && !heirs.includes(other.did));
  const heir = better.sort((a, b) => b.counted - a.counted)[0]?.did ?? vault.did;
  const outgoing = upkeep({ type: 'resume', heir });
  // The heir gets its day to answer, and our open request must not call for another heir at once.
  const waitAgain = () =>
    changeState(vault, team, ({ doubt }) => {
      if (doubt) Object.assign(doubt, { waitsSince: Date.now(), heirs: [...heirs, heir] });
    });
  return post(call, vault, team, { ...outgoing, label: 'open', key: openKey(team.room), floor: resumed }, waitAgain);
}

function doDuty(call: Call, vault: Vault, team: Team, state: TeamState, duty: Duty): Promise<unknown> | undefined {
  switch (duty.kind) {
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
      const { did, x25519 } = duty.member;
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
export async function tend(call: Call, vault: Vault, named: Named, only?: Duty['kind'][]): Promise<void> {
  await takeTeamTurn(call, vault, named);
  for (let count = 0; count < MAX_DUTIES; count++) {
    const { team, state } = reload(vault, named);
    const duty = dutiesOf(state, vault.did).find(({ at, kind }) => at <= Date.now() && (only?.includes(kind) ?? true));
    if (!duty) return;
    await doDuty(call, vault, team, state, duty);
  }
}

const IN_THE_ROOM: Duty['kind'][] = ['ask', 'resume', 'roster', 'keep', 'welcome'];

/** The backup is a job of its own, so that a service with no space for notes does not hold up the room's duties. */
export function teamJobs({ account, session }: AddressBook): Job[] {
  const paused = isPaused(session.settings.home);
  return account.teams.current().flatMap((team) => {
    const job = (name: string, ifFailed: Line, kinds: Duty['kind'][]): Job => ({
      name: `${name} ${team.room}`,
      ifFailed,
      writesTo: [toTeam(team.name)],
      needsKey: true,
      isRenewal: kinds.every((kind) => kind === 'keep' || kind === 'backup'),
      async run(call) {
        const vault = await openVault(call);
        if (mayBeStale(reload(vault, team).team)) await syncTeam(call, vault, team);
        await tend(call, vault, team, kinds);
        // Works out afresh when the next duty is due.
        changeState(vault, team, () => {});
      },
    });
    const ifFailed = ours`The upkeep of ${teamLabel(team)} failed`;
    // What a pause holds back stays due, so the job must rest between its runs.
    const upkeepJob = paused
      ? { ...job('renew', ifFailed, ['keep']), restMs: HOUR_MS }
      : job('tend', ifFailed, IN_THE_ROOM);
    const { dueAt = Infinity, backupDueAt = Infinity } = team;
    return [
      ...(dueAt <= Date.now() ? [upkeepJob] : []),
      ...(backupDueAt <= Date.now()
        ? [job('back up', ours`The backup of ${teamLabel(team)} could not be written`, ['backup'])]
        : []),
    ];
  });
}
