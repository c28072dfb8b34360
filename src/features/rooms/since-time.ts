import type { Call } from '../../core/call.js';
import type { Name } from '../../protocol/names.js';
import type { RoomRecord } from '../../protocol/record.js';
import { MINUTE_MS } from '../../protocol/time.js';
import { fetchView, MAX_PAGE } from '../../service/rooms.js';
import { openFeed } from './feed.js';

/** The cursor just before the messages of the last minutes, by the service's clock. 0 if the room holds none older. */
export async function seqMinutesAgo(call: Call, room: Name, minutes: number): Promise<number> {
  const view = await fetchView(call, room, { limit: MAX_PAGE });
  const cutoff = (view.servedAt || Date.now()) - minutes * MINUTE_MS;
  const isOlder = ({ ts }: RoomRecord) => Date.parse(ts) < cutoff;
  const onPage = view.records.findLast(isOlder);
  if (onPage || (view.records[0]?.seq ?? 1) === 1) return onPage?.seq ?? 0;

  let seq = 0;
  for (const entry of (await openFeed(call, room, { since: 0, whole: true })).entries) {
    if (!('record' in entry)) continue;
    if (!isOlder(entry.record)) break;
    seq = entry.record.seq;
  }
  return seq;
}
