// What a member should not do to a task. Once written, an entry counts all the same.

import type { TaskAction } from '../../../core/task.js';
import type { Did } from '../../../protocol/did.js';
import type { Line } from '../../../protocol/line.js';
import type { BoardTask } from './board.js';
import { holderOf, MAX_OPEN_TASKS, MAX_TASK_BYTES, waitsFor } from './board.js';

export interface TaskChange {
  type: Exclude<TaskAction, 'list'>;
  id: Line;
  by: Did;
  text: string;
  at: number;
  /** The team's. */
  owner?: Did;
}

export type Objection =
  'too-long' | 'full' | 'unknown' | 'finished' | 'cancelled' | 'open' | 'held' | 'not-held' | 'assigned' | 'waiting';

export function objectionTo(tasks: BoardTask[], { type, id, by, text, at, owner }: TaskChange): Objection | undefined {
  const task = tasks.find((candidate) => candidate.id === id);
  const ifFull = tasks.filter(({ done }) => !done).length >= MAX_OPEN_TASKS ? 'full' : undefined;
  if (Buffer.byteLength(JSON.stringify(text)) > MAX_TASK_BYTES) return 'too-long';
  if (type === 'add') return ifFull;
  if (!task) return 'unknown';
  if (type === 'reopen') return task.done ? ifFull : 'open';
  if (task.done) return task.done.isCancelled ? 'cancelled' : 'finished';
  const holder = holderOf(task, at);
  const overrules = (type === 'release' || type === 'cancel') && (by === task.author || by === owner);
  if (holder && holder !== by && !overrules) return 'held';
  if (type === 'release') return holder || task.claim?.by === by ? undefined : 'not-held';
  if (holder || overrules) return undefined;
  if ((task.to ?? by) !== by) return 'assigned';
  return type !== 'cancel' && waitsFor(tasks, task).length > 0 ? 'waiting' : undefined;
}

/** What this member could claim, in the order in which it should: its own work first, and last what others must mend. */
export function readyFor(tasks: BoardTask[], by: Did, at: number): BoardTask[] {
  const rank = ({ to, reopened }: BoardTask) => (reopened?.finisher === by ? 0 : to ? 1 : reopened?.finisher ? 3 : 2);
  return tasks
    .filter((task) => !holderOf(task, at) && !objectionTo(tasks, { type: 'claim', id: task.id, by, text: '', at }))
    .sort((a, b) => rank(a) - rank(b));
}
