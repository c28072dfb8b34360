import { hasClass } from '../protocol/names.js';
import { fetchHead, fetchView, MAX_PAGE, type RoomView } from '../service/rooms.js';
import type { Call } from './call.js';

/**
 * The page after `since`, whose `lastSeq` is the head as far as it can be known. An empty page looks the same whether
 * we are caught up, past the head, or behind in a room that was reaped or has expired. So the read overlaps the cursor
 * by one record, and only if that is missing too does it cost further requests. A long poll cannot overlap.
 */
export async function fetchAfter(
  call: Call,
  room: string,
  since: number,
  limit: number,
  waitSeconds = 0,
): Promise<RoomView> {
  const { transport } = call.session;
  const query = { since: waitSeconds > 0 ? since : Math.max(0, since - 1), limit, waitSeconds };
  const view = await fetchView(transport, room, query, call.deadline);
  const { records, generation, lastSeq } = view;
  const neverCreated = since === 0 && !generation;
  const quietPoll = waitSeconds > 0 && generation !== undefined && lastSeq === since;
  if (records.length > 0 || neverCreated || quietPoll) return view;

  const head = await fetchHead(transport, room, call.deadline);
  // For a room that was ever created, and for an e- room on an old server, 0 says only that nothing is visible.
  const zeroMayHideHead = generation === undefined ? hasClass(room, 'e') : generation > 0;
  if (head === 0 && zeroMayHideHead) return { ...view, lastSeq: since };
  if (head <= since) return { ...view, lastSeq: head };
  // Either they are gone, or they arrived just now.
  const again = await fetchView(transport, room, { since, limit: MAX_PAGE }, call.deadline);
  return again.records.length > 0 ? again : { ...again, lastSeq: head };
}
