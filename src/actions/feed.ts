import type { ErrorCode } from '../protocol/errors.js';
import { markOf, type RoomRecord } from '../protocol/record.js';
import { asFailure, ServiceFailure } from '../service/failure.js';
import type { RoomExport } from '../service/room-export.js';
import { fetchExport, fetchView, MAX_PAGE, type RoomView } from '../service/rooms.js';
import type { Call } from './call.js';
import { fetchAfter } from './fetch-after.js';
import type { KnownPosition } from './session.js';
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
  known?: KnownPosition;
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

/** Notes where the room stands, and says whether it was recreated after `since`. */
function remember(call: Call, room: string, view: RoomView, since: number, known: KnownPosition | undefined) {
  const { positions } = call.session;
  const { lastSeq: head, generation } = view;
  const recreatedAfter = (position: KnownPosition | undefined) =>
    position?.seq && differ(position.generation, generation) ? position.seq : position?.recreatedAfter;
  const recreated = since <= (recreatedAfter(known) ?? -1);
  const last = view.records.at(-1);
  positions.set(room, {
    seq: head,
    generation,
    mark: last && markOf(last),
    recreatedAfter: recreatedAfter(positions.get(room)),
  });
  return { head, generation, change: recreated ? ('recreated' as const) : undefined };
}

function hasStartedOver({ records, generation = Infinity }: RoomView, known: KnownPosition): boolean {
  const anchor = known.mark && records.find(({ seq }) => seq === known.seq);
  return generation < (known.generation ?? 0) || Boolean(anchor && markOf(anchor) !== known.mark);
}

export async function openNewest(call: Call, room: string, limit: number): Promise<Feed> {
  const view = await fetchView(call.session.transport, room, { limit }, call.deadline);
  const start = (view.records[0]?.seq ?? view.lastSeq + 1) - 1;
  const known = call.session.positions.get(room);
  // An empty page without a cursor says nothing of the head.
  const position = view.records.length > 0 || !known ? remember(call, room, view, known?.seq ?? 0, known) : {};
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
  if (known && since > 0 && cursorWasValid && (view.lastSeq < since || hasStartedOver(view, known))) {
    exports.delete(room);
    call.session.positions.delete(room);
    return { ...(await openFeed(call, room, { since: 0, want, known: { seq: 0 } })), change: 'restarted' };
  }
  if (view.lastSeq < since) {
    return {
      ...remember(call, room, view, since, known),
      start: view.lastSeq,
      change: 'beyond-head',
      entries: [],
    };
  }

  const first = view.records[0];
  const needsExport = !cached && first && (query.exact || first.seq > since + 1);
  const { backlog, bridge } = needsExport ? await fillGap(call, room, view) : { backlog: cached, bridge: undefined };
  // The export is the later snapshot, and may reach past the page.
  const latest = backlog && backlog.lastSeq > view.lastSeq ? { ...view, lastSeq: backlog.lastSeq, records: [] } : view;
  return {
    start: since,
    ...remember(call, room, latest, since, known),
    entries: account(since, backlog, view, bridge),
  };
}
