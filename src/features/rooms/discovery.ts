import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { limit } from '../../core/common-arguments.js';
import { inside } from '../../protocol/fence.js';
import { ours, plural } from '../../protocol/line.js';
import { EVENTS_ROOM } from '../../protocol/names.js';
import { Untrusted } from '../../protocol/untrusted.js';
import { type DOCUMENTS, fetchDocument } from '../../service/documents.js';
import { fetchListing, fetchView, type ListedRoom, MAX_PAGE } from '../../service/rooms.js';

export type { ListedRoom };

export interface RoomsOptions {
  /** 1 to 200. Default 20. */
  limit?: number;
  order?: 'active' | 'new';
}

async function listNewRooms(call: Call, limit: number): Promise<ListedRoom[]> {
  // The listing supplies topics in one request, for as many of the new rooms as it knows.
  const [events, listing] = await Promise.all([
    fetchView(call, EVENTS_ROOM, { limit }),
    fetchListing(call.within(3000), MAX_PAGE).catch(() => []),
  ]);
  const names = events.records.flatMap(({ text }) => /^created (\S{1,48})$/.exec(text)?.[1] ?? []).reverse();
  return [...new Set(names)].map(
    (name) => listing.find((room) => room.name.reveal() === name) ?? { name: new Untrusted(name) },
  );
}

/** For browsing only: the live service has served listings that were weeks old. */
export const rooms = defineCapability({
  arguments: {
    limit: limit(20),
    order: arg.optional(arg.choice(['active', 'new'], { help: 'active (default) or new' })),
  },
  tool: { name: 'rooms', description: 'List public rooms and their topics. May be weeks old.', effect: 'reads' },
  command: { forms: ['rooms'], summary: 'List public rooms and their topics', example: 'rooms --order new' },
  run: (call, { limit = 20, order }) => (order === 'new' ? listNewRooms(call, limit) : fetchListing(call, limit)),
  render(listing, printer) {
    const lines = listing.map(({ name, topic, lastSeq, idleSeconds }) => {
      const activity = lastSeq === undefined ? ours`` : ours` (seq ${lastSeq}, idle ${idleSeconds ?? '?'}s)`;
      return topic ? inside`- ${name}${activity} ${topic}` : inside`- ${name}${activity}`;
    });
    const shown = printer.fitting(lines);
    return [
      ours`${plural(shown.length, 'room')}; the listing can be weeks old, so read a room to learn its state`,
      ...printer.framed(shown),
      shown.length < lines.length && ours`more: ${lines.length - shown.length} (cut at the output cap)`,
    ];
  },
});

/** The lines of one of the service's own documents. */
export function readDocument(call: Call, name: keyof typeof DOCUMENTS): Promise<Untrusted[]> {
  return fetchDocument(call, name);
}
