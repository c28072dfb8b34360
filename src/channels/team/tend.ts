// What a team writes by itself: admissions, receipts, renewals, and what members lack.

import type { AddressBook } from '../../core/address-book.js';
import type { Call } from '../../core/call.js';
import { isPaused } from '../../home/pause.js';
import { asOwnCall } from '../../mail/aside.js';
import type { Job } from '../../mail/jobs.js';
import { postWhileDue } from '../../mail/post-while-due.js';
import { oldestIn } from '../../mail/resending.js';
import { draftsWaitingFor, releaseDrafts } from '../../mail/send-draft.js';
import type { Vault } from '../../outbox/index.js';
import { openVault, refuseEarly } from '../../outbox/index.js';
import { toTeam } from '../../protocol/address.js';
import type { Content } from '../../protocol/content.js';
import type { Line } from '../../protocol/line.js';
import { ours } from '../../protocol/line.js';
import { HOUR_MS } from '../../protocol/time.js';
import type { Team } from '../../store/teams.js';
import { hasEnded, teamLabel } from '../../store/teams.js';
import { backUpTeam, isBackupDue } from './backup.js';
import { repeatFarewell } from './farewell.js';
import { importOldTeam } from './old/import.js';
import { keepOwnEntries, writeAdmissions } from './own-entries.js';
import { postLines, summaryOf } from './post.js';
import { areAdmissionsDue } from './protocol/admitting.js';
import { needsApproval } from './protocol/doubt.js';
import { postingOf, TeamVisit } from './protocol/writing.js';
import type { NamedTeam } from './state.js';
import { changeTeam, reload, rosterMark } from './state.js';
import { mayBeStale, syncTeam } from './sync.js';

const turnOf = (vault: Vault, { name }: NamedTeam) => `${vault.account.id} team ${name}`;

export const takeTeamTurn = (call: Call, vault: Vault, team: NamedTeam) => call.takeTurn(turnOf(vault, team));

/** So that a new text does not overtake the drafts which it may correct. One that it repeats is left for it to finish. */
export async function sendEarlierDrafts(call: Call, vault: Vault, team: Team, write: Partial<Content>): Promise<void> {
  const label = teamLabel(team);
  if (call.caller.approved || draftsWaitingFor(vault.account, label).length === 0) return;
  if (needsApproval(reload(vault, team).replica)) return;
  call.leaveTurn(turnOf(vault, team));
  // What fails here stays a draft, and its job tells of that.
  await asOwnCall(call, (own) => releaseDrafts(own, vault, label, write), { isBackground: true }).catch(() => {});
  await takeTeamTurn(call, vault, team);
}

/** Writes the entries that need nobody's word. They go out with whatever else members lack. */
async function writeDueEntries(call: Call, vault: Vault, team: Team): Promise<void> {
  const { state, replica } = reload(vault, team);
  if (!areAdmissionsDue(replica) && !state.old?.toImport) return;
  await refuseEarly(call, toTeam(team.name));
  await keepOwnEntries(call, vault, team, (replica, write) => {
    importOldTeam(vault, team, replica, write);
    writeAdmissions(replica, write);
  });
}

export async function tend(call: Call, vault: Vault, team: Team, { onlyRenews = false } = {}): Promise<void> {
  await takeTeamTurn(call, vault, team);
  if (!onlyRenews) await writeDueEntries(call, vault, team);
  const visit = new TeamVisit(onlyRenews);
  await postWhileDue(call, async () => {
    const planned = reload(vault, team).replica;
    let posting = visit.next(planned);
    if (!posting) return false;
    await postLines(call, vault, team, {
      summary: summaryOf(posting.line.join ? 'join' : 'upkeep', team.name),
      text: '',
      landsOnce: false,
      isRoutine: true,
      isDelivery: true,
      compose(replica) {
        // Another process may have learned of a removal since.
        if (!posting || rosterMark(replica.state) !== rosterMark(planned.state)) posting = postingOf(replica);
        return posting;
      },
      onLanded: (replica, { seq, recent }) => posting && visit.after(replica, posting, seq, oldestIn(recent)),
    });
    return true;
  });
}

/** The backup is a job of its own, so that a service with no space for notes does not hold up the room. */
export function teamJobs({ account, session }: AddressBook): Job[] {
  const paused = isPaused(session.settings.home);
  return account.teams.all().flatMap((team) => {
    const label = teamLabel(team);
    const job = (name: string, ifFailed: Line, work: (call: Call, vault: Vault) => Promise<void>): Job => ({
      name: `${name} ${team.room}`,
      ifFailed,
      writesTo: [toTeam(team.name)],
      needsKey: true,
      run: async (call) => work(call, await openVault(call)),
    });
    const visit = job(paused ? 'renew' : 'tend', ours`The upkeep of ${label} failed`, async (call, vault) => {
      await takeTeamTurn(call, vault, team);
      if (mayBeStale(reload(vault, team).team)) await syncTeam(call, vault, team);
      await tend(call, vault, team, { onlyRenews: paused });
      // Works out afresh when the next visit is due.
      changeTeam(vault, team);
    });
    const { dueAt = Infinity, toldUnread = 0, standing } = team;
    // Once we are out of the team, this tells that they will not go.
    const release =
      standing !== 'catching-up' &&
      draftsWaitingFor(account, label).length > 0 &&
      job('release', ours`A draft for ${label} could not be sent`, (call, vault) => releaseDrafts(call, vault, label));
    if (hasEnded(team))
      return [
        dueAt <= Date.now() &&
          job('farewell', ours`${label} could not be told again that you have left`, async (call, vault) => {
            await takeTeamTurn(call, vault, team);
            await repeatFarewell(call, vault, team);
          }),
        release,
      ].filter((due) => due !== false);
    const hasRead = toldUnread > 0 && account.mail.unreadMessageIds(team.thread).length < toldUnread;
    return [
      // What a pause holds back stays due, so the job must rest between its runs.
      (dueAt <= Date.now() || hasRead) && (paused ? { ...visit, isRenewal: true, restMs: HOUR_MS } : visit),
      isBackupDue(team) && {
        ...job('back up', ours`The backup of ${label} could not be written`, (call, vault) =>
          backUpTeam(call, vault, team),
        ),
        isRenewal: true,
      },
      release,
    ].filter((due) => due !== false);
  });
}
