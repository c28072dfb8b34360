// A claim is a member's for the team, and one host session's here: the session that made it renews it while it runs.

import { hostname } from 'node:os';
import type { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import type { Job } from '../../mail/jobs.js';
import { openVault } from '../../outbox/index.js';
import { toTeam } from '../../protocol/address.js';
import type { Line } from '../../protocol/line.js';
import { ours } from '../../protocol/line.js';
import { elapsedSince, MINUTE_MS } from '../../protocol/time.js';
import type { Account } from '../../store/account.js';
import type { Lease } from '../../store/leases.js';
import { Leases } from '../../store/leases.js';
import type { Team } from '../../store/teams.js';
import { teamLabel } from '../../store/teams.js';
import { CLAIM_MS, holderOf } from './protocol/board.js';
import { needsApproval } from './protocol/doubt.js';
import { isTaskId } from './protocol/formats.js';
import { speak } from './speak.js';
import { reload } from './state.js';
import { syncTeam } from './sync.js';
import { takeTeamTurn } from './tend.js';

const RENEW_CLAIM_MS = CLAIM_MS / 3;

const leasesOf = ({ database }: Account) => new Leases(database, 'claim');
const startOfSubject = ({ id }: Account, { room }: Team) => `${id} ${room} `;
const leaseOn = (account: Account, team: Team, task: Line) =>
  leasesOf(account).live(startOfSubject(account, team) + task)[0];
const isOwnLease = ({ machine, pid }: Lease) => machine === hostname() && pid === process.pid;

export const isHeldBySession = (account: Account, team: Team, task: Line) => leaseOn(account, team, task) !== undefined;

export function isHeldByOtherSession(account: Account, team: Team, task: Line): boolean {
  const lease = leaseOn(account, team, task);
  return lease !== undefined && !isOwnLease(lease);
}

export function holdInSession(account: Account, team: Team, task: Line): void {
  leasesOf(account).take(startOfSubject(account, team) + task, { alone: true });
}

export function endHold(account: Account, team: Team, task: Line): void {
  const lease = leaseOn(account, team, task);
  if (lease) leasesOf(account).release(lease.id);
}

async function renewClaim(call: Call, team: Team, id: Line): Promise<void> {
  const vault = await openVault(call);
  await takeTeamTurn(call, vault, team);
  await syncTeam(call, vault, team);
  const { state, replica } = reload(vault, team);
  const task = state.tasks.find((each) => each.id === id);
  if (!task || holderOf(task, replica.now) !== vault.did) return endHold(vault.account, team, id);
  // A renewal is not worth a draft. It goes once the doubt is over, unless the claim has lapsed by then.
  if (needsApproval(replica)) return;
  await speak(call, vault, team, { event: { type: 'claim', id, round: task.round, of: task.claim?.token } });
  holdInSession(vault.account, team, id);
}

export function claimJobs({ account }: AddressBook): Job[] {
  const due = leasesOf(account)
    .live(`${account.id} `)
    .filter((lease) => isOwnLease(lease) && elapsedSince(lease.aliveAt) >= RENEW_CLAIM_MS);
  return due.flatMap(({ subject }): Job | [] => {
    const team = account.teams.current().find((each) => subject.startsWith(startOfSubject(account, each)));
    const id = subject.slice(subject.lastIndexOf(' ') + 1);
    if (!team || !isTaskId(id)) return [];
    return {
      name: `renew claim ${team.room} ${id}`,
      ifFailed: ours`Your claim of task ${id} in ${teamLabel(team)} could not be renewed`,
      writesTo: [toTeam(team.name)],
      needsKey: true,
      isRenewal: true,
      restMs: MINUTE_MS,
      run: (call) => renewClaim(call, team, id),
    };
  });
}
