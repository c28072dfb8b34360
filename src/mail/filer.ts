import type { Omission, SeqRange } from '../protocol/gaps.js';
import type { RoomRecord } from '../protocol/record.js';
import type { Feed } from '../rooms/feed.js';
import type { Account } from '../store/account.js';
import type { Cursor } from '../store/cursors.js';
import type { Item, ItemContent, NewItem, StoredRecord } from '../store/items.js';
import type { Arrival, BatchReader } from './intake.js';

/**
 * How to keep a record, or the reason to count it instead. `passed` only names its seq, `unwanted` drops it as a search
 * does, and `later` leaves it and all after it on the service for now.
 */
export type Sorted =
  | (Pick<StoredRecord, 'role' | 'quota' | 'digest' | 'messageId' | 'alert'> & { isSilent?: boolean })
  | Omission
  | 'passed'
  | 'unwanted'
  | 'later';

export interface Filing {
  /** The quota for items that only count or name messages. */
  quota: number;
  /** A conversation numbers the lines of all its rooms in one sequence. Anywhere else, the numbers are the seqs. */
  spansRooms?: boolean;
  /** The peer posts again what the service has dropped. */
  isResent?: boolean;
  /** `unread` counts the thread's items. */
  sort(record: RoomRecord, unread: number): Sorted;
}

/** Only the fields that we know, since a record may carry others. */
export const fieldsOf = ({ seq, ts, from, text, nonce, sig }: RoomRecord) => ({ seq, ts, from, text, nonce, sig });

export function contentFor(
  record: RoomRecord,
  sorted: Exclude<Sorted, 'unwanted' | 'later'>,
  quota: number,
): ItemContent {
  if (typeof sorted !== 'object')
    return sorted === 'passed' ? { kind: 'lost', reason: sorted, quota } : { kind: 'omitted', reason: sorted, quota };
  const { isSilent: _, ...kept } = sorted;
  return { kind: 'record', ...kept, ...fieldsOf(record) };
}

/** Neighbouring messages that are left out for this same reason share one item. */
const runOf = (item: ItemContent) =>
  item.kind === 'omitted' || (item.kind === 'lost' && item.reason === 'passed') ? item.reason : undefined;

/** Appends arrivals to a thread, merging each run of records that are left out for the same reason. */
export class Filer implements BatchReader {
  #unread: number;
  #last: number;
  readonly #highest: number;
  #run?: NewItem | Item;

  constructor(
    private readonly account: Account,
    private readonly cursor: Cursor,
    { change, start }: Pick<Feed, 'change' | 'start'>,
    private readonly filing: Filing,
  ) {
    this.#unread = account.mail.countUnread(cursor.thread);
    this.#last = account.history.lastNumber(cursor.thread);
    this.#highest = this.#last;
    const latest = account.mail.latestUnread(cursor.thread);
    if (latest && runOf(latest)) this.#run = latest;
    if (change) this.#add({ from: start + 1, to: start }, { kind: 'change', reason: change, quota: filing.quota });
  }

  take(arrival: Arrival): 'later' | undefined {
    const { quota, sort, isResent } = this.filing;
    if ('lost' in arrival) {
      const reason = arrival.lost.reason === 'gone' && isResent ? 'resent' : arrival.lost.reason;
      this.#add(arrival.lost, { kind: 'lost', reason, quota }, reason === 'resent');
      return undefined;
    }
    const { record } = arrival;
    if (this.#isStored(record)) return undefined;
    const sorted = sort(record, this.#unread);
    if (sorted === 'later') return sorted;
    const isSilent = typeof sorted === 'object' && sorted.isSilent;
    if (sorted !== 'unwanted')
      this.#add({ from: record.seq, to: record.seq }, contentFor(record, sorted, quota), isSilent);
    return undefined;
  }

  /** After a rollback the room is read again from its start. */
  #isStored({ seq, ts, text }: RoomRecord): boolean {
    const stored =
      !this.filing.spansRooms && seq <= this.#highest && this.account.history.recordAt(this.cursor.thread, seq);
    return Boolean(stored && stored.role !== 'rewound' && stored.ts === ts && stored.text === text);
  }

  #add({ from, to }: SeqRange, content: ItemContent, isSilent = false): void {
    const first = this.filing.spansRooms ? Math.max(from, this.#last + 1) : from;
    this.#last = first + to - from;
    const run = this.#run;
    if (run && runOf(run) === runOf(content) && run.last === first - 1) {
      run.last = this.#last;
      return;
    }
    this.finish();
    const item = { room: this.cursor.room, first, last: this.#last, ...content };
    // With nothing unread before it, a line of our own or a receipt is no part of any news.
    const isUnread = this.#unread > 0 || !isSilent;
    if (isUnread) this.#unread++;
    if (runOf(content)) this.#run = item;
    else this.account.mail.add(this.cursor.thread, item, isUnread);
  }

  finish(): void {
    const run = this.#run;
    this.#run = undefined;
    if (run && 'id' in run) this.account.mail.lengthen(run);
    else if (run) this.account.mail.add(this.cursor.thread, run, true);
  }
}
