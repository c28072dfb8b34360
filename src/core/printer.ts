import { program } from '../home/hints.js';
import { explain, type TechnocoreError } from '../protocol/errors.js';
import { enclose, type FencedLine, inside, neutralise } from '../protocol/fence.js';
import { joined, type Line, ours } from '../protocol/line.js';
import { type Excerpt, fitInto, partLine } from './excerpt.js';
import { isUnopened, type Message } from './message.js';
import { headOf, repeatMarker, timeLines } from './message-lines.js';

export interface Style {
  /** Off only at a terminal, where the reader is a person. Strangers' text is neutralised either way. */
  fenced: boolean;
  /** The cap on a whole result. */
  maxBytes?: number;
  /** The reader has the tool that saves a file. */
  canSave?: boolean;
}

/** A result's lines. Absent ones are left out. */
export type Output = (Line | false | undefined)[];

/** Enough for the tags, and for the lines of our own that are not known until a page is finished. */
const FRAME_BYTES = 720;

const PART_LINE_BYTES = 170;

export const bytesOf = (lines: readonly string[]) => lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0);

export const noticeLines = (notices: readonly Line[]) => notices.map((notice) => ours`note: ${notice}`);

/** One list of messages, as far as it has been measured. */
interface Sheet {
  latest?: Message;
  /** By the exact text. */
  texts: Map<string, FencedLine>;
}

/**
 * Turns one call's result into lines. An action asks it whether each message still fits before moving a cursor over that
 * message, and what was rendered to answer is kept for the result.
 */
export class Printer {
  /** Adds each message's full DID, time and nonce. */
  verbose = false;
  #left: number;
  #admitted = 0;
  readonly #sheets = new Map<Message[], Sheet>();
  readonly #heads = new Map<Message, FencedLine>();

  constructor(readonly style: Style) {
    this.#left = (style.maxBytes ?? Infinity) - FRAME_BYTES;
  }

  /** Once the result is rendered. A server keeps each call for a while, in case its cancellation comes late. */
  release(): void {
    this.#sheets.clear();
    this.#heads.clear();
  }

  /** Sets room aside for lines of our own. */
  reserve(lines: readonly Line[]): void {
    this.#left -= bytesOf(lines);
  }

  /** For what comes with an item that is sure to be shown. */
  spend(bytes: number): true {
    this.#left -= bytes;
    return true;
  }

  /** Whether this many more bytes fit. The first item always does, so that every call makes progress. */
  admit(bytes: number): boolean {
    return (bytes <= this.#left || this.#admitted === 0) && ++this.#admitted > 0 && this.spend(bytes);
  }

  admitLine(line: string): boolean {
    return this.admit(bytesOf([line]));
  }

  /** The first item is cut to fit, since no later call would have more room for it. */
  #cutToFit(message: Message, otherBytes: number): FencedLine {
    const partBytes = message.part ? PART_LINE_BYTES : 0;
    const whole = neutralise(message.text);
    if (this.#admitted > 0 || bytesOf([whole]) + otherBytes + partBytes <= this.#left) return whole;
    const { line, text, part } = fitInto(message, this.#left - otherBytes - PART_LINE_BYTES);
    Object.assign(message, { text, part });
    return line;
  }

  /** Messages may come newest first: a list has the same size in either order. */
  admitMessage(list: Message[], message: Message): boolean {
    if (this.#left === Infinity) return true;
    const sheet: Sheet = this.#sheets.get(list) ?? { texts: new Map() };
    const head = headOf(message, this.verbose);
    // A file, a missing part or an unopened text gets a line of ours after the fence.
    const noteBytes =
      message.file || message.incomplete || isUnopened(message) ? 2 * PART_LINE_BYTES + bytesOf([program()]) : 0;
    const otherBytes = bytesOf([...timeLines(message, sheet.latest), head]) + noteBytes;
    const isRepeat = !message.event && sheet.texts.has(message.text.reveal());
    const text = isRepeat ? repeatMarker(message.seq) : this.#cutToFit(message, otherBytes);
    if (!this.admit(otherBytes + bytesOf([text]) + (message.part ? PART_LINE_BYTES : 0))) return false;
    if (!isRepeat && !message.part && !message.event) sheet.texts.set(message.text.reveal(), text);
    this.#sheets.set(list, Object.assign(sheet, { latest: message }));
    this.#heads.set(message, head);
    return true;
  }

  /** For a result's one long text: as much of it as fits beside `otherBytes`. */
  excerpt(text: Excerpt, otherBytes = 0): Excerpt & { line: FencedLine } {
    return fitInto(text, this.#left - otherBytes);
  }

  messageLines({ messages }: { messages: Message[] }): FencedLine[] {
    const texts = this.#sheets.get(messages)?.texts;
    return messages.flatMap((message, index) => {
      const { text, repeatOf } = message;
      const head = this.#heads.get(message) ?? headOf(message, this.verbose);
      const shown = repeatOf === undefined ? (texts?.get(text.reveal()) ?? neutralise(text)) : repeatMarker(repeatOf);
      const hasNoText = isUnopened(message) || (Boolean(message.file ?? message.event) && text.reveal() === '');
      return [...timeLines(message, messages[index - 1]), hasNoText ? head : inside`${head} ${shown}`];
    });
  }

  /** A result with no strangers' text has no fence. */
  framed(lines: readonly FencedLine[]): Line[] {
    return enclose(lines, this.style.fenced && lines.length > 0);
  }

  /** For a plain list: as many lines as fit, and always one. */
  fitting<T extends string>(lines: T[]): T[] {
    const firstLeftOut = lines.findIndex((line) => !this.admitLine(line));
    return firstLeftOut < 0 ? lines : lines.slice(0, firstLeftOut);
  }

  error(error: TechnocoreError): Line {
    const detail = error.detail && this.excerpt({ text: error.detail });
    const wayOn = (offset: number) =>
      error.code === 'CONFLICT' ? ours`read the note with offset=${offset}` : ours`ask the user`;
    const part = detail?.part && partLine(ours`this`, detail.part, wayOn);
    return joined(
      [
        ours`${error.code}: ${explain(error)}`,
        error.draft && ours`draft: ${error.draft}`,
        ...this.framed(detail ? [detail.line] : []),
        part,
      ],
      '\n',
    );
  }
}
