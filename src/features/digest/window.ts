import type { Call } from '../../core/call.js';
import type { LostRange, NotFetched } from '../../protocol/gaps.js';
import type { Name } from '../../protocol/names.js';
import type { RoomRecord } from '../../protocol/record.js';
import type { Entry } from '../../rooms/feed.js';
import { openFeed, openNewest } from '../../rooms/feed.js';
import { findCutoff } from '../../rooms/since-time.js';
import { MAX_PAGE } from '../../service/rooms.js';

/** The part of a room that a digest covers. */
export interface Window {
  records: RoomRecord[];
  /** Older ones that came along. They tell our own posts, and the originals of replays. */
  before: RoomRecord[];
  lastSeq: number;
  lost: LostRange[];
  notFetched?: NotFetched;
}

export async function fetchWindow(call: Call, room: Name, minutes: number | undefined): Promise<Window> {
  const cutoff = minutes ? await findCutoff(call, room, minutes) : undefined;
  const feed = await openFeed(call, room, { since: cutoff?.seq ?? 0, whole: true });
  const window: Window = { records: [], before: [], lastSeq: feed.head, lost: [] };
  const add = (entry: Entry) => {
    if ('notFetched' in entry) window.notFetched = entry.notFetched;
    else if ('lost' in entry) window.lost.push(entry.lost);
    else if (window.records.length === 0 && cutoff?.isOlder(entry.record)) window.before.push(entry.record);
    else window.records.push(entry.record);
  };
  for (const entry of feed.entries) add(entry);

  const { notFetched } = window;
  if (notFetched) {
    // The newest page still says something of the room.
    const newest = await openNewest(call, room, MAX_PAGE);
    for (const entry of newest.entries) if ('record' in entry && entry.record.seq >= notFetched.from) add(entry);
    window.notFetched = { ...notFetched, to: Math.max(notFetched.to, newest.start) };
    window.lastSeq = newest.head;
  }
  // What the room had already forgotten, or held before these minutes, was never asked for.
  const start = window.before.at(-1)?.seq ?? 0;
  window.lost = window.lost.filter(({ from, reason }) => from > start && (from > 1 || reason !== 'gone'));
  return window;
}
