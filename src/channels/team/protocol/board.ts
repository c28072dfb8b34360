// A task, as a function of the set of its entries, in any order.

import type { Did } from '../../../protocol/did.js';
import type { Line } from '../../../protocol/line.js';
import { HOUR_MS } from '../../../protocol/time.js';
import { inTimeOrder, keyOfMessage, subjectOfMessage, type TeamEntry } from './entry.js';
import type { TeamEvent } from './formats.js';

export const CLAIM_MS = HOUR_MS;
export const MAX_OPEN_TASKS = 100;
export const MAX_TASK_BYTES = 1500;
export const KEPT_DONE = 10;
export const KEPT_CLAIMS = 3;

export interface Claim {
  by: Did;
  /** The id of its first entry, which renewals and its release name. */
  token: string;
  from: number;
  until: number;
  releasedBy?: Did;
}

export interface BoardTask {
  id: Line;
  text: string;
  addedAt: number;
  author?: Did;
  /** Only this member can claim it. */
  to?: Did;
  /** The tasks that must end first. */
  after?: Line[];
  /** How often it has been reopened. An end or a claim counts only in the round that it names. */
  round?: number;
  reopened?: { by: Did; comment: string; finisher?: Did };
  /** The latest, whether or not it has lapsed, and a few before it. */
  claim?: Claim;
  earlierClaims?: Claim[];
  /** `at` is that of the last end, so that it only ever rises. */
  done?: { by: Did; result: string; at: number; isCancelled?: boolean };
  /** That of the latest round which ended with one. `key` is that of the `done` message. */
  file?: { by: Did; key: string; subject: string; round?: number };
}

function claimsIn(entries: TeamEntry[], old?: Claim): Claim[] {
  const [claims, releases] = [new Map<string, Claim>(), new Map<string, TeamEntry>()];
  if (old) claims.set(`${old.by}${old.token}`, old);
  for (const entry of entries) {
    const { id, by, at, event } = entry;
    if (event?.type !== 'claim' && event?.type !== 'release') continue;
    const token = event.of ?? id;
    const key = `${(event.type === 'release' && event.holder) || by}${token}`;
    if (event.type === 'release') releases.set(key, releases.get(key) ?? entry);
    else claims.set(key, { by, token, from: claims.get(key)?.from ?? at, until: at + CLAIM_MS });
  }
  return [...claims].map(([key, claim]) => {
    const release = releases.get(key);
    return release ? { ...claim, until: Math.min(claim.until, release.at), releasedBy: release.by } : claim;
  });
}

/** The latest first. Two overlap only where a break hid one from the other's author. */
function winning(claims: Claim[]): Claim[] {
  const loses = (claim: Claim) =>
    claims.some((other) => other.token < claim.token && other.from < claim.until && claim.from < other.until);
  return claims.filter((each) => !loses(each)).sort((a, b) => b.until - a.until);
}

const roundOf = ({ event }: TeamEntry) => (event && 'round' in event ? (event.round ?? 0) : 0);
const ofType = (entries: TeamEntry[], type: TeamEvent['type'], round: number) =>
  entries.filter((entry) => entry.event?.type === type && roundOf(entry) === round);
const finisherOf = ({ event, by }: TeamEntry) => (event?.type === 'done' && event.by) || by;

/** Work that was done counts, though someone cancelled it unawares. */
function endOf(entries: TeamEntry[], round: number): BoardTask['done'] {
  const ends = [...ofType(entries, 'done', round), ...ofType(entries, 'cancel', round)];
  const [first] = ends;
  if (!first) return undefined;
  const at = Math.max(...ends.map((each) => each.at));
  return {
    by: finisherOf(first),
    result: first.text,
    at,
    ...(first.event?.type === 'cancel' && { isCancelled: true }),
  };
}

export const fileSubjectOf = ({ event, by }: TeamEntry) =>
  event?.type === 'done' && event.file ? subjectOfMessage(by, event.file) : undefined;

