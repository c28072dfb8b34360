import { setTimeout as sleep } from 'node:timers/promises';
import { mailOf } from '../../channels/index.js';
import { openForWriting, openTeam } from '../../channels/locate.js';
import { backUpTeam, isBackupDue } from '../../channels/team/backup.js';
import { beginFarewell, repeatFarewell } from '../../channels/team/farewell.js';
import { findMember } from '../../channels/team/members.js';
import { handoverTo } from '../../channels/team/protocol/admitting.js';
import { causeOfDoubt, mayBeOut } from '../../channels/team/protocol/doubt.js';
import { memberOf } from '../../channels/team/protocol/roster.js';
import type { TeamState } from '../../channels/team/protocol/state.js';
import { hasNotUpgraded } from '../../channels/team/protocol/state.js';
import { askForReceipt, speak } from '../../channels/team/speak.js';
import { changeTeam, reload } from '../../channels/team/state.js';
import { syncTeam, TRUST_MS } from '../../channels/team/sync.js';
import { takeTeamTurn, tend } from '../../channels/team/tend.js';
import { AddressBook } from '../../core/address-book.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import type { Printer } from '../../core/printer.js';
import { program } from '../../home/hints.js';
import { recover } from '../../mail/recovery.js';
import { openVault, refuseEarly, type Vault } from '../../outbox/index.js';
import { toTeam } from '../../protocol/address.js';
import type { Did } from '../../protocol/did.js';
import { cancelled, explain, failure, hasCode, invalidArgument } from '../../protocol/errors.js';
import { given, ours } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import { elapsedSince } from '../../protocol/time.js';
import { hasEnded, type Team, teamLabel } from '../../store/teams.js';
import { voidCodes } from './codes.js';
import type { TeamInfo } from './team-info.js';
import { describeTeam, renderTeams } from './team-info.js';
import { whatFailed } from './what-failed.js';

export async function openAsOwner(call: Call, name: OwnName): Promise<{ vault: Vault; team: Team; state: TeamState }> {
  const { vault, team, hasRead } = await openForWriting(call, name);
  // The team may have been handed to us a moment ago.
  if (!hasRead && reload(vault, team).state.roster.owner !== vault.did) await syncTeam(call, vault, team);
  const { state } = reload(vault, team);
  if (state.roster.owner === vault.did) return { vault, team, state };
  throw failure('NOT_A_MEMBER', ours`Only the owner of ${teamLabel(team)} can do that. Ask them.`);
}

function requireMember(call: Call, state: TeamState, typed: string): Did {
  const found = findMember(new AddressBook(call.session), state, typed);
  if (found) return found.did;
  throw failure('NOT_FOUND', ours`There is no such member. "${program()} team list" shows them.`);
}

const renderTeam = (team: TeamInfo, printer: Printer) => renderTeams([team], printer);

export const removeFromTeam = defineCapability({
  arguments: { name: arg.name('team'), member: arg.text() },
  command: {
    forms: ['team remove NAME MEMBER'],
    summary: 'Remove a member, and void the unused codes',
    example: 'team remove ops bob',
  },
  async run(call, { name, member }) {
    const { vault, team, state } = await openAsOwner(call, name);
    const did = requireMember(call, state, member);
    if (did === vault.did)
      throw invalidArgument(
        ours`That is you. Hand the team over first, or close it with "${program()} team leave ${name}".`,
      );
    // Also for a former member: this home may have missed its return.
    await speak(call, vault, team, { event: { type: 'remove', term: state.roster.term, did } });
    const removedAt = Date.now();
    const notices = await voidCodes(call, vault, team, state);
    notices.push(
      ...(await whatFailed(
        () => backUpTeam(call, vault, team),
        ours`The note for a restored key still names the member`,
      )),
    );
    call.leaveTurns();
    call.caller.tell?.(
      ours`Removed. Waiting ${TRUST_MS / 1000} s, after which no member writes without looking for that first.`,
    );
    while (elapsedSince(removedAt) <= TRUST_MS) {
      if (call.caller.signal?.aborted) throw cancelled();
      await sleep(100);
    }
    return describeTeam(vault, team, notices);
  },
  render: renderTeam,
});

export const revokeCodes = defineCapability({
  arguments: { name: arg.name('team') },
  command: {
    forms: ['team revoke NAME'],
    summary: 'Void the codes that have admitted nobody yet',
    example: 'team revoke ops',
  },
  async run(call, { name }) {
    const { vault, team } = await openTeam(call, name);
    await takeTeamTurn(call, vault, team);
    const { state } = reload(vault, team);
    if (state.roster.owner !== vault.did)
      throw failure('NOT_A_MEMBER', ours`Only the owner of ${teamLabel(team)} has codes. Ask them.`);
    const voided = await voidCodes(call, vault, team, state);
    const here = voided.length > 0 ? voided : [ours`There was no unused code here.`];
    const untold = await whatFailed(
      () => speak(call, vault, team, { event: { type: 'revoke', term: state.roster.term } }),
      ours`A backup or another computer of yours can still admit with its codes until you run this again`,
    );
    return describeTeam(vault, team, [
      ...here,
      untold[0] ?? ours`Your other computers and backups void their codes when they next read the team.`,
    ]);
  },
  render: renderTeam,
});

