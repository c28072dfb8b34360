import { type ErrorCode, hasCode, toTechnocoreError } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';
import { MINUTE_MS } from '../../protocol/time.js';
import { ServiceFailure } from '../../service/failure.js';
import type { Account } from '../../store/account.js';
import type { Spot } from './await-arrival.js';
import type { Assembled } from './bundles.js';
import type { Outcome, PageBuilder, Step } from './page-builder.js';
import type { Select } from './search.js';
import type { Query, Source } from './source.js';
import { isStoredRecord, type StoredRecord, stepOf } from './stored-steps.js';

const ITEMS_PER_QUERY = 200;

/** What is particular to a conversation or a team. */
export interface StoredThread {
  label: Line;
  /** A number without an item is no loss. */
  isSparse?: boolean;
  thread(): number;
  spots(): Spot[];
  /** Fetches what is new into the store, and returns any failure. */
  catchUp(): Promise<ErrorCode | undefined>;
  notices?(): Line[];
  presenter(select: Select): (line: StoredRecord) => Outcome;
  contentOf(line: StoredRecord): Assembled;
}

export function faultOf(fetching: Promise<{ code: ErrorCode } | undefined>): Promise<ErrorCode | undefined> {
  return fetching.then(
    (gap) => gap?.code,
    (error: unknown) => {
      if (error instanceof ServiceFailure || hasCode(error, 'FILE_ERROR')) return toTechnocoreError(error).code;
      throw error;
    },
  );
}

/** A history in the store, which outlasts the service's. Reading it consumes no mail. */
export class StoredSource implements Source {
  readonly label: Line;

  constructor(
    private readonly account: Account,
    private readonly stored: StoredThread,
  ) {
    this.label = stored.label;
  }

  spots(): Spot[] {
    return this.stored.spots();
  }

  *#stepsAfter(since: number, end: number, select: Select): Generator<Step> {
    const present = this.stored.presenter(select);
    const missing = (from: number, to: number): Step[] =>
      this.stored.isSparse ? [] : [{ lost: { from, to, reason: 'not-stored' } }];
    for (let cursor = since; cursor < end; ) {
      const items = this.account.mail.after(this.stored.thread(), cursor, ITEMS_PER_QUERY);
      if (items.length === 0) return yield* missing(cursor + 1, end);
      for (const item of items) {
        if (item.first > cursor + 1) yield* missing(cursor + 1, item.first - 1);
        yield stepOf({ ...item, first: Math.max(item.first, cursor + 1) }, present);
        cursor = item.last;
      }
    }
  }

  async seqMinutesAgo(minutes: number): Promise<number> {
    await this.stored.catchUp();
    return this.account.mail.numberAt(this.stored.thread(), new Date(Date.now() - minutes * MINUTE_MS).toISOString());
  }

  async contentAt(number: number): Promise<Assembled> {
    const find = () => this.account.mail.after(this.stored.thread(), number - 1, 1).find(({ last }) => last === number);
    if (!find()) await this.stored.catchUp();
    const line = find();
    return line && isStoredRecord(line) && ['peer', 'own', 'part'].includes(line.detail ?? '')
      ? this.stored.contentOf(line)
      : undefined;
  }

  async fill(builder: PageBuilder, { since, limit, newest, select }: Query): Promise<void> {
    // What is stored can be shown whatever becomes of this.
    const fault = await this.stored.catchUp();
    const { places, mail } = this.account;
    const id = this.stored.thread();
    const [lastNumber, behind] = [mail.lastNumber(id), places.behind(id)];
    const warning = fault
      ? ours`This is what is stored here. Newer messages could not be fetched (${fault}); try again.`
      : behind > 0 && ours`Newer messages wait on the service until the inbox has delivered the unread ones.`;
    const { notices } = builder.page;
    for (const notice of [warning, ...(this.stored.notices?.() ?? [])])
      if (notice && !notices.includes(notice)) notices.push(notice);

    const head = lastNumber + behind;
    if (since !== undefined && since > head)
      return builder.addAll({ start: lastNumber, head, change: 'beyond-head', steps: [] });
    const start = since ?? mail.numberBefore(id, limit);
    const run = { start, head, steps: this.#stepsAfter(start, lastNumber, select) };
    if (since === undefined || newest) builder.addNewest(run);
    else builder.addAll(run);
  }
}
