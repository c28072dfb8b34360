// Content that does not fit one line travels in parts. docs/team-protocol.md has the format.

import { hash } from 'node:crypto';
import type { Content, Received } from './content.js';
import { packCompressed, packPlainly, unpackContent } from './content.js';

/** Enough for the longest text with the largest file. */
export const MAX_PARTS = 432;
export const PART_BYTES = 2600;
const HEADER = /^part ([1-9]\d{0,2})\/([1-9]\d{0,2}) ([0-9a-f]{32})\n/;
/** ASCII's record separator, with which no ordinary text starts. */
const MARK = 0x1e;

export interface MessagePart {
  /** From 1. */
  index: number;
  count: number;
  /** Of the whole content. */
  digest: string;
  bytes: Buffer;
}

const digestOf = (packed: Buffer) => hash('sha256', packed).slice(0, 32);

export const looksLikePart = (plaintext: Buffer) => plaintext[0] === MARK;

/** With `isPlain`, for a reader that cannot decompress. What fits one part is never compressed. */
export function splitContent(content: Content, isPlain = false): Buffer[] {
  const plain = packPlainly(content);
  const packed = isPlain || plain.length <= PART_BYTES ? plain : packCompressed(content);
  const [count, digest] = [Math.ceil(packed.length / PART_BYTES), digestOf(packed)];
  return Array.from({ length: count }, (_, at) =>
    Buffer.concat([
      Buffer.of(MARK),
      Buffer.from(`part ${at + 1}/${count} ${digest}\n`),
      packed.subarray(at * PART_BYTES, (at + 1) * PART_BYTES),
    ]),
  );
}

export function parsePart(plaintext: Buffer): MessagePart | undefined {
  const [header, ...fields] = (looksLikePart(plaintext) && HEADER.exec(plaintext.toString('latin1', 1, 48))) || [];
  const [index, count] = fields.map(Number);
  if (!header || !index || !count || index > count || count > MAX_PARTS) return undefined;
  return { index, count, digest: fields[2] ?? '', bytes: plaintext.subarray(1 + header.length) };
}

/** The content, or the numbers of the parts that `last` lacks. Undefined if the parts do not add up to their digest. */
export function joinParts(
  parts: MessagePart[],
  { count, digest }: MessagePart,
): Received | { missing: number[] } | undefined {
  const found = new Map(parts.filter((part) => part.digest === digest).map(({ index, bytes }) => [index, bytes]));
  const numbers = Array.from({ length: count }, (_, at) => at + 1);
  const missing = numbers.filter((index) => !found.has(index));
  if (missing.length > 0) return { missing };
  const packed = Buffer.concat(numbers.flatMap((index) => found.get(index) ?? []));
  return digestOf(packed) === digest ? unpackContent(packed) : undefined;
}

/** By which an event names the content that has its file. */
export const fileIdOf = (part: Buffer = Buffer.alloc(0)) => parsePart(part)?.digest.slice(0, 12);
