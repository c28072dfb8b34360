// A task, as a function of the set of its entries, in any order.

import type { Did } from '../../../protocol/did.js';
import type { Line } from '../../../protocol/line.js';
import { HOUR_MS } from '../../../protocol/time.js';
import { inTimeOrder, type TeamEntry } from './entry.js';

export const CLAIM_MS = HOUR_MS;
export const MAX_OPEN_TASKS = 100;
export const MAX_TASK_BYTES = 1500;
const KEPT_DONE = 10;

export interface Claim {
  by: Did;
  /** The id of its first entry, which renewals and its release name. */
  token: string;
  from: number;
  until: number;
}

export interface BoardTask {
  id: Line;
  text: string;
  addedAt: number;
  /** The latest, whether or not it has lapsed. */
  claim?: Claim;
  /** `at` is that of the last `done`, so that it only ever rises. */
  done?: { by: Did; result: string; at: number };
}

function claimsIn(entries: TeamEntry[], old?: Claim): Claim[] {
  const [claims, releases] = [new Map<string, Claim>(), new Map<string, number>()];
  if (old) claims.set(`${old.by}${old.token}`, old);
  for (const { id, by, at, event } of entries) {
    if (event?.type !== 'claim' && event?.type !== 'release') continue;
    const token = event.of ?? id;
    const key = `${by}${token}`;
    if (event.type === 'release') releases.set(key, releases.get(key) ?? at);
    else claims.set(key, { by, token, from: claims.get(key)?.from ?? at, until: at + CLAIM_MS });
  }
  return [...claims].flatMap(([key, claim]) => {
    const releasedAt = releases.get(key);
    return releasedAt === undefined ? claim : { ...claim, until: Math.min(claim.until, releasedAt) };
  });
}

/** Undefined until its `add` is held, unless the former protocol left it as `old`. Only present members' claims count. */
export function taskOf(
  id: Line,
  unordered: TeamEntry[],
  isMember: (did: Did) => boolean,
  old?: BoardTask,
): BoardTask | undefined {
  const entries = inTimeOrder(unordered);
  const added = entries.find(({ event }) => event?.type === 'add');
  const task = added ? { id, text: added.text, addedAt: added.at } : old;
  if (!task) return undefined;
  const finished = entries.flatMap(({ event, by, text, at }) =>
    event?.type === 'done' ? { by: event.by ?? by, result: text, at } : [],
  );
  const [first, last] = [finished[0], finished.at(-1)];
  if (first && last) return { ...task, done: { ...first, at: last.at } };
  if (old?.done) return { ...task, done: old.done };
  const claims = claimsIn(entries, old?.claim).filter(({ by }) => isMember(by));
  // Two overlap only where a break hid one from the other's author.
  const loses = (claim: Claim) =>
    claims.some((other) => other.token < claim.token && other.from < claim.until && claim.from < other.until);
  const [claim] = claims.filter((each) => !loses(each)).sort((a, b) => b.until - a.until);
  return { ...task, claim };
}

export const holderOf = ({ claim, done }: BoardTask, at: number) =>
  !done && claim && claim.until > at ? claim.by : undefined;

/** The open tasks, oldest first, and then the newest that are done. */
export function boardWith(tasks: BoardTask[], changed: BoardTask[]): BoardTask[] {
  const all = [...new Map([...tasks, ...changed].map((task) => [task.id, task])).values()];
  const inOrder = (some: BoardTask[]) =>
    some.sort((a, b) => (a.done?.at ?? a.addedAt) - (b.done?.at ?? b.addedAt) || (a.id < b.id ? -1 : 1));
  return [...inOrder(all.filter(({ done }) => !done)), ...inOrder(all.filter(({ done }) => done)).slice(-KEPT_DONE)];
}

export interface TaskChange {
  type: 'add' | 'claim' | 'done' | 'release';
  id: Line;
  by: Did;
  text: string;
  at: number;
}

/** Why a member should not write this. Once written, an entry counts all the same. */
export function objectionTo(tasks: BoardTask[], { type, id, by, text, at }: TaskChange) {
  const task = tasks.find((candidate) => candidate.id === id);
  if (Buffer.byteLength(JSON.stringify(text)) > MAX_TASK_BYTES) return 'too-long';
  if (type === 'add') return tasks.filter(({ done }) => !done).length >= MAX_OPEN_TASKS ? 'full' : undefined;
  if (!task) return 'unknown';
  if (task.done) return 'finished';
  if ((holderOf(task, at) ?? by) !== by) return 'held';
  return type === 'release' && task.claim?.by !== by ? 'not-held' : undefined;
}
