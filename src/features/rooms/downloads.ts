// A busy room's export can take minutes on a slow link, longer than a tool call lasts. So a download belongs to the
// process, and any call can wait for it.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Call } from '../../core/call.js';
import type { Session } from '../../core/session.js';
import { readCachedExport, saveCachedExport } from '../../home/export-cache.js';
import type { Name } from '../../protocol/names.js';
import type { RoomRecord } from '../../protocol/record.js';
import { MINUTE_MS } from '../../protocol/time.js';
import { Deadline } from '../../service/deadline.js';
import { asFailure, ServiceFailure } from '../../service/failure.js';
import type { Link } from '../../service/link.js';
import { RoomExport } from '../../service/room-export.js';
import { fetchExport, fetchView, MAX_PAGE, type RoomView } from '../../service/rooms.js';

const LONGEST_DOWNLOAD_MS = 15 * MINUTE_MS;
/** The busiest room fills a page in nine seconds. */
const POLL_INTERVAL_MS = 3000;
/** What a call keeps for its result. */
const FINISHING_MS = 2500;

type Download = Promise<RoomExport | ServiceFailure>;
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

/** Without this, a busy room would be another export ahead by the time that this one arrives. */
async function followMeanwhile(link: Link, room: Name, records: RoomRecord[]): Promise<void> {
  for (;;) {
    await link.deadline.pause(POLL_INTERVAL_MS);
    const view = await fetchView(link, room, { since: records.at(-1)?.seq, limit: MAX_PAGE }).catch(asFailure);
    if (!(view instanceof ServiceFailure)) records.push(...view.records);
  }
}

async function download(session: Session, room: Name, view: RoomView): Download {
  const { service, closing } = session;
  const finished = new AbortController();
  const stop = () => finished.abort();
  closing.addEventListener('abort', stop);
  const link = { service, deadline: new Deadline(LONGEST_DOWNLOAD_MS, finished.signal) };
  const meanwhile = [...view.records];
  followMeanwhile(link, room, meanwhile).catch(() => {});
  try {
    const backlog = await fetchExport(link, room).catch(asFailure);
    if (backlog instanceof ServiceFailure || backlog.generation !== (view.generation ?? backlog.generation))
      return backlog;
    backlog.extend(meanwhile);
    session.exports.set(room, backlog);
    saveCachedExport(session.settings.home, cacheKey(session, room), backlog);
    return backlog;
  } finally {
    closing.removeEventListener('abort', stop);
    stop();
  }
}

/** `view` is the room's newest page. Undefined if the download is still under way when the call can wait no longer. */
export async function awaitExport(
  call: Call,
  room: Name,
  view: RoomView,
  patienceMs = Infinity,
): Promise<Awaited<Download> | undefined> {
  const { session, caller } = call;
  const running = downloads.get(session) ?? new Map<Name, Download>();
  downloads.set(session, running);
  const pending = running.get(room) ?? download(session, room, view).finally(() => running.delete(room));
  running.set(room, pending);

  const given = new AbortController();
  const waitMs = Math.min(
    patienceMs,
    caller.hasNoTimeLimit ? LONGEST_DOWNLOAD_MS : call.deadline.remainingMs - FINISHING_MS,
  );
  const signal = caller.signal ? AbortSignal.any([caller.signal, given.signal]) : given.signal;
  const outcome = Promise.race([pending, sleep(Math.max(0, waitMs), undefined, { signal })]).finally(() =>
    given.abort(),
  );
  return caller.hasNoTimeLimit ? call.ask(outcome) : outcome;
}
