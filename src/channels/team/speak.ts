// What the caller writes to a team: messages, changes of the board and of the roster, and bids.

import type { Call } from '../../core/call.js';
import { asOwnCall } from '../../mail/aside.js';
import type { Landed, Vault } from '../../outbox/index.js';
import { draftBeingSent } from '../../outbox/index.js';
import type { Content } from '../../protocol/content.js';
import { failure } from '../../protocol/errors.js';
import type { Line } from '../../protocol/line.js';
import { ours } from '../../protocol/line.js';
import { fileIdOf, splitContent } from '../../protocol/parts.js';
import type { Team } from '../../store/teams.js';
import { hasEnded, teamLabel } from '../../store/teams.js';
import { backUpTeam, isBackupDue } from './backup.js';
import { senderLabel } from './news.js';
import { messageIdOfDraft, newMessageId } from './own-entries.js';
import type { TeamWrite } from './post.js';
import { postLines, summaryOf } from './post.js';
import { causeOfDoubt, needsApproval } from './protocol/doubt.js';
import { streamOf, type TeamEntry, taskOfEntry } from './protocol/entry.js';
import type { TeamEvent } from './protocol/formats.js';
import type { Replica } from './protocol/replica.js';
import type { Member } from './protocol/roster.js';
import { composeEntry, postingOf, tagsOf } from './protocol/writing.js';
import { refuseUnlessMember } from './standing.js';
import { changeTeam, reload } from './state.js';
import { mayBeStale, syncTeam } from './sync.js';
import { sendEarlierDrafts, takeTeamTurn, tend } from './tend.js';

/** Ends with the present roster, or with the reason why nothing can be written. Returns whether it read the room. */
export async function getReady(call: Call, vault: Vault, named: Team): Promise<boolean> {
  await takeTeamTurn(call, vault, named);
  const before = reload(vault, named).team;
  const mustRead = mayBeStale(before) || before.standing !== 'member';
  if (mustRead) await syncTeam(call, vault, named);
  const { state, replica } = reload(vault, named);
  // The owner can lift a doubt only once it has heard of it.
  if (needsApproval(replica) || state.old?.toImport) await tend(call, vault, named);
  else if (state.room.lines === 0) await tend(call, vault, named, { onlyRenews: true });
  const now = reload(vault, named);
  refuseUnlessMember(now.team);
  // For one who only writes, and checks no inbox. Its job tells of a failure.
  if (isBackupDue(now.team))
    await asOwnCall(call, (own) => backUpTeam(own, vault, named), { isBackground: true }).catch(() => {});
  return mustRead;
}

/** Ends a try whose plan the gate judged before the team fell into doubt. */
class DoubtArose extends Error {}

type Outgoing = Pick<
  TeamWrite,
  'summary' | 'text' | 'file' | 'event' | 'again' | 'landsOnce' | 'isRoutine' | 'compose' | 'onLine'
>;

/** In doubt the gate asks the person, whose yes then holds for as long as the doubt has the same cause. */
async function postIfSure(call: Call, vault: Vault, team: Team, outgoing: Outgoing) {
  for (;;) {
    const { state, replica } = reload(vault, team);
    const cause = needsApproval(replica) ? causeOfDoubt(replica) : undefined;
    const readers = state.roster.members
      .filter(({ did }) => did !== vault.did)
      .map(({ did }) => `@${senderLabel(vault.did, team, state, did)}`);
    const landed = await postLines(call, vault, team, {
      ...outgoing,
      doubt: cause && (readers.join(', ') || 'nobody else'),
      async prepare() {
        if (cause) changeTeam(vault, team, ({ state }) => void Object.assign(state, { approved: cause }));
        // The gate may have waited for a person while the roster changed.
        if (mayBeStale(reload(vault, team).team)) await syncTeam(call, vault, team);
      },
      compose(now, part, signEntry) {
        refuseUnlessMember(vault.account.teams.find(team.name) ?? team);
        if (needsApproval(now)) throw new DoubtArose();
        return outgoing.compose(now, part, signEntry);
      },
    }).catch((error: unknown) => {
      if (!(error instanceof DoubtArose)) throw error;
    });
    if (landed) return landed;
  }
}

export interface Spoken extends Landed {
  /** Its last part. */
  entry: TeamEntry;
  notices: Line[];
}

export interface Speech extends Partial<Pick<Content, 'text' | 'file'>> {
  event?: TeamEvent;
  /** The tags of the members whom it addresses. */
  rings?: string[];
  again?: boolean;
}

