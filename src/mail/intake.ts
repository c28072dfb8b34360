// How mail gets into the store: what arrived and the cursor change in one transaction. Nothing is consumed by that.

import type { Call } from '../core/call.js';
import type { NotFetched, SeqRange } from '../protocol/gaps.js';
import type { RoomRecord } from '../protocol/record.js';
import type { Entry, Feed, FeedQuery } from '../rooms/feed.js';
import { entriesAfter, openFeed } from '../rooms/feed.js';
import { contradicts, differ, positionOf } from '../rooms/position.js';
import type { Account } from '../store/account.js';
import type { Cursor } from '../store/cursors.js';

/** Bounds how long one transaction takes, also under a flood. */
const ENTRIES_PER_BATCH = 1000;
const MAX_FEEDS = 20;

export type Arrival = Exclude<Entry, { notFetched: NotFetched }>;

/** Stores one batch, inside its transaction. */
export interface BatchReader {
  /** `later` leaves this and all after it on the service for now. */
  take(arrival: Arrival): 'later' | undefined;
  finish(isAtHead: boolean): void;
}

/** What a channel does with the arrivals in one room. */
export interface Intake {
  /** For work that cannot be done inside the transaction. It runs before `begin`, with the same records. */
  prepare?(records: RoomRecord[]): Promise<void>;
  begin(cursor: Cursor, feed: Feed, records: RoomRecord[]): BatchReader;
  /** Records of a range that the service has lost, if we have them ourselves. */
  ownCopies?(range: SeqRange): RoomRecord[];
  /** Called in place of `begin` when nothing is new. It returns false if `begin` must run all the same. */
  onNoNews?(feed: Feed): boolean;
}

function* withOwnCopies(entries: Iterable<Entry>, intake: Intake): Generator<Entry> {
  for (const entry of entries) {
    if (!('lost' in entry) || entry.lost.reason === 'passed') {
      yield entry;
      continue;
    }
    let { from } = entry.lost;
    for (const record of intake.ownCopies?.(entry.lost) ?? []) {
      if (record.seq < from) continue;
      if (record.seq > from) yield { lost: { ...entry.lost, from, to: record.seq - 1 } };
      yield { record };
      from = record.seq + 1;
    }
    if (from <= entry.lost.to) yield { lost: { ...entry.lost, from } };
  }
}

function* inBatches(entries: Iterable<Entry>): Generator<Entry[]> {
  let batch: Entry[] = [];
  for (const entry of entries) {
    if (batch.push(entry) < ENTRIES_PER_BATCH) continue;
    yield batch;
    batch = [];
  }
  yield batch;
}

const recordsIn = (entries: Entry[]) => entries.flatMap((entry) => ('record' in entry ? entry.record : []));

/** Why a feed was not stored to its end. `moved`: the cursor is no longer where the feed goes on. */
type Stop = NotFetched | 'later' | 'moved';

function storeBatch(
  { cursors }: Account,
  cursor: Cursor,
  feed: Feed,
  entries: Entry[],
  intake: Intake,
): Stop | undefined {
  const { start, head, generation, anchor } = feed;
  const current = cursors.get(cursor.id);
  // Another process has been here first.
  if (current?.seq !== cursor.seq || current.mark !== cursor.mark || current.generation !== cursor.generation)
    return 'moved';
  const reader = intake.begin(current, feed, recordsIn(entries));
  let [seq, record] = [start, anchor];
  let stop: Stop | undefined;
  for (const entry of entries) {
    const verdict = 'notFetched' in entry ? entry.notFetched : reader.take(entry);
    if (verdict) stop = verdict;
    else if ('lost' in entry) [seq, record] = [entry.lost.to, undefined];
    else if ('record' in entry) [seq, record] = [entry.record.seq, entry.record];
    if (stop) break;
  }
  reader.finish(!stop && seq >= head);
  // The room may have forgotten the record at the cursor, whose mark is then all that we have of it.
  const position = seq === cursor.seq && cursor.mark && !record ? {} : positionOf(seq, record);
  cursors.update(cursor, { ...position, generation, head, ...(seq !== cursor.seq && { movedAt: Date.now() }) });
  return stop;
}

async function storeFeed(account: Account, cursor: Cursor, feed: Feed, intake: Intake): Promise<Stop | undefined> {
  const { change, head, generation, anchor } = feed;
  const isSilent = !change && head === cursor.seq && generation === cursor.generation && (cursor.mark || !anchor);
  if (isSilent && (intake.onNoNews?.(feed) ?? true)) return undefined;
  let [reached, rest] = [cursor, feed];
  for (const entries of inBatches(withOwnCopies(feed.entries, intake))) {
    if (intake.prepare) await intake.prepare(recordsIn(entries));
    const stop = account.database.transaction(() => {
      const outcome = storeBatch(account, reached, rest, entries, intake);
      reached = account.cursors.get(cursor.id) ?? reached;
      return outcome;
    });
    if (stop) return stop;
    const last = entries.at(-1);
    rest = {
      ...feed,
      start: reached.seq,
      change: undefined,
      anchor: last && 'record' in last ? last.record : undefined,
    };
  }
  return undefined;
}

/** Fetches a room up to its head into the store. Returns what could not be fetched. */
export async function fetchInto(
  call: Call,
  account: Account,
  { id }: Cursor,
  intake: Intake,
  query: Omit<FeedQuery, 'since'> = {},
): Promise<NotFetched | undefined> {
  let cursor = account.cursors.get(id);
  for (let feeds = 1; cursor; feeds++) {
    const feed = await openFeed(call, cursor.room, { ...query, since: cursor.seq, known: cursor });
    const stop = await storeFeed(account, cursor, feed, intake);
    if (typeof stop === 'object') return stop;
    cursor = account.cursors.get(id);
    // It can still be behind if a cached export ran out, or if another process or the reader moved the cursor.
    if (!cursor || stop === 'later' || cursor.seq >= feed.head) break;
    if (feeds === MAX_FEEDS || !call.deadline.allows(2000))
      return { from: cursor.seq + 1, to: feed.head, code: 'BUSY' };
  }
  return undefined;
}

/** Stores the newest records that came with the answer to our post, which saves a read. False if they do not join on to what is stored. */
export async function storeEcho(
  account: Account,
  cursor: Cursor,
  records: RoomRecord[],
  intake: Intake,
): Promise<boolean> {
  const { seq: start, generation } = cursor;
  const [anchor, head] = [records.find(({ seq }) => seq === start), records.at(-1)?.seq ?? 0];
  if (start === 0 ? records[0]?.seq !== 1 : !anchor || contradicts(cursor, records)) return false;
  const entries = entriesAfter(start, { records, lastSeq: head });
  return !(await storeFeed(
    account,
    cursor,
    { start, head, generation: anchor && generation, anchor, entries },
    intake,
  ));
}

/** Whether the room has lost every line that we had read, and not just its oldest. */
export function hasLostRoom(cursor: Cursor, { start, head, anchor, generation }: Feed): boolean {
  if (start < cursor.seq) return true;
  return cursor.seq > 0 && !anchor && (head === start || differ(cursor.generation, generation));
}
