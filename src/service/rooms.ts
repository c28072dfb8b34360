import { isCount, isObject, quoteNonces, tryParseObject } from '../protocol/json.js';
import { isRecord, type RoomRecord } from '../protocol/record.js';
import { Untrusted } from '../protocol/untrusted.js';
import type { Deadline } from './deadline.js';
import { badReply } from './failure.js';
import { RoomExport } from './room-export.js';
import { MIB, type Transport, uncached } from './transport.js';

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

export type Envelope = { did: string; sig: string; nonce: string; text: string } | { from: string; text: string };

const countOrNothing = (value: unknown) => (isCount(value) ? value : undefined);

export async function fetchView(
  transport: Transport,
  room: string,
  query: { since?: number; limit: number; waitSeconds?: number },
  deadline: Deadline,
): Promise<RoomView> {
  const { since, limit, waitSeconds = 0 } = query;
  const cursor = since === undefined ? '' : `&since=${since}`;
  const wait = waitSeconds > 0 ? `&wait=${Number(waitSeconds.toFixed(2))}` : '';
  const path = `/r/${room}?format=json&limit=${limit}${cursor}${wait}&${uncached()}`;
  const reply = await transport.get({ path, extraMs: waitSeconds * 1000 }, deadline);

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
export async function fetchHead(transport: Transport, room: string, deadline: Deadline): Promise<number> {
  const since = Number.MAX_SAFE_INTEGER;
  const { lastSeq } = await fetchView(transport, room, { since, limit: 1 }, deadline);
  return lastSeq < since ? lastSeq : (await fetchView(transport, room, { limit: 1 }, deadline)).lastSeq;
}

/** Fails with NOT_FOUND before 0.11. */
export async function fetchExport(transport: Transport, room: string, deadline: Deadline): Promise<RoomExport> {
  const reply = await transport.get({ path: `/r/${room}/export`, maxBytes: 16 * MIB, extraMs: 20_000 }, deadline);
  return new RoomExport(reply.body, countOrNothing(Number(reply.headers['x-room-generation'])));
}

/** One attempt. Returns the stored record, once it is seen to be the one that was sent. */
export async function sendMessage(
  transport: Transport,
  room: string,
  envelope: Envelope,
  deadline: Deadline,
): Promise<{ record: RoomRecord; alone: boolean }> {
  const reply = await transport.succeed({ path: `/r/${room}?format=json`, json: envelope }, deadline);
  const { posted, count } = tryParseObject(quoteNonces(reply.body.toString())) ?? {};
  if (!isRecord(posted) || !isRecordOf(envelope, posted)) throw badReply('an echo of the message');
  return { record: posted, alone: count === 1 };
}

export function isRecordOf(envelope: Envelope, record: RoomRecord): boolean {
  if (record.text !== envelope.text) return false;
  if ('from' in envelope) return record.from === envelope.from;
  return (
    record.from === envelope.did && record.nonce === envelope.nonce && (record.sig ?? envelope.sig) === envelope.sig
  );
}

export async function fetchListing(transport: Transport, limit: number, deadline: Deadline): Promise<ListedRoom[]> {
  const reply = await transport.get({ path: `/rooms?format=json&limit=${limit}` }, deadline);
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
