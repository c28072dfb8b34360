import type { RoomRecord } from '../../protocol/record.js';
import type { Account } from '../../store/account.js';
import type { NewItem } from '../../store/mail-history.js';
import type { Place } from '../../store/places.js';
import type { Entry, Feed } from './feed.js';
import { type Fields, Filer } from './filer.js';
import type { NotFetched, Omission, SeqRange } from './page.js';
import { positionOf } from './position.js';

/** Bounds how long one transaction takes, also under a flood. */
const ENTRIES_PER_BATCH = 1000;

/**
 * How to keep a record, or the reason to count it instead. `passed` only names its seq, `unwanted` drops it as a search
 * does, and `later` leaves it and all after it on the service for now.
 */
export type Sorted =
  | Pick<NewItem, 'detail' | 'pool' | 'digest' | 'bundle' | 'alert' | 'isOurs'>
  | Omission
  | 'passed'
  | 'unwanted'
  | 'later';

/** How one kind of place stores what arrives. */
export interface Intake {
  /** The pool for what stands in for records. */
  pool: number;
  /** Records of a range that the service has lost, if we have them ourselves. */
  recall?(range: SeqRange): RoomRecord[];
  /** Runs inside the transaction, so it can store what the records mean as well. `unread` counts the thread's items. */
  begin(records: RoomRecord[]): { thread: number; sort(record: RoomRecord, unread: number): Sorted };
}

function* withRecalled(entries: Iterable<Entry>, intake: Intake): Generator<Entry> {
  for (const entry of entries) {
    if (!('lost' in entry) || entry.lost.reason === 'passed') {
      yield entry;
      continue;
    }
    let { from } = entry.lost;
    for (const record of intake.recall?.(entry.lost) ?? []) {
      if (record.seq < from) continue;
      if (record.seq > from) yield { lost: { ...entry.lost, from, to: record.seq - 1 } };
      yield { record };
      from = record.seq + 1;
    }
    if (from <= entry.lost.to) yield { lost: { ...entry.lost, from } };
  }
}

export function* inBatches(entries: Iterable<Entry>): Generator<Entry[]> {
  let batch: Entry[] = [];
  for (const entry of entries) {
    if (batch.push(entry) < ENTRIES_PER_BATCH) continue;
    yield batch;
    batch = [];
  }
  yield batch;
}

/** Only the fields that we know, since a record may carry others. */
export const fieldsOf = ({ seq, ts, from, text, nonce, sig }: RoomRecord) => ({ seq, ts, from, text, nonce, sig });

function itemFor(record: RoomRecord, sorted: Exclude<Sorted, 'unwanted' | 'later'>, pool: number): Fields {
  if (typeof sorted === 'object') return { kind: 'record', ...sorted, ...fieldsOf(record) };
  return { kind: sorted === 'passed' ? 'lost' : 'omitted', detail: sorted, pool };
}

/** Stores entries and moves the cursor over them, in one transaction. Returns the new place, if more can follow. */
function storeBatch(account: Account, place: Place, feed: Feed, entries: Entry[], intake: Intake): Place | undefined {
  const { start, head, generation, change, anchor } = feed;
  const { pool } = intake;
  const current = account.places.get(place.id);
  // Another process has been here first.
  if (current?.seq !== place.seq || current.mark !== place.mark || current.generation !== place.generation)
    return undefined;

  const { thread, sort } = intake.begin(entries.flatMap((entry) => ('record' in entry ? entry.record : [])));
  const filer = new Filer(account, { ...place, thread }, 'peer' in place);
  if (change) filer.add({ from: start + 1, to: start }, { kind: 'change', detail: change, pool });
  let reached: [seq: number, record?: RoomRecord] | undefined =
    start !== place.seq || !place.mark ? [start, anchor] : undefined;
  const isWhole = entries.every((entry) => {
    if ('notFetched' in entry) return false;
    if ('lost' in entry) {
      filer.add(entry.lost, { kind: 'lost', detail: entry.lost.reason, pool });
      reached = [entry.lost.to];
      return true;
    }
    const { record } = entry;
    const sorted = sort(record, filer.unread);
    if (sorted === 'later') return false;
    if (sorted !== 'unwanted') filer.add({ from: record.seq, to: record.seq }, itemFor(record, sorted, pool));
    reached = [record.seq, record];
    return true;
  });
  filer.flush();
  const position = reached && positionOf(reached[0], reached[1]);
  const changes = {
    ...position,
    generation,
    head,
    ...(position && position.seq !== place.seq && { movedAt: Date.now() }),
  };
  account.places.update(place, changes);
  return isWhole ? { ...place, ...changes } : undefined;
}

/** Puts what is new in a place into the store. Nothing is consumed by that: it waits there, unread. */
export function storeFeed(account: Account, place: Place, feed: Feed, intake: Intake): NotFetched | undefined {
  const { change, head, generation, anchor } = feed;
  if (!change && head === place.seq && generation === place.generation && (place.mark || !anchor)) return undefined;
  let [current, rest] = [place, feed];
  for (const entries of inBatches(withRecalled(feed.entries, intake))) {
    const next = account.database.transaction(() => storeBatch(account, current, rest, entries, intake));
    const last = entries.at(-1);
    if (!next) return last && 'notFetched' in last ? last.notFetched : undefined;
    [current, rest] = [next, { ...feed, start: next.seq, change: undefined, anchor: undefined }];
  }
  return undefined;
}