/** A task's id is the start of this, and short enough to come twice. */
function unusedMessageId(replica: Replica, message = newMessageId()): string {
  const id = taskOfEntry({ event: { type: 'add' }, message }) ?? '';
  const earlier = replica.shelf.about(id);
  const isUsed = earlier.length > 0 || replica.state.tasks.some((task) => task.id === id);
  return isUsed && !earlier.some((entry) => entry.message === message) ? unusedMessageId(replica) : message;
}

/** For the person who approves it. A draft goes only while this stays the same. */
function describeEvent(event: TeamEvent): string | undefined {
  if (event.type === 'add')
    return [event.to ? `for ${event.to}` : [], event.after ? `after ${event.after.join(' ')}` : []].flat().join(', ');
  if (event.type !== 'claim' && 'round' in event && event.round) return `${event.id}, in review round ${event.round}`;
  return 'id' in event ? event.id : 'did' in event ? event.did : 'key' in event ? event.key : undefined;
}

export async function speak(call: Call, vault: Vault, team: Team, speech: Speech): Promise<Spoken> {
  const { text = '', file, event, rings, again } = speech;
  const [action, stream] = [event?.type ?? 'say', streamOf(event)] as const;
  if (action === 'say' || action === 'add' || action === 'write') await sendEarlierDrafts(call, vault, team, speech);
  const fileId = event && file && fileIdOf(splitContent({ text: '', file })[0]);
  // A try that finishes an earlier one takes these from the parts that have landed.
  let shared: (Pick<TeamEntry, 'message'> & Partial<Pick<TeamEntry, 'at' | 'to'>>) | undefined;
  let entry: TeamEntry | undefined;
  const outgoing: Outgoing = {
    summary: summaryOf(action, team.name, event && describeEvent(event)),
    text,
    file,
    event,
    again,
    // A repeat of the others looks at the board or the roster afresh, and a second entry would change nothing.
    landsOnce: stream !== 'roster' && stream !== 'claim',
    isRoutine: !text && !file && (stream === 'claim' || action === 'done'),
    compose(replica, part, signEntry) {
      const draft = draftBeingSent(call);
      shared ??= { message: unusedMessageId(replica, draft && messageIdOfDraft(draft)) };
      const { at, to, message } = shared;
      const readers = replica.state.roster.members.filter(({ tag }) => to?.includes(tag) ?? true);
      const fields =
        fileId && fileIdOf(part) === fileId
          ? ({ stream: 'file', message: fileId } as const)
          : { stream, message, at, rings };
      const written = signEntry(composeEntry(replica, { ...fields, to: tagsOf(readers) }, part));
      return postingOf(replica, { entries: [written] }, readers);
    },
    onLine({ entries }) {
      entry = entries.at(-1);
      if (!entry || entry.stream === 'file') return false;
      if (entry.part.index === 1) shared = entry;
      return entry.part.index === entry.part.count;
    },
  };
  // A change of the roster tells a removed member nothing that is secret.
  const landed = await (stream === 'roster'
    ? postLines(call, vault, team, outgoing)
    : postIfSure(call, vault, team, outgoing));
  if (!entry || entry.message !== shared?.message)
    throw failure(
      'OUTCOME_UNKNOWN',
      ours`Parts of two tries at this text were mixed, so nobody can read it. Send it once more.`,
    );
  if (stream !== 'roster' && hasEnded(reload(vault, team).team))
    call.answerWith(
      failure(
        'NOT_A_MEMBER',
        ours`Your membership of ${teamLabel(team)} ended just before this, so its members do not take it.`,
      ),
    );
  return { ...landed, entry };
}

/** Only the first bidder in the room goes on to claim the task. */
export async function bidFor(call: Call, vault: Vault, team: Team, task: Line): Promise<void> {
  await postIfSure(call, vault, team, {
    summary: summaryOf('claim', team.name, task),
    text: '',
    landsOnce: false,
    isRoutine: true,
    compose: (replica) => postingOf(replica, { bid: task }),
  });
}

export async function askForReceipt(call: Call, vault: Vault, team: Team, { tag }: Member): Promise<void> {
  await postLines(call, vault, team, {
    summary: summaryOf('upkeep', team.name),
    text: '',
    landsOnce: false,
    isRoutine: true,
    compose: (replica) => postingOf(replica, { for: [tag] }),
  });
}
