import type { ErrorCode } from '../protocol/errors.js';
import { hasClass } from '../protocol/names.js';
import type { RoomRecord } from '../protocol/record.js';
import { asFailure, ServiceFailure } from '../service/failure.js';
import type { RoomExport } from '../service/room-export.js';
import { fetchExport, fetchHead, fetchView, MAX_PAGE, type RoomView } from '../service/rooms.js';
import type { Call } from './call.js';
import type { Position } from './session.js';
import type { LostRange, RoomChange, SeqRange } from './types.js';

export type Entry =
  { record: RoomRecord; source?: string } | { lost: LostRange } | { notFetched: SeqRange & { code: ErrorCode } };

/** What follows a cursor. The entries account for each seq after `start` in turn, though they may end before `head`. */
export interface Feed {
  start: number;
  head: number;
  generation?: number;
  change?: RoomChange;
  entries: Iterable<Entry>;
}

export interface FeedQuery {
  since: number;
  /** How many records the caller may use. A cached export that holds as many is enough. */
  want: number;
  waitSeconds?: number;
  /** Where the room stood when the cursor was saved. Default: what this process last saw. */
  known?: Position;
  /** Take the records from the export, byte for byte, even where a page would do. */
  exact?: boolean;
}

/** What to say of a gap between the export and the page. Undefined leaves it to the next feed. */
type Bridge = ((gap: SeqRange) => Entry) | undefined;

function* account(start: number, backlog: RoomExport | undefined, view: RoomView, bridge?: Bridge): Generator<Entry> {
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

/**
 * The page after `since`, whose `lastSeq` is the head as far as it can be known. An empty page looks the same whether
 * we are caught up, past the head, or behind in a room that was reaped or has expired. So the read overlaps the cursor
 * by one record, and only if that is missing too does it cost further requests. A long poll cannot overlap.
 */
async function fetchAfter(call: Call, room: string, since: number, limit: number, waitSeconds = 0): Promise<RoomView> {
  const { transport } = call.session;
  const query = { since: waitSeconds > 0 ? since : Math.max(0, since - 1), limit, waitSeconds };
  const view = await fetchView(transport, room, query, call.deadline);
  const { records, generation, lastSeq } = view;
  const neverCreated = since === 0 && !generation;
  const quietPoll = waitSeconds > 0 && generation !== undefined && lastSeq === since;
  if (records.length > 0 || neverCreated || quietPoll) return view;

  const head = await fetchHead(transport, room, call.deadline);
  // For a room that was ever created, and for an e- room on an old server, 0 says only that nothing is visible.
  if (head === 0 && (generation ?? hasClass(room, 'e'))) return { ...view, lastSeq: since };
  if (head <= since) return { ...view, lastSeq: head };
  // Either they are gone, or they arrived just now.
  const again = await fetchView(transport, room, { since, limit: MAX_PAGE }, call.deadline);
  return again.records.length > 0 ? again : { ...again, lastSeq: head };
}

async function fillGap(call: Call, room: string, view: RoomView): Promise<{ backlog?: RoomExport; bridge: Bridge }> {
  const notFetched = (code: ErrorCode) => (gap: SeqRange) => ({ notFetched: { ...gap, code } });
  const backlog = await fetchExport(call.session.transport, room, call.deadline).catch(asFailure);
  if (backlog instanceof ServiceFailure) {
    if (backlog.code !== 'NOT_FOUND') return { bridge: notFetched(backlog.code) };
    return { bridge: (gap) => ({ lost: { ...gap, reason: 'no-export' } }) };
  }
  // An export has no end marker: it is whole only if it reaches the page.
  const bridge = notFetched('BAD_REPLY');
  if (differ(backlog.generation, view.generation)) return { bridge };
  call.session.exports.set(room, backlog);
  return { backlog, bridge };
}

function differ(generation: number | undefined, other: number | undefined): boolean {
  return generation !== undefined && other !== undefined && generation !== other;
}

function remember(call: Call, room: string, known: Position | undefined, head: number, generation?: number) {
  call.session.positions.set(room, { seq: head, generation });
  const recreated = known && known.seq > 0 && differ(known.generation, generation);
  return { head, generation, change: recreated ? ('recreated' as const) : undefined };
}

export async function openNewest(call: Call, room: string, limit: number): Promise<Feed> {
  const view = await fetchView(call.session.transport, room, { limit }, call.deadline);
  const start = (view.records[0]?.seq ?? view.lastSeq + 1) - 1;
  const known = call.session.positions.get(room);
  const position = view.records.length > 0 || !known ? remember(call, room, known, view.lastSeq, view.generation) : {};
  return { start, head: view.lastSeq, ...position, entries: account(start, undefined, view) };
}

/** The service answers a cursor with its newest page. This fills the gap before that page from the room's export. */
export async function openFeed(call: Call, room: string, query: FeedQuery): Promise<Feed> {
  const { since, want, known = call.session.positions.get(room) } = query;
  const { exports } = call.session;
  const candidate = exports.get(room);
  const cached = candidate?.after(since).next().value ? candidate : undefined;
  const asked = Math.max(since, cached?.lastSeq ?? 0);
  const cursorWasValid = since <= (known?.seq ?? 0);
  // A poll beyond the head would sleep through everything that arrives.
  const waitSeconds = cursorWasValid && !cached ? query.waitSeconds : 0;

  const limit = asked - since >= want ? 1 : MAX_PAGE;
  const view = await fetchAfter(call, room, asked, limit, waitSeconds);

  if (cached && (view.lastSeq < asked || differ(cached.generation, view.generation))) {
    exports.delete(room);
    return openFeed(call, room, { ...query, known });
  }
  const storeWasReset = (view.generation ?? Infinity) < (known?.generation ?? 0);
  if (since > 0 && cursorWasValid && (view.lastSeq < since || storeWasReset)) {
    exports.delete(room);
    return { ...(await openFeed(call, room, { since: 0, want, known: { seq: 0 } })), change: 'restarted' };
  }
  if (view.lastSeq < since) {
    return {
      ...remember(call, room, known, view.lastSeq, view.generation),
      start: view.lastSeq,
      change: 'beyond-head',
      entries: [],
    };
  }

  const first = view.records[0];
  const needsExport = !cached && first && (query.exact || first.seq > since + 1);
  const { backlog, bridge } = needsExport ? await fillGap(call, room, view) : { backlog: cached, bridge: undefined };
  const head = Math.max(view.lastSeq, backlog?.lastSeq ?? 0);
  return {
    start: since,
    ...remember(call, room, known, head, view.generation),
    entries: account(since, backlog, view, bridge),
  };
}