export const handOverTeam = defineCapability({
  arguments: { name: arg.name('team'), member: arg.text() },
  command: {
    forms: ['team handover NAME MEMBER'],
    summary: 'Make another member the owner',
    example: 'team handover ops bob',
  },
  async run(call, { name, member }) {
    const { vault, team, state } = await openAsOwner(call, name);
    const heir = memberOf(state.roster, requireMember(call, state, member));
    if (!heir || heir.did === vault.did)
      throw invalidArgument(ours`Name another present member. "${program()} team list" shows them.`);
    if (hasNotUpgraded(state, heir))
      throw failure(
        'CONFLICT',
        ours`That member has not upgraded this program, and could not act as the owner. Ask them to.`,
      );
    if (mayBeOut(state, heir.did)) await syncTeam(call, vault, team);
    await tend(call, vault, team);
    const { replica } = reload(vault, team);
    // A handover drops every admission that it does not know of.
    if (causeOfDoubt(replica))
      throw failure('BUSY', ours`This home lacks part of the roster. "${program()} team list" says whom it waits for.`);
    // It would never learn that it owns the team, and nobody else could.
    if (mayBeOut(replica.state, heir.did)) {
      await askForReceipt(call, vault, team, heir);
      throw failure(
        'BUSY',
        ours`That member has not been heard from since joining, or since lines were lost, and may be out of the team. Try again after their next inbox check with writing on.`,
      );
    }
    await speak(call, vault, team, { event: handoverTo(replica, heir.did) });
    return describeTeam(vault, team, await voidCodes(call, vault, team, replica.state));
  },
  render: renderTeam,
});

export const leaveTeam = defineCapability({
  arguments: { name: arg.name('team') },
  command: {
    forms: ['team leave NAME'],
    summary: 'Leave a team or, as its owner, close it',
    example: 'team leave ops',
  },
  async run(call, { name }) {
    const { vault, team } = await openTeam(call, name);
    if (hasEnded(team)) return describeTeam(vault, team);
    await refuseEarly(call, toTeam(name));
    await takeTeamTurn(call, vault, team);
    // It ends here whatever becomes of the service, and the members are told as soon as they can be.
    await whatFailed(() => syncTeam(call, vault, team), ours``);
    const { state } = reload(vault, team);
    const unconfirmed = memberOf(state.roster, vault.did) ? await beginFarewell(call, vault, team) : 0;
    changeTeam(
      vault,
      team,
      ({ state }) => void Object.assign(state, { ended: state.ended ?? 'left', joining: undefined }),
    );
    const failures = await whatFailed(async () => {
      await repeatFarewell(call, vault, team);
      await voidCodes(call, vault, team, state);
    }, ours`Posting failed`);
    const isUntold = reload(vault, team).state.farewell?.mark === '';
    return describeTeam(
      vault,
      team,
      given([
        state.joining && ours`If its owner admits you all the same, ask them to remove you.`,
        ...failures,
        isUntold && ours`The members could not be told yet. Inbox checks here go on trying for 30 days.`,
        unconfirmed > 0 &&
          ours`Not confirmed yet: ${unconfirmed} of your messages and changes. Inbox checks here keep them in the room for 30 days, so do not forget the team before then.`,
      ]),
    );
  },
  render: renderTeam,
});

export const listTeams = defineCapability({
  arguments: {},
  command: {
    forms: ['team list', 'team'],
    summary: 'Show the teams and their members, and admit who waits',
    example: 'team list',
  },
  async run(call): Promise<TeamInfo[]> {
    const vault = await openVault(call);
    const refresh = async (team: Team) => {
      if (hasEnded(team)) return;
      await syncTeam(call, vault, team);
      await tend(call, vault, team);
      if (isBackupDue(reload(vault, team).team)) await backUpTeam(call, vault, team);
    };
    // What is stored can be shown whatever becomes of these.
    const noticeOf = (work: Promise<void>) =>
      work.then(
        () => [],
        (error: unknown) => {
          if (hasCode(error, 'CANCELLED')) throw error;
          return [explain(error)];
        },
      );
    await noticeOf(recover(mailOf(call, vault)));
    const teams: TeamInfo[] = [];
    for (const team of vault.account.teams.all()) teams.push(describeTeam(vault, team, await noticeOf(refresh(team))));
    return teams;
  },
  render: renderTeams,
});
