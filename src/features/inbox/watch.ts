import { watchCursor } from '../../channels/watch/channel.js';
import { describeWatch } from '../../channels/watch/describe.js';
import { AddressBook } from '../../core/address-book.js';
import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import { FILTERS } from '../../core/common-arguments.js';
import { markedUntil, markProject } from '../../core/marks.js';
import type { Output } from '../../core/printer.js';
import { getDid } from '../../outbox/index.js';
import { failure, invalidArgument } from '../../protocol/errors.js';
import { joined, ours, plural } from '../../protocol/line.js';
import type { OwnName } from '../../protocol/names.js';
import { positionOf } from '../../rooms/position.js';
import { isSearch, searching } from '../../rooms/search.js';
import { fetchHead, fetchView, MAX_PAGE } from '../../service/rooms.js';
import type { Position, Watch } from '../../store/rooms.js';

const MAX_WATCHED = 50;

function watchedRooms(call: Call): OwnName[] {
  const watches = call.session.store.rooms.watches();
  if (watches.some(({ privateWords }) => privateWords === 'name')) markProject(call);
  return watches.map(({ room }) => room);
}

/** Only the person can say who may wake the agent, so only they can take that back. */
function refuseIfPersons({ session, caller }: Call, room: OwnName): void {
  if (caller.woken?.mayWork)
    throw failure('DECLINED', ours`Mail woke this turn, so it may not change what is watched.`);
  if (caller.project && session.store.rooms.watches().some((watch) => watch.room === room && watch.rings))
    throw invalidArgument(
      ours`The user set this watch to ring, so only they can change or remove it. It stays as it is.`,
    );
}

const render = (rooms: OwnName[]): Output => [ours`watching: ${joined(rooms, ' ') || 'no rooms'}`];

/** A cursor left from watching the room before would outrank a new start. */
function dropCursor(call: Call, room: OwnName, seq: number): void {
  const { session } = call;
  for (const did of new Set([session.didIfKnown(), undefined])) {
    const { cursors, mail } = session.store.account(did);
    const cursor = cursors.find('watch', room);
    if (!cursor) continue;
    const unread = mail.countUnreadRecords(cursor.thread);
    if (unread > 0) call.remark(ours`took ${plural(unread, 'unread message')} of ${room} out of the inbox`);
    cursors.remove(cursor);
    mail.rewind(cursor.thread, seq);
  }
}

/** With the record there, by which the inbox will know if the room starts over. */
async function startingPoint(
  call: Call,
  room: OwnName,
  since: number | undefined,
): Promise<Position & { isEmpty: boolean }> {
  const { records } = await fetchView(
    call,
    room,
    since === undefined ? { limit: 1 } : { since: Math.max(0, since - 1), limit: MAX_PAGE },
  );
  const head = records.at(-1)?.seq ?? (await fetchHead(call, room));
  const seq = Math.min(head, since ?? head);
  const record = records.find((each) => each.seq === seq);
  return { ...positionOf(seq, record), isEmpty: head === 0 };
}

type Filters = Pick<Watch, 'mentions' | 'from' | 'contains' | 'rings'>;

/** The name of a room that has messages is no secret, and nor is a sender whom we know. */
function privateWordsOf(call: Call, { from, contains }: Filters, hasNewName: boolean): Watch['privateWords'] {
  if (!markedUntil(call)) return undefined;
  if (hasNewName) return 'name';
  return contains || (from && !new AddressBook(call.session).find(from)) ? 'filters' : undefined;
}

/** Watching a room again replaces its filters, and keeps its cursor unless `since` moves it. */
async function startWatching(call: Call, room: OwnName, filters: Filters, since?: number): Promise<void> {
  const { rooms, database } = call.session.store;
  if (filters.mentions) await getDid(call);
  const book = new AddressBook(call.session);
  searching(book, filters);
  // A contact's name could be given to someone else later.
  const from = (filters.from && book.find(filters.from)) || filters.from;
  const known = since === undefined ? rooms.watches().find((watch) => watch.room === room) : undefined;
  const position = known ?? (await startingPoint(call, room, since));
  const keepsName = call.caller.project && known?.privateWords === 'name';
  const privateWords = keepsName ? 'name' : privateWordsOf(call, filters, 'isEmpty' in position && position.isEmpty);
  database.transaction(() => {
    if (rooms.watches().filter((other) => other.room !== room).length >= MAX_WATCHED)
      throw invalidArgument(ours`At most ${MAX_WATCHED} rooms can be watched. Remove one first.`);
    if (!known) dropCursor(call, room, position.seq);
    const watch = {
      ...position,
      room,
      mentions: filters.mentions,
      from,
      contains: filters.contains,
      rings: filters.rings,
      privateWords,
    } satisfies Watch;
    rooms.saveWatch(watch);
    watchCursor(book, watch);
  });
  if (isSearch(filters)) call.remark(ours`the inbox delivers only matches from ${describeWatch({ room, ...filters })}`);
}

function stopWatching(call: Call, room: OwnName): void {
  const { rooms, database } = call.session.store;
  database.transaction(() => {
    if (!rooms.removeWatch(room)) throw invalidArgument(ours`That room is not being watched. Check its name.`);
    dropCursor(call, room, Number.MAX_SAFE_INTEGER);
  });
}

const { from, contains, mentions } = FILTERS;

export const watch = defineCapability({
  arguments: {
    room: arg.name('room'),
    mentions: { ...mentions, description: undefined },
    from: { ...from, description: undefined },
    contains: { ...contains, description: undefined },
    remove: arg.flag({ help: 'stop watching the room' }),
    since: arg.optional(
      arg.integer(
        { min: 0 },
        { description: 'Default: from now on', placeholder: 'SEQ', help: 'start after this message (default: now)' },
      ),
    ),
    ring: arg.flag({ only: ['command'], help: "let a stranger's message there ring the bell too" }),
  },
  tool: {
    name: 'watch',
    description: "Have the inbox deliver a room's new messages, or only those that match, as in read.",
    effect: 'configures',
  },
  command: {
    forms: ['watch ROOM'],
    summary: 'Add a room, or its matches, to the inbox',
    example: 'watch lobby --mentions',
  },
  async run(call, { room, remove, since, ring, ...filters }) {
    refuseIfPersons(call, room);
    if (remove) stopWatching(call, room);
    else await startWatching(call, room, { ...filters, rings: ring }, since);
    return watchedRooms(call);
  },
  render,
});

export const listWatches = defineCapability({
  arguments: {},
  command: { forms: ['watch'], summary: 'List the watched rooms', example: 'watch' },
  run: watchedRooms,
  render,
});
