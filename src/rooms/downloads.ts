// A busy room's export can take minutes on a slow link, longer than a tool call lasts. So a download belongs to the
// process, and any call can wait for it.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Call } from '../core/call.js';
import type { Session } from '../core/session.js';
import { readCachedExport, saveCachedExport } from '../home/export-cache.js';
import type { Name } from '../protocol/names.js';
import { MINUTE_MS } from '../protocol/time.js';
import { Deadline } from '../service/deadline.js';
import { asFailure, ServiceFailure } from '../service/failure.js';
import type { Link } from '../service/link.js';
import { MAX_LATER_RECORDS, RoomExport } from '../service/room-export.js';
import type { RoomView } from '../service/rooms.js';
import { fetchExport, fetchView, MAX_PAGE } from '../service/rooms.js';
import { differ } from './position.js';

const LONGEST_DOWNLOAD_MS = 15 * MINUTE_MS;
const UNCLAIMED_MS = 5 * MINUTE_MS;
/** The busiest room fills a page in nine seconds. */
const POLL_INTERVAL_MS = 3000;
/** What a call keeps for its result. */
const FINISHING_MS = 2500;

type Downloaded = RoomExport | ServiceFailure;
interface Download {
  outcome: Promise<Downloaded>;
  /** How many calls are waiting for it. */
  waiters: number;
}
const downloads = new WeakMap<Session, Map<Name, Download>>();

const cacheKey = ({ service }: Session, room: Name) => `${service.url}/r/${room}`;

/** The export that this process holds or, failing that, one that another has left on disk. */
export function cachedExport(session: Session, room: Name): RoomExport | undefined {
  const held = session.exports.get(room);
  const saved = held ? undefined : readCachedExport(session.settings.home, cacheKey(session, room));
  if (saved) session.exports.set(room, new RoomExport(saved.body, saved.generation));
  return session.exports.get(room);
}

export function dropExport(session: Session, room: Name): void {
  session.exports.delete(room);
  saveCachedExport(session.settings.home, cacheKey(session, room), undefined);
}

/**
 * Polls for as long as `take` asks for more. Without this, a busy room would be another export ahead by the time that
 * this one is read. Its pauses do not keep a process alive.
 */
async function follow(link: Link, room: Name, lastSeq: () => number | undefined, take: (view: RoomView) => boolean) {
  while (link.deadline.allows(POLL_INTERVAL_MS)) {
    await sleep(POLL_INTERVAL_MS, undefined, { signal: link.deadline.signal, ref: false });
    const view = await fetchView(link, room, { since: lastSeq(), limit: MAX_PAGE }).catch(asFailure);
    if (!(view instanceof ServiceFailure) && !take(view)) return;
  }
}

/** For an export that arrived after its call had ended, until the next call comes for it. */
function keepCurrent(session: Session, room: Name, backlog: RoomExport): void {
  const link = { service: session.service, deadline: new Deadline(UNCLAIMED_MS, session.closing) };
  const take = ({ records, lastSeq, generation }: RoomView) => {
    if (differ(generation, backlog.generation)) return false;
    backlog.extend(records);
    return backlog.lastSeq >= lastSeq && backlog.checkedAt < 0 && session.exports.get(room) === backlog;
  };
  follow(link, room, () => backlog.lastSeq, take).catch(() => {});
}

async function download(session: Session, room: Name, view: RoomView, isAwaited: () => boolean): Promise<Downloaded> {
  const { service, closing } = session;
  const finished = new AbortController();
  const stop = () => finished.abort();
  closing.addEventListener('abort', stop);
  const link = { service, deadline: new Deadline(LONGEST_DOWNLOAD_MS, finished.signal) };
  const meanwhile = [...view.records];
  const take = ({ records }: RoomView) => meanwhile.push(...records) < MAX_LATER_RECORDS;
  follow(link, room, () => meanwhile.at(-1)?.seq, take).catch(() => {});
  try {
    const backlog = await fetchExport(link, room).catch(asFailure);
    if (backlog instanceof ServiceFailure || backlog.generation !== (view.generation ?? backlog.generation))
      return backlog;
    backlog.extend(meanwhile);
    session.exports.set(room, backlog);
    saveCachedExport(session.settings.home, cacheKey(session, room), backlog);
    if (!isAwaited()) keepCurrent(session, room, backlog);
    return backlog;
  } finally {
    closing.removeEventListener('abort', stop);
    stop();
  }
}

function joinDownload(session: Session, room: Name, view: RoomView): Download {
  const running = downloads.get(session) ?? new Map<Name, Download>();
  downloads.set(session, running);
  const isAwaited = () => Boolean(running.get(room)?.waiters);
  const joined = running.get(room) ?? {
    outcome: download(session, room, view, isAwaited).finally(() => running.delete(room)),
    waiters: 0,
  };
  running.set(room, joined);
  joined.waiters++;
  return joined;
}

/** `view` is the room's newest page. Undefined if the download is still under way when the call can wait no longer. */
export async function awaitExport(
  call: Call,
  room: Name,
  view: RoomView,
  patienceMs = Infinity,
): Promise<Downloaded | undefined> {
  const { session, caller } = call;
  const joined = joinDownload(session, room, view);
  const given = new AbortController();
  const waitMs = Math.min(
    patienceMs,
    caller.hasNoTimeLimit ? LONGEST_DOWNLOAD_MS : call.deadline.remainingMs - FINISHING_MS,
  );
  const signal = caller.signal ? AbortSignal.any([caller.signal, given.signal]) : given.signal;
  const outcome = Promise.race([joined.outcome, sleep(Math.max(0, waitMs), undefined, { signal })]).finally(() => {
    joined.waiters--;
    given.abort();
  });
  return caller.hasNoTimeLimit ? call.ask(outcome) : outcome;
}
