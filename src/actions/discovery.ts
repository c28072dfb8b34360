import { EVENTS_ROOM } from '../protocol/names.js';
import { Untrusted } from '../protocol/untrusted.js';
import { type DOCUMENTS, fetchDocument } from '../service/documents.js';
import { fetchListing, fetchView, type ListedRoom } from '../service/rooms.js';
import { checkLimit, invalidArgument, MAX_LIMIT } from './arguments.js';
import type { Call } from './call.js';

export type { ListedRoom };

export interface RoomsOptions {
  /** 1 to 200. Default 20. */
  limit?: number;
  order?: 'active' | 'new';
}

/** For browsing only: the live service has served listings that were weeks old. */
export async function listRooms(
  call: Call,
  { limit = 20, order = 'active' }: RoomsOptions = {},
): Promise<ListedRoom[]> {
  const { transport } = call.session;
  checkLimit(limit);
  if (order === 'active') return fetchListing(transport, limit, call.deadline);
  if (order !== 'new') throw invalidArgument('order must be "active" or "new".');

  // The listing supplies topics in one request, for as many of the new rooms as it knows.
  const [events, listing] = await Promise.all([
    fetchView(transport, EVENTS_ROOM, { limit }, call.deadline),
    fetchListing(transport, MAX_LIMIT, call.deadline.atMost(3000)).catch(() => []),
  ]);
  const names = events.records.flatMap(({ text }) => /^created (\S{1,48})$/.exec(text)?.[1] ?? []).reverse();
  return [...new Set(names)].map(
    (name) => listing.find((room) => room.name.reveal() === name) ?? { name: new Untrusted(name) },
  );
}

/** The lines of one of the service's own documents. */
export function readDocument(call: Call, name: keyof typeof DOCUMENTS): Promise<Untrusted[]> {
  return fetchDocument(call.session.transport, name, call.deadline);
}
