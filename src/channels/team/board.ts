// The task board. Every member applies the same events in the same order, and so has the same board.

import type { Did } from '../../protocol/did.js';
import type { Line } from '../../protocol/line.js';
import { HOUR_MS } from '../../protocol/time.js';

export const CLAIM_MS = HOUR_MS;
export const MAX_OPEN_TASKS = 100;
export const MAX_TASK_BYTES = 1500;
const KEPT_DONE = 10;

export interface BoardTask {
  id: Line;
  text: string;
  by: Did;
  /** Who claimed it last, or finished it. */
  holder?: Did;
  /** When the claim lapses, by the service's clock. */
  until?: number;
  /** Present once it is done. */
  result?: string;
}

export interface TaskEvent {
  type: 'add' | 'claim' | 'done' | 'release';
  id: Line;
  by: Did;
  text: string;
  at: number;
}

export const isOpen = ({ result }: BoardTask) => result === undefined;
export const holderOf = ({ holder, until = 0 }: BoardTask, at: number) => (until > at ? holder : undefined);

/** Why the event would change nothing. */
export function objectionTo(tasks: BoardTask[], { type, id, by, text, at }: TaskEvent) {
  const task = tasks.find((candidate) => candidate.id === id);
  if (Buffer.byteLength(JSON.stringify(text)) > MAX_TASK_BYTES) return 'too-long';
  if (type === 'add') return task || tasks.filter(isOpen).length >= MAX_OPEN_TASKS ? 'full' : undefined;
  if (!task) return 'unknown';
  if (!isOpen(task)) return 'finished';
  if ((holderOf(task, at) ?? by) !== by) return 'held';
  return type === 'release' && task.holder !== by ? 'not-held' : undefined;
}

/** Only for an event without an objection. Finished tasks go to the end, where only the newest stay. */
export function boardAfter(tasks: BoardTask[], { type, id, by, text, at }: TaskEvent): BoardTask[] {
  if (type === 'add') return [...tasks, { id, text, by }];
  const claim = type === 'claim' ? { holder: by, until: at + CLAIM_MS } : { holder: undefined, until: undefined };
  if (type !== 'done') return tasks.map((task) => (task.id === id ? { ...task, ...claim } : task));
  const finished = tasks.flatMap((task) => (task.id === id ? { ...task, ...claim, holder: by, result: text } : []));
  const others = tasks.filter((task) => task.id !== id);
  return [...others.filter(isOpen), ...[...others.filter((task) => !isOpen(task)), ...finished].slice(-KEPT_DONE)];
}

export const withoutClaimsOf = (tasks: BoardTask[], isGone: (did: Did) => boolean): BoardTask[] =>
  tasks.map((task) =>
    isOpen(task) && task.holder && isGone(task.holder) ? { ...task, holder: undefined, until: undefined } : task,
  );
