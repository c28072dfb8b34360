import { checkName } from '../protocol/names.js';
import { fetchHead } from '../service/rooms.js';
import { checkSeq, invalidArgument } from './arguments.js';
import type { Call } from './call.js';
import type { Session } from './session.js';

const MAX_WATCHED = 50;

export function listWatched(session: Session): string[] {
  return session.state.watches.read().rooms.map(({ room }) => room);
}

/** Adds a room to the inbox, from `since` or from now. Watching it again changes nothing without `since`. */
export async function watch(call: Call, room: string, since?: number): Promise<void> {
  const { session } = call;
  if (listWatched(session).includes(checkName('room', room)) && since === undefined) return;
  const head = await fetchHead(session.transport, room, call.deadline);
  const seq = Math.min(head, since === undefined ? head : checkSeq('since', since));
  // A cursor left from watching it before would outrank the new start.
  for (const did of new Set([session.didIfKnown(), undefined])) {
    await session.stateOf(did).cursors.update((cursors) => {
      cursors.rooms = cursors.rooms.filter((cursor) => cursor.room !== room);
    });
  }
  await session.state.watches.update(({ rooms }) => {
    const watched = rooms.find((other) => other.room === room);
    if (watched) watched.seq = seq;
    else if (rooms.length < MAX_WATCHED) rooms.push({ room, seq });
    else throw invalidArgument(`At most ${MAX_WATCHED} rooms can be watched. Remove one first.`);
  });
}

export function unwatch(session: Session, room: string): Promise<void> {
  return session.state.watches.update((watches) => {
    if (!watches.rooms.some((watched) => watched.room === room))
      throw invalidArgument('That room is not being watched. Check its name.');
    watches.rooms = watches.rooms.filter((watched) => watched.room !== room);
  });
}
