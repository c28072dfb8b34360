import type { LostRange, Message, OutputBudget } from '../actions/types.js';
import { bytesOf, noticeLines, type Style } from './frame.js';
import { messageLines } from './messages.js';
import { lostLine } from './page.js';

// Upper bounds on lines of our own that are not known until the page is finished.
const FRAME_BYTES = 720;
const SECTION_BYTES = 170;
const WARNING_BYTES = 160;

/** Measures items as they will be rendered, so that a whole result stays within the cap. */
export class ByteBudget implements OutputBudget {
  #left: number;
  #items = 0;
  #sections = 0;
  readonly #previous = new Map<string, Message>();

  constructor(private readonly style: Style) {
    this.#left = (style.maxBytes ?? Infinity) - FRAME_BYTES;
  }

  #spend(bytes: number, isFirst: boolean): boolean {
    if (bytes > this.#left && !isFirst) return false;
    this.#left -= bytes;
    return true;
  }

  admit(item: Message | LostRange, room: string): boolean {
    const lines = 'seq' in item ? messageLines(item, this.#previous.get(room), this.style) : [lostLine(item)];
    if (!this.#spend(bytesOf(lines), this.#items++ === 0)) return false;
    if ('seq' in item) this.#previous.set(room, item);
    return true;
  }

  admitSection(room: string, warnings: number): boolean {
    return this.#spend(2 * room.length + SECTION_BYTES + warnings * WARNING_BYTES, this.#sections++ === 0);
  }

  reserve(notices: string[]): void {
    this.#left -= bytesOf(noticeLines(notices));
  }
}
