// Who should hear of a change on the board, and who should be woken for it.

import { TALK_LIFE_MS } from '../../../mail/resending.js';
import type { Did } from '../../../protocol/did.js';
import type { Line } from '../../../protocol/line.js';
import type { BoardTask } from './board.js';
import { claimsOf, holderOf, KEPT_CLAIMS, lapsing, waitsFor } from './board.js';
import type { TeamEntry } from './entry.js';
import { taskOfEntry } from './entry.js';
import { readyFor } from './objections.js';
import { formerMemberOf, memberOf } from './roster.js';
import type { TeamState } from './state.js';

/** What no entry says in so many words. `key` is the same each time that it is found. */
export interface TaskNews {
  kind: 'task';
  what: 'ready' | 'lapsed' | 'released';
  task: Line;
  by: Did;
  key: string;
}

/** Whether it was written for us, and lately. A newcomer finds the rest on the board. */
export const isFreshFor = ({ roster }: TeamState, me: Did, now: number, { to, at }: TeamEntry) =>
  to.includes((memberOf(roster, me) ?? formerMemberOf(roster, me))?.tag ?? '') && at + TALK_LIFE_MS > now;

/** The tasks that waited for this one alone, and that nobody holds. */
export const madeReadyBy = (tasks: BoardTask[], id: Line, at: number) =>
  tasks.filter(
    (task) => !task.done && !holderOf(task, at) && task.after?.includes(id) && waitsFor(tasks, task).length === 0,
  );

/** Agents who cannot do a task would otherwise wake each other with it for ever. */
const isPassedAround = (task: BoardTask, me: Did) =>
  claimsOf(task).length > KEPT_CLAIMS || claimsOf(task).some(({ by, releasedBy }) => by === me && releasedBy === me);

type Cause = Pick<TeamEntry, 'id' | 'by' | 'at'>;

/** The tasks that we can claim now, and could not before. */
export function newlyReady(before: BoardTask[], after: BoardTask[], me: Did, { id: key, by, at }: Cause): TaskNews[] {
  const known = readyFor(before, me, at).map(({ id }) => id);
  return readyFor(after, me, at).flatMap((task) =>
    known.includes(task.id) ? [] : { kind: 'task', what: 'ready', task: task.id, by, key },
  );
}

/** After another member's entry has changed the board. One that adds or reopens a task is news by itself. */
export function newsOfEntry(before: BoardTask[], after: BoardTask[], me: Did, entry: TeamEntry): TaskNews[] {
  const { id: key, by, event } = entry;
  if (event?.type === 'release' && event.holder === me)
    return [{ kind: 'task', what: 'released', task: event.id, by, key }];
  const isFreeing =
    event?.type === 'release'
      ? !after.some((task) => task.id === event.id && isPassedAround(task, me))
      : event?.type === 'done' || event?.type === 'cancel';
  return isFreeing ? newlyReady(before, after, me, entry) : [];
}

/** The claims whose lapse we have not dealt with: our own, those on our tasks, and those on a task that we could take. */
export const untoldLapses = ({ tasks, lapsesToldUntil = 0 }: TeamState, me: Did) =>
  tasks.flatMap((task) =>
    lapsing(task)
      .filter(({ by, until }) => until > lapsesToldUntil && [by, task.author, task.to ?? me].includes(me))
      .map((claim) => ({ task, ...claim })),
  );

/** Only for a home that has just read to the room's end, where a renewal would be. */
export function takeLapses(state: TeamState, me: Did, now: number): TaskNews[] {
  const lapsed = untoldLapses(state, me).filter(({ until }) => until <= now);
  state.lapsesToldUntil = now;
  const ready = lapsed.length > 0 ? readyFor(state.tasks, me, now) : [];
  return lapsed.flatMap(({ task, by, token }) => {
    const isFreed = ready.includes(task) && task.claim?.token === token && !isPassedAround(task, me);
    const what = by === me || task.author === me ? 'lapsed' : isFreed && 'ready';
    return what ? { kind: 'task', what, task: task.id, by, key: token } : [];
  });
}

const MAX_UNTOUCHED = 5;

/** Agents that only pile up tasks, or pass one to and fro, are getting nowhere. `task` and `tasks` are from before the entry. */
export function isProgress(tasks: BoardTask[], { event, stream }: TeamEntry, task: BoardTask | undefined): boolean {
  if (event?.type === 'add') return tasks.filter(({ done, claim }) => !done && !claim).length < MAX_UNTOUCHED;
  return event?.type === 'claim' ? !task?.claim : stream === 'board';
}

/** Everyone is shown a message or a change of the board. It wakes only those who have something to do. */
export function shouldRing({ tasks, roster }: TeamState, me: Did, entry: TeamEntry): boolean {
  const task = tasks.find(({ id }) => id === taskOfEntry(entry));
  const type = entry.event?.type;
  if (task && type === 'add') return task.to ? task.to === me : waitsFor(tasks, task).length === 0;
  if (task && type === 'reopen') return (task.reopened?.finisher ?? task.to ?? me) === me;
  if (task && type === 'cancel') return task.claim?.by === me || task.to === me;
  return entry.rings?.includes(memberOf(roster, me)?.tag ?? '') ?? true;
}
