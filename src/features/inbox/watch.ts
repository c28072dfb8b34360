import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import type { Output } from '../../core/printer.js';
import { invalidArgument } from '../../protocol/errors.js';
import { joined, ours } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import { fetchHead } from '../../service/rooms.js';

const MAX_WATCHED = 50;

const watchedRooms = ({ session }: Call) => session.store.rooms.watches().map(({ room }) => room);
const render = (rooms: OwnName[]): Output => [ours`watching: ${joined(rooms, ' ') || 'no rooms'}`];

/** A cursor left from watching the room before would outrank a new start. */
function dropCursor({ session }: Call, room: OwnName, seq: number): void {
  for (const did of new Set([session.didIfKnown(), undefined])) {
    const { places, mail } = session.store.account(did);
    const place = places.find('watch', room);
    if (!place) continue;
    places.remove(place);
    mail.rewind(place.thread, seq);
  }
}

async function startWatching(call: Call, room: OwnName, since: number | undefined): Promise<void> {
  const head = await fetchHead(call, room);
  const seq = Math.min(head, since ?? head);
  const { rooms, database } = call.session.store;
  database.transaction(() => {
    if (watchedRooms(call).filter((other) => other !== room).length >= MAX_WATCHED)
      throw invalidArgument(ours`At most ${MAX_WATCHED} rooms can be watched. Remove one first.`);
    dropCursor(call, room, seq);
    rooms.saveWatch({ room, seq });
  });
}

/** Watching a room again changes nothing without `since`. */
export const watch = defineCapability({
  arguments: {
    room: arg.optional(arg.name('room')),
    since: arg.optional(
      arg.integer({ min: 0 }, { placeholder: 'SEQ', help: 'start after this message (default: now)' }),
    ),
  },
  command: {
    forms: ['watch [ROOM]'],
    summary: 'Add a room to the inbox, or list the watched rooms',
    example: 'watch team-updates',
  },
  async run(call, { room, since }) {
    if (room && (since !== undefined || !watchedRooms(call).includes(room))) await startWatching(call, room, since);
    return watchedRooms(call);
  },
  render,
});

export const unwatch = defineCapability({
  arguments: { room: arg.name('room') },
  command: { forms: ['watch ROOM --remove'], summary: 'Stop watching a room', example: 'watch team-updates --remove' },
  run(call, { room }) {
    const { rooms, database } = call.session.store;
    database.transaction(() => {
      if (!rooms.removeWatch(room)) throw invalidArgument(ours`That room is not being watched. Check its name.`);
      dropCursor(call, room, Number.MAX_SAFE_INTEGER);
    });
    return watchedRooms(call);
  },
  render,
});
