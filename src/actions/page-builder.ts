import type { RoomRecord } from '../protocol/record.js';
import type { Entry, Feed } from './feed.js';
import type { Message, Omission, OutputBudget, Page } from './types.js';

/** A message to show, a reason to count it instead, or undefined where a search passes over it. */
export type Select = (record: RoomRecord) => Message | Omission | undefined;

export const UNLIMITED: OutputBudget = { admit: () => true, admitSection: () => true, reserve: () => {} };

/** Walks feeds into a page. The cursor moves only over what is shown, counted, searched or named as lost. */
export class PageBuilder {
  readonly page: Page;
  /** The limit, the budget or a failed export has ended the page. */
  closed = false;
  #head = 0;
  #entries: Iterator<Entry> = [].values();
  readonly #firstCopies = new Map<string, number>();

  constructor(
    room: string,
    private readonly limit: number,
    private readonly select: Select,
    private readonly budget: OutputBudget,
  ) {
    this.page = { room, messages: [], lastSeq: 0, more: 0, lost: [], omitted: {}, notices: [] };
  }

  open(feed: Feed): void {
    this.#entries = feed.entries[Symbol.iterator]();
    this.#head = feed.head;
    this.page.change ??= feed.change;
    this.#advanceTo(feed.start);
  }

  #advanceTo(seq: number): void {
    this.page.lastSeq = seq;
    this.page.more = Math.max(0, this.#head - seq);
  }

  #show(message: Message): boolean {
    const repeatOf = this.#firstCopies.get(message.text.reveal());
    const shown = repeatOf === undefined ? message : { ...message, repeatOf };
    if (!this.budget.admit(shown, this.page.room)) return false;
    if (repeatOf === undefined) this.#firstCopies.set(message.text.reveal(), message.seq);
    this.page.messages.push(shown);
    return true;
  }

  /** False if the page cannot take it. */
  #take(entry: Entry): boolean {
    const { page } = this;
    if ('notFetched' in entry) {
      page.notFetched = entry.notFetched;
      return false;
    }
    if ('lost' in entry) {
      if (!this.budget.admit(entry.lost, page.room)) return false;
      page.lost.push(entry.lost);
      this.#advanceTo(entry.lost.to);
      return true;
    }
    const chosen = this.select(entry.record);
    if (typeof chosen === 'string') page.omitted[chosen] = (page.omitted[chosen] ?? 0) + 1;
    else if (chosen && !this.#show(chosen)) return false;
    this.#advanceTo(entry.record.seq);
    return true;
  }

  /** Adds one message, so that several pages can share a budget in turns. False when there is no more to add. */
  step(): boolean {
    const { messages } = this.page;
    for (const before = messages.length; !this.closed && messages.length === before; ) {
      const next = this.#entries.next();
      if (next.done) return false;
      this.closed = !this.#take(next.value) || messages.length >= this.limit;
    }
    return !this.closed;
  }
}
