import type { Call } from '../core/call.js';
import type { ErrorCode } from '../protocol/errors.js';
import type { LostRange, NotFetched, RoomChange, SeqRange } from '../protocol/gaps.js';
import type { Name } from '../protocol/names.js';
import type { RoomRecord } from '../protocol/record.js';
import { MINUTE_MS } from '../protocol/time.js';
import { ServiceFailure } from '../service/failure.js';
import type { RoomExport } from '../service/room-export.js';
import type { RoomView } from '../service/rooms.js';
import { fetchView, MAX_PAGE } from '../service/rooms.js';
import type { Position } from '../store/rooms.js';
import { awaitExport, cachedExport, dropExport } from './downloads.js';
import { fetchAfter } from './fetch-after.js';
import { contradicts, differ, positionOf, recreatedAfter } from './position.js';

export type Entry = { record: RoomRecord; source?: string } | { lost: LostRange } | { notFetched: NotFetched };

/** What follows a cursor. The entries account for each seq after `start` in turn, though they may end before `head`. */
export interface Feed {
  start: number;
  head: number;
  generation?: number;
  change?: RoomChange;
  /** The room is not the one that the known position was taken in. */
  hasStartedOver?: boolean;
  /** The caller's own cursor was used, not the newest page. */
  wasGivenCursor?: boolean;
  /** The record at `start`, if the room still has it. */
  anchor?: RoomRecord;
  /** The known position, if it lies too far back to see whether it still holds. */
  unchecked?: Position;
  entries: Iterable<Entry>;
}

export interface FeedQuery {
  since: number;
  /** Where the room stood when it was last read. */
  known?: Position;
  /** An earlier position, at or after `since`, that no read has checked. */
  unchecked?: Position;
  /** Take the records from the export, byte for byte, even where a page would do. */
  exact?: boolean;
  /** The entries must reach the head, so a cached export that the room has run away from will not do. */
  whole?: boolean;
  /** Make no request if a cached export holds what follows, and was checked a moment ago. */
  trustsRecentCheck?: boolean;
  /** Where only the export of a large, fast room could fill a gap, name the gap as passed over instead. */
  skipsLargeExport?: boolean;
  /** How long to wait for an export. Default: as long as the call can. */
  patienceMs?: number;
}

const RECENT_CHECK_MS = 2000;
/** A room that has had no more messages than this has a small export. */
const SMALL_ROOM = 2000;
const RACING_PAGE_MS = 5 * MINUTE_MS;

/** What to say of a gap between the export and the page. Undefined leaves it to the next feed. */
type Bridge = ((gap: SeqRange) => Entry) | undefined;
type Tail = Pick<RoomView, 'records' | 'lastSeq'>;

/** Joins an export and the page after it, naming every seq that neither has. */
export function* entriesAfter(start: number, view: Tail, backlog?: RoomExport, bridge?: Bridge): Generator<Entry> {
  let cursor = start;
  const lostBefore = (seq: number): Entry => ({ lost: { from: cursor + 1, to: seq - 1, reason: 'gone' } });

  for (const line of backlog?.after(start) ?? []) {
    if (line.record.seq <= cursor) continue;
    if (line.record.seq > cursor + 1) yield lostBefore(line.record.seq);
    yield line;
    cursor = line.record.seq;
  }

  const first = view.records[0];
  if (first && first.seq > cursor + 1) {
    const entry = bridge?.({ from: cursor + 1, to: first.seq - 1 });
    if (entry) yield entry;
    if (!entry || 'notFetched' in entry) return;
    cursor = first.seq - 1;
  }

  for (const record of view.records) {
    if (record.seq <= cursor) continue;
    if (record.seq > cursor + 1) yield lostBefore(record.seq);
    yield { record };
    cursor = record.seq;
  }
  if (view.lastSeq > cursor) yield lostBefore(view.lastSeq + 1);
}

/** A large room in which a whole page arrives within minutes. Its export would be needed again on the next call. */
function isRacing({ lastSeq, records }: RoomView): boolean {
  const [first = 0, last = 0] = [records[0], records[MAX_PAGE - 1]].map((record) => Date.parse(record?.ts ?? ''));
  return lastSeq > SMALL_ROOM && last - first < RACING_PAGE_MS;
}

async function fillGap(
  call: Call,
  room: Name,
  view: RoomView,
  query: FeedQuery,
): Promise<{ backlog?: RoomExport; bridge: Bridge }> {
  const lost = (reason: LostRange['reason']) => (gap: SeqRange) => ({ lost: { ...gap, reason } });
  const notFetched = (code: ErrorCode, isDownloading?: true) => (gap: SeqRange) => ({
    notFetched: { ...gap, code, ...(isDownloading && { isDownloading }) },
  });
  if (query.skipsLargeExport && isRacing(view)) return { bridge: lost('passed') };
  const backlog = await awaitExport(call, room, view, query.patienceMs);
  if (!backlog) return { bridge: notFetched('TIMEOUT', true) };

  if (backlog instanceof ServiceFailure)
    return {
      bridge: backlog.code === 'NOT_FOUND' ? lost('no-export') : notFetched(backlog.code),
    };
  // An export has no end marker: it is whole only if it reaches the page.
  return {
    backlog: differ(backlog.generation, view.generation) ? undefined : backlog,
    bridge: notFetched('BAD_REPLY'),
  };
}

