import type { Name } from '../protocol/names.js';
import { hasClass } from '../protocol/names.js';
import type { Link } from '../service/link.js';
import type { RoomView } from '../service/rooms.js';
import { fetchHead, fetchView, MAX_PAGE } from '../service/rooms.js';

/**
 * The page after `since`, whose `lastSeq` is the head as far as it can be known. An empty page looks the same whether
 * we are caught up, past the head, or behind in a room that was deleted or has expired. So this also asks for the record
 * at the cursor, and only if that is missing too does it cost further requests.
 */
export async function fetchAfter(link: Link, room: Name, since: number, limit: number): Promise<RoomView> {
  const view = await fetchView(link, room, { since: Math.max(0, since - 1), limit });
  const { records, generation } = view;
  const neverCreated = since === 0 && !generation;
  if (records.length > 0 || neverCreated) return view;

  const head = await fetchHead(link, room);
  // For a room that was ever created, and for an e- room on an old server, 0 says only that nothing is visible.
  const zeroMayHideHead = generation === undefined ? hasClass(room, 'e') : generation > 0;
  if (head === 0 && zeroMayHideHead) return { ...view, lastSeq: since };
  if (head <= since) return { ...view, lastSeq: head };

  // Either they are gone, or they arrived just now.
  const again = await fetchView(link, room, { since: Math.max(0, since - 1), limit: MAX_PAGE });
  return again.records.length > 0 ? again : { ...again, lastSeq: head };
}
