import type { Message } from '../core/message.js';
import type { LostRange, NotFetched, Omission, RoomChange, SeqRange } from '../protocol/gaps.js';
import type { Line } from '../protocol/line.js';

export interface Page {
  /** A room's name, or `dm:` and a peer. */
  room: Line;
  messages: Message[];
  /** Pass it back as `since` to continue with nothing skipped. */
  lastSeq: number;
  /** Rises each time that the room is created. Old servers do not give it. */
  generation?: number;
  /** How many messages wait after `lastSeq`. */
  more: number;
  /** Of the newest messages that were asked for, the older ones that did not fit the output cap. */
  leftOut?: SeqRange;
  /** For a search: how many messages it looked at. */
  searched?: number;
  /** With `newest`: how many matches there are before those shown. */
  earlier?: number;
  lost: LostRange[];
  /** The export failed, so the cursor stops before this range. */
  notFetched?: NotFetched;
  change?: RoomChange;
  omitted: Partial<Record<Omission, number>>;
  notices: Line[];
}

export interface ReadOptions {
  /** Without it: the newest messages or, in a search, all that the room holds. */
  since?: number;
  /** 1 to 200. Default 50. */
  limit?: number;
  /** Seconds to wait for a match, up to 45. */
  wait?: number;
  /** A DID, a fingerprint, `@contact` or a nick. */
  from?: string;
  contains?: string;
  /** Only messages that name us, or cite one of our posts. */
  mentions?: boolean;
  /** The latest matches instead of the first. */
  newest?: boolean;
  /** Only messages of the last minutes. */
  minutes?: number;
  /** Show the first message from this character on. */
  offset?: number;
}

export function hasNews(page: Page): boolean {
  return Boolean(page.messages.length || page.lost.length || page.change || page.notFetched);
}