function fileOf(entries: TeamEntry[]): BoardTask['file'] {
  const results = entries.filter(
    (entry) => ofType(entries, 'done', roundOf(entry))[0] === entry && fileSubjectOf(entry),
  );
  const [latest] = results.sort((a, b) => roundOf(b) - roundOf(a));
  const subject = latest && fileSubjectOf(latest);
  return latest && subject
    ? { by: latest.by, key: keyOfMessage(latest), subject, round: roundOf(latest) || undefined }
    : undefined;
}

function reopeningOf(entries: TeamEntry[], round: number): BoardTask['reopened'] {
  const [[reopening], [finishing]] = [ofType(entries, 'reopen', round), ofType(entries, 'done', round - 1)];
  return reopening && { by: reopening.by, comment: reopening.text, finisher: finishing && finisherOf(finishing) };
}

type IsStillIn = (did: Did, since: number) => boolean;

function asAdded(id: Line, { text, at, by, event }: TeamEntry, isStillIn: IsStillIn): BoardTask {
  const { to, after } = event?.type === 'add' ? event : {};
  return { id, text, addedAt: at, author: by, to: to && isStillIn(to, at) ? to : undefined, after };
}

/** Undefined until its `add` is held, unless the former protocol left it as `old`. Claims and assignments end with a membership. */
export function taskOf(id: Line, unordered: TeamEntry[], isStillIn: IsStillIn, old?: BoardTask): BoardTask | undefined {
  const entries = inTimeOrder(unordered);
  const added = entries.find(({ event }) => event?.type === 'add');
  const task = added ? asAdded(id, added, isStillIn) : old;
  if (!task) return undefined;
  const round = entries.reduce((most, entry) => Math.max(most, entry.stream === 'claim' ? 0 : roundOf(entry)), 0);
  const [inRound, first] = [entries.filter((entry) => roundOf(entry) === round), round === 0 ? old : undefined];
  const [claim, ...earlier] = winning(
    claimsIn(inRound, first?.claim).filter(({ by, from }) => isStillIn(by, from) && by === (task.to ?? by)),
  );
  return {
    ...task,
    round: round || undefined,
    reopened: reopeningOf(entries, round),
    claim,
    earlierClaims: earlier.length > 0 ? earlier.slice(0, KEPT_CLAIMS) : undefined,
    done: endOf(entries, round) ?? first?.done,
    file: fileOf(entries),
  };
}

export const holderOf = ({ claim, done }: BoardTask, at: number) =>
  !done && claim && claim.until > at ? claim.by : undefined;

export const claimsOf = ({ claim, earlierClaims = [] }: BoardTask) => (claim ? [claim, ...earlierClaims] : []);

/** The claims that run out, or will, with the task unfinished and no new claim of the same member. */
export function lapsing(task: BoardTask): Claim[] {
  const [{ done }, claims] = [task, claimsOf(task)];
  const isLatest = (claim: Claim) => claims.find(({ by }) => by === claim.by) === claim;
  return claims.filter(
    (claim) => !claim.releasedBy && isLatest(claim) && !(done && (done.at <= claim.until || done.by === claim.by)),
  );
}

/** A task that was cancelled holds up no other. */
export const waitsFor = (tasks: BoardTask[], { after = [], done }: BoardTask) =>
  done ? [] : after.filter((id) => tasks.some((other) => other.id === id && !other.done));

/** The open tasks, oldest first. Then those that have ended: the newest, and any whose result an open one needs. */
export function boardWith(tasks: BoardTask[], changed: BoardTask[]): BoardTask[] {
  const all = [...new Map([...tasks, ...changed].map((task) => [task.id, task])).values()];
  all.sort((a, b) => (a.done?.at ?? a.addedAt) - (b.done?.at ?? b.addedAt) || (a.id < b.id ? -1 : 1));
  const [open, ended] = [all.filter(({ done }) => !done), all.filter(({ done }) => done)];
  const needed = new Set(open.flatMap(({ after = [] }) => after));
  return [...open, ...ended.filter(({ id }, at) => at >= ended.length - KEPT_DONE || needed.has(id))];
}
