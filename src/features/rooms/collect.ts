import type { Call } from '../../core/call.js';
import type { RoomRecord } from '../../protocol/record.js';
import type { Account } from '../../store/account.js';
import type { NewItem } from '../../store/mail.js';
import type { Place } from '../../store/places.js';
import { type Entry, type Feed, openFeed } from './feed.js';
import type { NotFetched, Omission, SeqRange } from './page.js';
import { positionOf } from './position.js';

/** Bounds how long one transaction takes, also under a flood of lines that are only counted. */
const ENTRIES_PER_BATCH = 1000;

/** How to keep a record, or the reason to count it instead. */
export type Sorted = Pick<NewItem, 'detail' | 'pool' | 'digest'> | Omission;

/** How one kind of place stores what arrives. */
export interface Intake {
  /** No more is fetched while this many items are unread. The rest waits on the service. */
  capacity: number;
  /** The pool for what stands in for records. */
  pool?: number;
  /** Records of a range that the service has lost, if we have them ourselves. */
  recall?(range: SeqRange): RoomRecord[];
  /** Runs inside the transaction, so it can store what the records mean as well. */
  begin(records: RoomRecord[]): { thread: number; sort(record: RoomRecord): Sorted };
}

function* withRecalled(entries: Iterable<Entry>, intake: Intake): Generator<Entry> {
  for (const entry of entries) {
    if (!('lost' in entry)) {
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

/** Only the fields that we know, since a record may carry others. */
export const fieldsOf = ({ seq, ts, from, text, nonce, sig }: RoomRecord) => ({ seq, ts, from, text, nonce, sig });

/** Appends items to a thread, merging each run of records that are counted for the same reason. */
class Filer {
  /** How many more items may be stored. */
  space: number;
  #last: number;
  #run?: NewItem;

  constructor(
    private readonly account: Account,
    private readonly place: Place,
    private readonly intake: Intake,
    /** A conversation numbers the lines of all its rooms in one sequence. Anywhere else, the numbers are the seqs. */
    private readonly isShared: boolean,
  ) {
    this.space = intake.capacity - account.mail.backlog(place.thread).items;
    this.#last = account.mail.lastNumber(place.thread);
  }

  add({ from, to }: SeqRange, fields: Omit<NewItem, 'room' | 'first' | 'last'>): void {
    const first = this.isShared ? Math.max(from, this.#last + 1) : from;
    this.#last = first + to - from;
    if (fields.kind === 'omitted' && this.#run && this.#run.detail === fields.detail) {
      this.#run.last = this.#last;
      return;
    }
    this.flush();
    this.space--;
    const item = { room: this.place.room, first, last: this.#last, ...fields };
    if (fields.kind === 'omitted') this.#run = { ...item, pool: this.intake.pool };
    else
      this.account.mail.add(
        this.place.thread,
        fields.kind === 'record' ? item : { ...item, pool: this.intake.pool },
        true,
      );
  }

  flush(): void {
    if (this.#run) this.account.mail.add(this.place.thread, this.#run, true);
    this.#run = undefined;
  }
}

/** Stores a feed's entries and moves the place's cursor over them, in one transaction. */
export function storeFeed(account: Account, place: Place, feed: Feed, intake: Intake): NotFetched | undefined {
  const { start, head, generation, change } = feed;
  if (!change && head === place.seq && generation === place.generation) return undefined;
  const entries: Entry[] = [];
  for (const entry of withRecalled(feed.entries, intake)) if (entries.push(entry) === ENTRIES_PER_BATCH) break;

  return account.database.transaction(() => {
    const current = account.places.get(place.id);
    // Another process has been here first.
    if (current?.seq !== place.seq || current.mark !== place.mark || current.generation !== place.generation)
      return undefined;

    const { thread, sort } = intake.begin(entries.flatMap((entry) => ('record' in entry ? entry.record : [])));
    const filer = new Filer(account, { ...place, thread }, intake, 'peer' in place);
    if (change) filer.add({ from: start + 1, to: start }, { kind: 'change', detail: change });
    let position = start === place.seq ? undefined : positionOf(start, undefined);
    let notFetched: NotFetched | undefined;
    for (const entry of entries) {
      if (filer.space <= 0) break;
      if ('notFetched' in entry) notFetched = entry.notFetched;
      else if ('lost' in entry) {
        filer.add(entry.lost, { kind: 'lost', detail: entry.lost.reason });
        position = positionOf(entry.lost.to, undefined);
      } else {
        const { record } = entry;
        const sorted = sort(record);
        const fields =
          typeof sorted === 'string'
            ? { kind: 'omitted' as const, detail: sorted }
            : { kind: 'record' as const, ...sorted, ...fieldsOf(record) };
        filer.add({ from: record.seq, to: record.seq }, fields);
        position = positionOf(record.seq, record);
      }
    }
    filer.flush();
    account.places.update(place, { ...position, generation, head });
    return notFetched;
  });
}

/** Fetches what is new in a place into the store. Nothing is consumed by that: it waits there, unread. */
export async function collect(
  call: Call,
  account: Account,
  place: Place,
  intake: Intake,
): Promise<NotFetched | undefined> {
  // Topping up a long backlog could cost an export each time.
  if (account.mail.backlog(place.thread).items > intake.capacity / 2) return undefined;
  const feed = await openFeed(call, place.room, { since: place.seq, known: place, want: ENTRIES_PER_BATCH });
  return storeFeed(account, place, feed, intake);
}