const recordAt = (backlog: RoomExport | undefined, seq: number) => backlog?.after(seq - 1).next().value?.record;

function isOutdated(cached: RoomExport, view: RoomView): boolean {
  const last = positionOf(cached.lastSeq, recordAt(cached, cached.lastSeq));
  return view.lastSeq < cached.lastSeq || differ(cached.generation, view.generation) || contradicts(last, view.records);
}

function hasStartedOver(known: Position, since: number, view: RoomView): boolean {
  // An empty page shows the true head only where that is below the cursor.
  const hasShrunk = view.lastSeq < known.seq && (view.records.length > 0 || view.lastSeq < since);
  return hasShrunk || (view.generation ?? Infinity) < (known.generation ?? 0) || contradicts(known, view.records);
}

export async function openNewest(call: Call, room: Name, limit: number, known?: Position): Promise<Feed> {
  const view = await fetchView(call, room, { limit });
  const { records, lastSeq: head, generation } = view;
  const start = (records[0]?.seq ?? head + 1) - 1;
  const startedOver = known && hasStartedOver(known, 0, view);
  if (records.length > 0) call.session.heads.set(room, head);
  return {
    start,
    head,
    generation,
    change: startedOver || (known?.seq && differ(known.generation, generation)) ? 'recreated' : undefined,
    hasStartedOver: startedOver,
    entries: entriesAfter(start, view),
  };
}

/** The service answers a cursor with its newest page. This fills the gap before that page from the room's export. */
export async function openFeed(call: Call, room: Name, query: FeedQuery): Promise<Feed> {
  const { since, known } = query;
  const { session } = call;
  const candidate = cachedExport(session, room);
  const cached = recordAt(candidate, since + 1) && candidate;
  if (cached && query.trustsRecentCheck && performance.now() - cached.checkedAt < RECENT_CHECK_MS) {
    const { lastSeq: head, generation } = cached;
    return {
      start: since,
      head,
      generation,
      wasGivenCursor: true,
      entries: entriesAfter(since, { records: [], lastSeq: 0 }, cached),
    };
  }
  const view = await fetchAfter(call, room, Math.max(since, cached?.lastSeq ?? 0), MAX_PAGE);
  // A download has ended while that request was under way.
  if ((session.exports.get(room) ?? candidate) !== candidate) return openFeed(call, room, query);
  // Only a page that overlaps the cached export shows that it continues it.
  const joinsOn = !cached || (view.records[0]?.seq ?? 0) <= cached.lastSeq;
  if (cached && (isOutdated(cached, view) || (query.whole && !joinsOn))) {
    dropExport(session, room);
    return openFeed(call, room, query);
  }
  if (cached && joinsOn) {
    cached.extend(view.records);
    cached.checkedAt = performance.now();
  }

  const { records, generation } = view;
  const first = records[0];
  let startedOver = known !== undefined && hasStartedOver(known, since, view);
  const needsExport = !cached && first && (query.exact || first.seq > since + 1) && !(startedOver && since > 0);
  const { backlog, bridge } = needsExport
    ? await fillGap(call, room, view, query)
    : { backlog: cached, bridge: undefined };
  startedOver ||= [known, query.unchecked].some(
    (position) => position && contradicts(position, [recordAt(backlog, position.seq) ?? [], records].flat()),
  );
  if (startedOver && since > 0) {
    if (!needsExport) dropExport(session, room);
    return {
      ...(await openFeed(call, room, { ...query, since: 0, known: undefined, unchecked: undefined })),
      change: 'restarted',
      hasStartedOver: true,
      wasGivenCursor: true,
    };
  }

  // The export is the later snapshot, and may reach past the page.
  const head = Math.max(view.lastSeq, backlog?.lastSeq ?? 0);
  session.heads.set(room, head);
  if (head < since) return { start: head, head, generation, change: 'beyond-head', entries: [] };
  const isRecreated = since > 0 && since <= (recreatedAfter(known, generation) ?? 0);
  return {
    start: since,
    head,
    generation,
    change: isRecreated ? 'recreated' : undefined,
    hasStartedOver: startedOver,
    wasGivenCursor: since > 0,
    anchor: [...records, recordAt(backlog, since)].find((record) => record?.seq === since),
    entries: entriesAfter(since, joinsOn ? view : { records: [], lastSeq: 0 }, backlog, bridge),
  };
}

/**
 * A feed that starts past the known record has not looked at it, and its position is about to replace that one. While a
 * page still reaches back that far, one request shows a restart. After that, it is left to whoever reads from there.
 */
export async function lookingBack(call: Call, room: Name, feed: Feed, known: Position | undefined): Promise<Feed> {
  if (!known?.mark || feed.change || feed.hasStartedOver) return feed;
  const firstChecked = feed.wasGivenCursor ? feed.start : feed.start + 1;
  if (known.seq >= firstChecked) return feed;
  if (feed.head - known.seq >= MAX_PAGE) return { ...feed, unchecked: known };
  const { records } = await fetchView(call, room, { since: known.seq - 1, limit: MAX_PAGE });
  // Whoever holds the known position as a cursor is not this reader, and has yet to be told.
  return contradicts(known, records)
    ? { ...feed, change: 'recreated', hasStartedOver: true, wasGivenCursor: false }
    : feed;
}
