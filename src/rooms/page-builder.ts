import { fromOffset } from '../core/excerpt.js';
import type { Message } from '../core/message.js';
import type { Printer } from '../core/printer.js';
import type { LostRange, NotFetched, Omission, RoomChange, SeqRange } from '../protocol/gaps.js';
import type { Line } from '../protocol/line.js';
import type { RoomRecord } from '../protocol/record.js';
import type { Page } from './page.js';
import { lostLine } from './page-lines.js';

/** A message to show, a reason to count it instead, or undefined where a search passes over it. */
export type Outcome = Message | Omission | undefined;

export type Step = (SeqRange & { outcome: Outcome; record?: RoomRecord }) | { lost: LostRange };

/** What follows a cursor. The steps account for each seq after `start` in turn, though they may end before `head`. */
export interface Run {
  start: number;
  head: number;
  generation?: number;
  change?: RoomChange;
  steps: Iterable<Step | { notFetched: NotFetched }>;
}

const endOf = (step: Step) => ('lost' in step ? step.lost.to : step.to);

/** Walks runs into a page. The cursor moves only over what is shown, counted, searched or named as lost. */
export class PageBuilder {
  readonly page: Page;
  /** The limit, the output cap or a failed export has ended the page. */
  closed = false;
  /** How many steps are on the page, and the record of the last one. */
  taken = 0;
  lastRecord?: RoomRecord;
  /** How many messages it has looked at. */
  examined = 0;
  #head = 0;
  #steps: Iterator<Step | { notFetched: NotFetched }> = [].values();
  readonly #firstCopies = new Map<string, number>();

  constructor(
    room: Line,
    private readonly limit: number,
    private readonly printer: Printer,
    /** Applies to the first message. */
    private offset = 0,
  ) {
    this.page = { room, messages: [], lastSeq: 0, more: 0, lost: [], omitted: {}, notices: [] };
  }

  open(run: Run): void {
    this.#steps = run.steps[Symbol.iterator]();
    this.#head = run.head;
    this.page.change ??= run.change;
    this.page.generation = run.generation;
    this.#advanceTo(run.start);
  }

  #advanceTo(seq: number): void {
    this.page.lastSeq = seq;
    this.page.more = Math.max(0, this.#head - seq);
  }

  #fits(step: Step): boolean {
    if ('lost' in step) return this.printer.admitLine(lostLine(step.lost));
    if (typeof step.outcome !== 'object') return true;
    if (this.offset > 0) Object.assign(step.outcome, fromOffset(step.outcome.text, this.offset), { sig: undefined });
    this.offset = 0;
    return this.printer.admitMessage(this.page.messages, step.outcome);
  }

  #show(message: Message): void {
    // A member's removal is no repeat of its joining, though both have its name as their text. Nor is a file, for its caption.
    const mayRepeat = !message.part && !message.event && !message.file;
    const repeatOf = mayRepeat ? this.#firstCopies.get(message.text.reveal()) : undefined;
    if (repeatOf === undefined && mayRepeat) this.#firstCopies.set(message.text.reveal(), message.seq);
    this.page.messages.push(repeatOf === undefined ? message : Object.assign(message, { repeatOf }));
  }

  #take(step: Step): void {
    const { lost, omitted } = this.page;
    if ('lost' in step) lost.push(step.lost);
    else if (typeof step.outcome === 'string')
      omitted[step.outcome] = (omitted[step.outcome] ?? 0) + step.to - step.from + 1;
    else if (step.outcome) this.#show(step.outcome);
    this.taken++;
    if (!('lost' in step)) this.examined += step.to - step.from + 1;
    this.lastRecord = 'lost' in step ? undefined : step.record;
    this.#advanceTo(endOf(step));
  }

  /** Adds one message, so that several pages can share the output in turns. False when there is no more to add. */
  addNext(): boolean {
    const { messages } = this.page;
    for (const before = messages.length; !this.closed && messages.length === before; ) {
      const { done, value: step } = this.#steps.next();
      if (done) return false;
      if ('notFetched' in step) this.page.notFetched = step.notFetched;
      if ('notFetched' in step || !this.#fits(step)) this.closed = true;
      else this.#take(step);
      this.closed ||= messages.length >= this.limit;
    }
    return !this.closed;
  }

  addAll(run: Run): void {
    this.open(run);
    while (this.addNext());
  }

  /** For matches that the source has passed over in favour of later ones. */
  countEarlier(count: number): void {
    this.examined += count;
    if (count > 0) this.page.earlier = (this.page.earlier ?? 0) + count;
  }

  /** For a run that ends at the head: where not all of it fits, the oldest messages give way. */
  addNewest(run: Run): void {
    this.open({ ...run, steps: [] });
    const all = [...run.steps];
    const steps = all.filter((step): step is Step => !('notFetched' in step));
    this.page.notFetched ??= all.find((step) => 'notFetched' in step)?.notFetched;
    const isMessage = (step: Step) => 'outcome' in step && typeof step.outcome === 'object';
    const firstWanted = Math.max(0, steps.indexOf(steps.filter(isMessage).at(-this.limit - 1) as Step) + 1);
    const wanted = steps.slice(firstWanted);
    this.countEarlier(steps.slice(0, firstWanted).filter(isMessage).length);

    const newestLeftOut = wanted.findLastIndex((step) => !this.#fits(step));
    const leftOut = wanted.slice(0, newestLeftOut + 1);
    const [first, last] = [leftOut.find((step) => 'lost' in step || step.outcome), leftOut.at(-1)];
    if (first && last) this.page.leftOut = { from: 'lost' in first ? first.lost.from : first.from, to: endOf(last) };
    for (const step of wanted.slice(newestLeftOut + 1)) this.#take(step);
    this.closed = this.page.notFetched !== undefined;
  }
}
