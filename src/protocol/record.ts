import { hash } from 'node:crypto';
import { isDid } from './did.js';
import { bareNonceIn, isCount, isObject, type JsonObject, tryParseObject } from './json.js';
import type { Line } from './line.js';
import { isNonce } from './nonce.js';
import { type Ed25519Verify, messagePayload, verifySignature } from './signature.js';

/** Far above the longest record that the service can store. */
export const MAX_LINE_BYTES = 128 * 1024;

/**
 * A message as the service stores it. Every string is unchecked and of a stranger's choosing: a feature
 * hands one out only as a `Message`.
 */
export type RoomRecord = {
  seq: number;
  ts: string;
  from: string;
  text: string;
  nonce?: string;
  sig?: string;
};

/** `uncheckable`: the service names a DID but kept no signature. `unverified`: the signature does not verify. */
export type Verdict = 'verified' | 'unsigned' | 'uncheckable' | 'unverified';

export function isRecord(value: unknown): value is RoomRecord {
  return (
    isObject(value) &&
    isCount(value.seq) &&
    value.seq > 0 &&
    typeof value.ts === 'string' &&
    typeof value.from === 'string' &&
    typeof value.text === 'string' &&
    (value.nonce === undefined || typeof value.nonce === 'string') &&
    (value.sig === undefined || typeof value.sig === 'string')
  );
}

export function parseLine(line: string): JsonObject | undefined {
  const fields = line.length > MAX_LINE_BYTES ? undefined : tryParseObject(line);
  if (typeof fields?.nonce === 'number') fields.nonce = bareNonceIn(line) ?? fields.nonce;
  return fields;
}

export function parseRecord(line: string): RoomRecord | undefined {
  const value = parseLine(line);
  return isRecord(value) ? value : undefined;
}

/** The service's own spelling: compact, with the nonce as a bare number. */
export function stringifyRecords(value: unknown): string {
  return JSON.stringify(value).replace(/([{,]"nonce":)"(0|[1-9]\d*)"/g, '$1$2');
}

export function judge(room: string, record: RoomRecord, check?: Ed25519Verify): Verdict {
  const { from, nonce, sig, text } = record;
  if (!from.startsWith('did:')) return 'unsigned';
  if (sig === undefined) return isDid(from) ? 'uncheckable' : 'unverified';
  const verifies =
    nonce !== undefined && isNonce(nonce) && verifySignature(from, messagePayload(room, nonce, text), sig, check);
  return verifies ? 'verified' : 'unverified';
}

/** Tells this record from another that takes its seq after a reset. */
export function markOf({ from, nonce, text }: RoomRecord): string {
  return hash('sha256', `${from}|${nonce}|${text}`).slice(0, 12);
}

export function timeOf(record: RoomRecord): Line | undefined {
  return /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?Z$/.test(record.ts) ? (record.ts as Line) : undefined;
}
