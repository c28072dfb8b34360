import type { Account } from '../../store/account.js';
import type { Item, NewItem } from '../../store/mail-history.js';
import type { Place } from '../../store/places.js';
import type { SeqRange } from './page.js';

export type Fields = Omit<NewItem, 'room' | 'first' | 'last'>;

const standsForRecords = ({ kind, detail }: Fields) => kind === 'omitted' || (kind === 'lost' && detail === 'passed');

/** Appends items to a thread, merging each run of records that are left out for the same reason. */
export class Filer {
  /** How many items are unread in the thread. */
  unread: number;
  #last: number;
  #run?: NewItem | Item;

  constructor(
    private readonly account: Account,
    private readonly place: Place,
    /** A conversation numbers the lines of all its rooms in one sequence. Anywhere else, the numbers are the seqs. */
    private readonly isShared: boolean,
  ) {
    const { mail } = account;
    this.unread = mail.backlog(place.thread).items;
    this.#last = mail.history.lastNumber(place.thread);
    const latest = mail.latestUnread(place.thread);
    if (latest && standsForRecords(latest)) this.#run = latest;
  }

  add({ from, to }: SeqRange, fields: Fields): void {
    const first = this.isShared ? Math.max(from, this.#last + 1) : from;
    this.#last = first + to - from;
    const run = this.#run;
    if (run && run.kind === fields.kind && run.detail === fields.detail && run.last === first - 1) {
      run.last = this.#last;
      return;
    }
    this.flush();
    const item = { room: this.place.room, first, last: this.#last, ...fields };
    // With nothing unread before it, a line of our own is no part of any news.
    const isUnread = this.unread > 0 || !fields.isOurs;
    if (isUnread) this.unread++;
    if (standsForRecords(fields)) this.#run = item;
    else this.account.mail.add(this.place.thread, item, isUnread);
  }

  flush(): void {
    const run = this.#run;
    this.#run = undefined;
    if (run && 'id' in run) this.account.mail.lengthen(run);
    else if (run) this.account.mail.add(this.place.thread, run, true);
  }
}
