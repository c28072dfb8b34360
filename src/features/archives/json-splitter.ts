import type { LineBatch } from '../../home/lines.js';
import { tryParseObject } from '../../protocol/json.js';

/** A list longer than this is handed on in parts. */
const LIST_PART_LENGTH = 512 * 1024;
/** A value that grows past this, with no list to cut, is given up. */
const MAX_VALUE_LENGTH = 4 * 1024 * 1024;
const MAX_DEPTH = 32;
/** Stands for text that is known not to parse. */
const BROKEN = '';

/** Texts that should each be one JSON value, and the line on which each starts. */
export interface Pieces {
  texts: string[];
  lines: number[];
}

/** An object or a list that is open, and where it starts in the value being gathered. */
interface Open {
  isList: boolean;
  start: number;
}

/** The start of an object, up to its open member, cut down to what the records in that member inherit. */
function reopen(head: string): string {
  const members = tryParseObject(`${head}null}`) ?? {};
  const inherited = JSON.stringify({ room: members.room ?? null, did: members.did ?? null }).slice(0, -1);
  return `${inherited},${JSON.stringify(Object.keys(members).at(-1) ?? '')}:`;
}

/**
 * Cuts JSONL, JSON laid out in any way, or a mix of both into values small enough to parse. A long list becomes several
 * values of the same shape. Damage costs the value that it is in, and reading goes on with the next line.
 */
export class JsonSplitter {
  #pieces: Pieces = { texts: [], lines: [] };
  #line = 1;
  #isMidLine = false;
  #skipsLine = false;

  #value = '';
  #valueLine = 1;
  #open: Open[] = [];
  #inString = false;
  #isEscaped = false;
  /** The last character outside a string that is not a space. */
  #last = '';

  split({ lines, unfinished, isLast }: LineBatch): Pieces {
    for (const line of lines) {
      this.#take(line, true);
      if (this.#inString) this.#giveUp();
      if (this.#open.length > 0) this.#value += '\n';
      this.#line++;
      this.#isMidLine = this.#skipsLine = false;
    }
    if (unfinished) {
      this.#take(unfinished, false);
      this.#isMidLine = true;
    }
    if (isLast && this.#open.length > 0) this.#resumeAfterTornLine();
    const pieces = this.#pieces;
    this.#pieces = { texts: [], lines: [] };
    return pieces;
  }

  #emit(text: string, line: number): void {
    this.#pieces.texts.push(text);
    this.#pieces.lines.push(line);
  }

  #take(text: string, endsLine: boolean): void {
    if (!this.#isMidLine && text.startsWith('{')) {
      const awaitsItem = this.#open.at(-1)?.isList && (this.#last === '[' || this.#last === ',');
      if (this.#open.length > 0 && !awaitsItem) this.#resumeAfterTornLine();
      // Nearly every line of JSONL, which is spared the scan.
      const isOneValue = endsLine && text.endsWith('}') && !text.includes('}{');
      if (this.#open.length === 0 && isOneValue) {
        this.#emit(text, this.#line);
        return;
      }
    }
    if (!this.#skipsLine) this.#scan(text);
    if (this.#value.length > MAX_VALUE_LENGTH) this.#skipLine();
  }

  /** A line that was torn inside a list has taken the whole line after it for an item. */
  #resumeAfterTornLine(): void {
    const [, taken = '', ...more] = this.#value.trimEnd().split('\n');
    this.#giveUp();
    if (more.length === 0 && /^\{.*\}$/s.test(taken)) this.#emit(taken, this.#valueLine + 1);
  }

  #giveUp(): void {
    this.#emit(BROKEN, this.#valueLine);
    this.#value = '';
    this.#open = [];
    this.#inString = this.#isEscaped = false;
  }

  #skipLine(): void {
    this.#giveUp();
    this.#skipsLine = true;
  }

  #scan(text: string): void {
    // Where the part of `text` begins that is not yet in the value.
    let from = 0;
    for (let index = 0; index < text.length; index++) {
      const char = text.charAt(index);
      if (this.#inString) {
        if (this.#isEscaped) this.#isEscaped = false;
        else if (char === '\\') this.#isEscaped = true;
        else if (char === '"') this.#inString = false;
        continue;
      }
      if (char === ' ' || char === '\t' || char === '\r') continue;
      const inner = this.#open.at(-1);
      if (!inner) {
        if (/[\s,]/.test(char)) continue;
        this.#valueLine = this.#line;
        from = index;
      }
      const position = this.#value.length + index - from;
      const opens = char === '{' || char === '[';
      if (opens && this.#open.length < MAX_DEPTH) this.#open.push({ isList: char === '[', start: position });
      else if (opens || !inner) {
        this.#skipLine();
        return;
      } else if (char === '"') this.#inString = true;
      else if (char === '}' || char === ']') {
        this.#open.pop();
        if (this.#open.length === 0) {
          this.#emit(this.#value + text.slice(from, index + 1), this.#valueLine);
          this.#value = '';
        }
      } else if (char === ',' && inner.isList && position - inner.start > LIST_PART_LENGTH) {
        this.#cutList(this.#value + text.slice(from, index));
        from = index + 1;
      }
      this.#last = char;
    }
    if (this.#open.length > 0) this.#value += text.slice(from);
  }

  /** Closes what is open, hands that on, and opens it all again for the items to come. */
  #cutList(soFar: string): void {
    const closers = this.#open.map(({ isList }) => (isList ? ']' : '}')).reverse();
    this.#emit(soFar + closers.join(''), this.#valueLine);
    this.#value = '';
    this.#valueLine = this.#line;
    this.#open = this.#open.map(({ isList, start }, depth, open) => {
      const reopened = { isList, start: this.#value.length };
      this.#value += isList ? '[' : reopen(soFar.slice(start, open[depth + 1]?.start));
      return reopened;
    });
  }
}
