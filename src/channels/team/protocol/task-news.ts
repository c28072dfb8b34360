// Who should hear of a change on the board, and who should be woken for it.

import { TALK_LIFE_MS } from '../../../mail/resending.js';
import type { Did } from '../../../protocol/did.js';
import type { Line } from '../../../protocol/line.js';
import type { BoardTask } from './board.js';
import { holderOf, lapsing, waitsFor } from './board.js';
import type { TeamEntry } from './entry.js';
import { taskOfEntry } from './entry.js';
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

/** After another member's entry has changed the task, which was as `before`. */
export function newsOfEntry(tasks: BoardTask[], me: Did, entry: TeamEntry, before: BoardTask): TaskNews[] {
  const { id: key, by, event } = entry;
  if (event?.type === 'release')
    return event.holder === me ? [{ kind: 'task', what: 'released', task: before.id, by, key }] : [];
  const ready = before.done ? [] : madeReadyBy(tasks, before.id, entry.at).filter(({ to = me }) => to === me);
  return ready.map(({ id }) => ({ kind: 'task', what: 'ready', task: id, by, key }));
}

/** Of our claims, and of those on our tasks, the ones whose lapse we have not dealt with. */
export const untoldLapses = ({ tasks, lapsesToldUntil = 0 }: TeamState, me: Did) =>
  tasks.flatMap((task) =>
    lapsing(task)
      .filter(({ by, until }) => until > lapsesToldUntil && (by === me || task.author === me))
      .map((claim) => ({ task: task.id, ...claim })),
  );

/** Only for a home that has just read to the room's end, where a renewal would be. */
export function takeLapses(state: TeamState, me: Did, now: number): TaskNews[] {
  const lapsed = untoldLapses(state, me).filter(({ until }) => until <= now);
  state.lapsesToldUntil = now;
  return lapsed.map(({ task, by, token }) => ({ kind: 'task', what: 'lapsed', task, by, key: token }));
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
