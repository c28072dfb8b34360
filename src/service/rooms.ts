import { hasCode } from '../protocol/errors.js';
import { isCount, isObject, quoteNonces, tryParseObject } from '../protocol/json.js';
import type { Name } from '../protocol/names.js';
import { isRecord, type RoomRecord } from '../protocol/record.js';
import { Untrusted } from '../protocol/untrusted.js';
import { badReply } from './failure.js';
import type { Link } from './link.js';
import { path, uncached } from './path.js';
import { RoomExport } from './room-export.js';
import { get, MIB } from './transport.js';

export const MAX_PAGE = 200;
export const MAX_POLL_SECONDS = 10;

/** The newest records after a cursor, which need not be the next ones. */
export interface RoomView {
  records: RoomRecord[];
  /** The head if there are records, and otherwise the lesser of the cursor and the head. */
  lastSeq: number;
  /** Absent before 0.11. */
  generation?: number;
  /** The service's clock, to the second. NaN if it did not say. */
  servedAt: number;
}

export interface ListedRoom {
  name: Untrusted;
  topic?: Untrusted;
  lastSeq?: number;
  idleSeconds?: number;
}

const countOrNothing = (value: unknown) => (isCount(value) ? value : undefined);

export async function fetchView(
  link: Link,
  room: Name,
  query: { since?: number; limit: number; waitSeconds?: number },
): Promise<RoomView> {
  const { since, limit, waitSeconds = 0 } = query;
  const cursor = since === undefined ? path`` : path`&since=${since}`;
  const wait = waitSeconds > 0 ? path`&wait=${Number(waitSeconds.toFixed(2))}` : path``;
  const reply = await get(link, {
    path: path`/r/${room}?format=json&limit=${limit}${cursor}${wait}&n=${uncached()}`,
    extraMs: waitSeconds * 1000,
  });
  const { room: named, messages, last_seq, generation } = tryParseObject(quoteNonces(reply.body.toString())) ?? {};
  if (named !== room || !Array.isArray(messages) || !isCount(last_seq) || !messages.every(isRecord)) {
    throw badReply('a page of this room');
  }
  if (messages.length > MAX_PAGE || messages.some(({ seq }, index) => seq <= (messages[index - 1]?.seq ?? 0))) {
    throw badReply('a page of messages in order');
  }
  return {
    records: messages,
    lastSeq: messages.at(-1)?.seq ?? last_seq,
    generation: countOrNothing(generation),
    servedAt: Date.parse(reply.headers.date ?? ''),
  };
}

/** The last seq ever given out, also in a reaped or wholly expired room. Servers before 0.14 echo the cursor instead. */
export async function fetchHead(link: Link, room: Name): Promise<number> {
  const since = Number.MAX_SAFE_INTEGER;
  const { lastSeq } = await fetchView(link, room, { since, limit: 1 });
  return lastSeq < since ? lastSeq : (await fetchView(link, room, { limit: 1 })).lastSeq;
}

/** Fails with NOT_FOUND before 0.11. */
export async function fetchExport(link: Link, room: Name): Promise<RoomExport> {
  const download = () => get(link, { path: path`/r/${room}/export`, maxBytes: 16 * MIB, isDownload: true });
  // Without an export, messages are named as lost, which one odd answer must not decide.
  const reply = await download().catch((error: unknown) =>
    hasCode(error, 'NOT_FOUND') ? download() : Promise.reject(error),
  );
  return new RoomExport(reply.body, countOrNothing(Number(reply.headers['x-room-generation'])));
}

export async function fetchListing(link: Link, limit: number): Promise<ListedRoom[]> {
  const reply = await get(link, { path: path`/rooms?format=json&limit=${limit}` });
  const { rooms } = tryParseObject(reply.body.toString()) ?? {};
  if (!Array.isArray(rooms)) throw badReply('a list of rooms');
  return rooms.slice(0, limit).map((entry: unknown) => {
    if (!isObject(entry) || typeof entry.room !== 'string') throw badReply('a list of rooms');
    return {
      name: new Untrusted(entry.room.slice(0, 48)),
      topic: typeof entry.topic === 'string' ? new Untrusted(entry.topic.slice(0, 256)) : undefined,
      lastSeq: countOrNothing(entry.last_seq),
      idleSeconds: countOrNothing(entry.idle_seconds),
    };
  });
}
