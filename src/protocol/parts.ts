// Content that does not fit one line travels in parts. docs/team-protocol.md has the format.
import { hash } from 'node:crypto';
import { isCount, isObject, type JsonObject, tryParseObject } from './json.js';

export const MAX_TEXT_BYTES = 64 * 1024;
export const MAX_FILE_BYTES = 256 * 1024;
/** Enough for the longest text with the largest file. */
export const MAX_PARTS = 128;
export const PART_BYTES = 2600;
export const MAX_CONTENT_BYTES = MAX_PARTS * PART_BYTES;
const HEADER = /^part ([1-9]\d{0,2})\/([1-9]\d{0,2}) ([0-9a-f]{32})\n/;
/** ASCII's record separator, with which no ordinary text starts. */
const MARK = 0x1e;

export interface Attachment {
  name: string;
  bytes: Buffer;
}

export interface Content {
  text: string;
  file?: Attachment;
  /** What a team's line does, if it is more than talk. */
  event?: JsonObject;
}

export interface MessagePart {
  /** From 1. */
  index: number;
  count: number;
  /** Of the whole content. */
  digest: string;
  bytes: Buffer;
}

const digestOf = (packed: Buffer) => hash('sha256', packed).slice(0, 32);

/** No folder, no space and nothing hidden, whatever a peer calls its file. */
export const plainFileName = (name: string) => name.slice(-64).replace(/[^\p{L}\p{N}_.-]|^\./gu, '_') || 'file';

export const looksLikePart = (plaintext: Buffer) => plaintext[0] === MARK;

export function splitContent({ text, file, event }: Content): Buffer[] {
  const header = JSON.stringify({ event, file: file && { name: file.name, size: file.bytes.length } });
  const packed = Buffer.concat([Buffer.from(`${header}\n${text}`), file?.bytes ?? Buffer.alloc(0)]);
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

function unpack(packed: Buffer): Content | undefined {
  const start = packed.indexOf('\n') + 1;
  const header = tryParseObject(packed.toString('utf8', 0, start));
  const { name = '', size = 0 } = isObject(header?.file) ? header.file : {};
  if (!header || typeof name !== 'string' || !isCount(size) || size > MAX_FILE_BYTES) return undefined;
  const end = packed.length - size;
  if (end < start || end - start > MAX_TEXT_BYTES) return undefined;
  return {
    text: packed.toString('utf8', start, end),
    ...(isObject(header.file) && { file: { name: plainFileName(name), bytes: packed.subarray(end) } }),
    ...(isObject(header.event) && { event: header.event }),
  };
}

/** The content, or the numbers of the parts that `last` lacks. Undefined if the parts do not add up to their digest. */
export function joinParts(
  parts: MessagePart[],
  { count, digest }: MessagePart,
): Content | { missing: number[] } | undefined {
  const found = new Map(parts.filter((part) => part.digest === digest).map(({ index, bytes }) => [index, bytes]));
  const numbers = Array.from({ length: count }, (_, at) => at + 1);
  const missing = numbers.filter((index) => !found.has(index));
  if (missing.length > 0) return { missing };
  const packed = Buffer.concat(numbers.flatMap((index) => found.get(index) ?? []));
  return digestOf(packed) === digest ? unpack(packed) : undefined;
}
