import type { Address } from '../protocol/address.js';
import { isDid } from '../protocol/did.js';
import type { ErrorCode } from '../protocol/errors.js';
import { failure, hasCode } from '../protocol/errors.js';
import type { Line } from '../protocol/line.js';
import { given, ours } from '../protocol/line.js';
import { MINUTE_MS } from '../protocol/time.js';
import type { PageBuilder, Step } from '../rooms/page-builder.js';
import type { Select } from '../rooms/search.js';
import type { Query, Source } from '../rooms/source.js';
import type { Wait } from '../rooms/wait.js';
import type { StoredRecord } from '../store/items.js';
import type { MailContext, ThreadView } from './channel.js';
import { viewOf } from './channel.js';
import type { Assembled } from './long-messages.js';
import { Scheduler } from './scheduler.js';
import { stepOf } from './stored-steps.js';

const ITEMS_PER_QUERY = 200;

export const noSuchConversation = () =>
  failure('NOT_FOUND', ours`There is no such conversation. technocore_status lists their labels.`);

/** A conversation or a team as it is stored, which outlasts what the service holds. Reading it consumes no mail. */
export class Transcript implements Source {
  readonly label: Line;
  readonly isPrivateMail: boolean;
  readonly #scheduler: Scheduler;
  #fault?: ErrorCode;
  /** A wait has just fetched what is new. */
  #isFresh = false;

  constructor(
    private readonly mail: MailContext,
    private readonly address: Address,
  ) {
    this.label = mail.book.labelOf(address);
    const thread = mail.account.cursors.threadAt(address);
    this.isPrivateMail =
      mail.book.isInside(address) || (thread !== undefined && mail.account.history.wasInside(thread.id));
    this.#scheduler = new Scheduler({ ...mail, focus: address });
  }

  #open(): { id: number; view: ThreadView } {
    const thread = this.mail.account.cursors.threadAt(this.address);
    const view = thread && viewOf(this.#scheduler.visits.mail, thread);
    if (thread && view) return { id: thread.id, view };
    throw noSuchConversation();
  }

  /** What is stored can be shown whatever becomes of the fetching. */
  async #fetch(fetching: Promise<void>): Promise<void> {
    const unwritable = await fetching.catch((error: unknown) => {
      if (hasCode(error, 'FILE_ERROR')) return 'FILE_ERROR' as const;
      throw error;
    });
    this.#fault = unwritable ?? this.#scheduler.visits.fault;
  }

  async catchUp(): Promise<void> {
    if (!this.#isFresh) await this.#fetch(this.#scheduler.check());
    this.#isFresh = false;
  }

  async awaitMore(cursor: number, wait: Wait): Promise<boolean> {
    const { id } = this.#open();
    // The first parts of a long message are no news until its last has come.
    const hasMore = () => this.mail.account.history.numberBefore(id, 0) > cursor;
    await this.#fetch(this.#scheduler.wait(wait, hasMore));
    this.#isFresh = true;
    return hasMore() || this.#fault !== undefined;
  }

  *#stepsAfter(since: number, end: number, select: Select): Generator<Step> {
    const { id, view } = this.#open();
    const present = view.presenter(select);
    const missing = (from: number, to: number): Step[] =>
      view.isSparse ? [] : [{ lost: { from, to, reason: 'not-stored' } }];
    for (let cursor = since; cursor < end; ) {
      const items = this.mail.account.history.after(id, cursor, ITEMS_PER_QUERY);
      if (items.length === 0) return yield* missing(cursor + 1, end);
      for (const item of items) {
        if (item.first > cursor + 1) yield* missing(cursor + 1, item.first - 1);
        yield stepOf({ ...item, first: Math.max(item.first, cursor + 1) }, present);
        cursor = item.last;
      }
    }
  }

  async seqMinutesAgo(minutes: number): Promise<number> {
    await this.catchUp();
    return this.mail.account.history.numberAt(
      this.#open().id,
      new Date(Date.now() - minutes * MINUTE_MS).toISOString(),
    );
  }

  async #messageAt(number: number): Promise<StoredRecord | undefined> {
    const find = () => this.mail.account.history.recordAt(this.#open().id, number);
    if (!find()) await this.catchUp();
    const line = find();
    return line && ['peer', 'own', 'part'].includes(line.role ?? '') ? line : undefined;
  }

  async contentAt(number: number): Promise<Assembled> {
    const line = await this.#messageAt(number);
    return line && this.#open().view.contentOf?.(line);
  }

  /** Whoever has a conversation's key can write an unsigned line in it. */
  async isFromInside(number: number): Promise<boolean> {
    const line = this.mail.book.isInside(this.address) && (await this.#messageAt(number));
    return line === undefined || (line && isDid(line.from));
  }

  async fill(builder: PageBuilder, { since, limit, newest, select }: Query): Promise<void> {
    await this.catchUp();
    const { cursors, history } = this.mail.account;
    const { id, view } = this.#open();
    const [lastNumber, behind] = [history.lastNumber(id), cursors.behind(id)];
    const warning = this.#fault
      ? ours`This is what is stored here. Newer messages could not be fetched (${this.#fault}); try again.`
      : behind > 0 && ours`Newer messages wait on the service until the inbox has delivered the unread ones.`;
    builder.page.notices = [...new Set(given([...builder.page.notices, warning, ...(view.notices ?? [])]))];
    const head = lastNumber + behind;
    if (since !== undefined && since > head)
      return builder.addAll({ start: lastNumber, head, change: 'beyond-head', steps: [] });
    const start = since ?? history.numberBefore(id, limit);
    const run = { start, head, steps: this.#stepsAfter(start, lastNumber, select) };
    if (since === undefined || newest) builder.addNewest(run);
    else builder.addAll(run);
  }
}
