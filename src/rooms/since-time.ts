import type { Call } from '../core/call.js';
import { failure } from '../protocol/errors.js';
import { ours } from '../protocol/line.js';
import type { Name } from '../protocol/names.js';
import type { RoomRecord } from '../protocol/record.js';
import { MINUTE_MS } from '../protocol/time.js';
import { fetchView, MAX_PAGE } from '../service/rooms.js';
import { openFeed } from './feed.js';

/** Where the last minutes begin, by the service's clock. */
export interface Cutoff {
  isOlder(record: RoomRecord): boolean;
  /** The cursor just before them, if the newest page reaches that far back. */
  seq?: number;
}

export async function findCutoff(call: Call, room: Name, minutes: number): Promise<Cutoff> {
  const { records, servedAt } = await fetchView(call, room, { limit: MAX_PAGE });
  const time = (servedAt || Date.now()) - minutes * MINUTE_MS;
  const isOlder = ({ ts }: RoomRecord) => Date.parse(ts) < time;
  return { isOlder, seq: records.findLast(isOlder)?.seq ?? ((records[0]?.seq ?? 1) === 1 ? 0 : undefined) };
}

/** The cursor just before the messages of the last minutes. 0 if the room holds none older. */
export async function seqMinutesAgo(call: Call, room: Name, minutes: number): Promise<number> {
  const cutoff = await findCutoff(call, room, minutes);
  if (cutoff.seq !== undefined) return cutoff.seq;

  let seq = 0;
  for (const entry of (await openFeed(call, room, { since: 0, whole: true })).entries) {
    // Any cursor given now would let older messages pass for recent ones.
    if ('notFetched' in entry)
      throw failure(
        entry.notFetched.code,
        ours`Those minutes begin in the room's export, which ${entry.notFetched.isDownloading ? ours`is slow and still downloading` : ours`failed or was cut short`}. Try again.`,
      );
    if ('lost' in entry) continue;
    if (!cutoff.isOlder(entry.record)) break;
    seq = entry.record.seq;
  }
  return seq;
}
