// What a private message holds, as bytes. docs/team-protocol.md has the format.

import { hash } from 'node:crypto';
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import { tryTo } from './errors.js';
import { isCount, isObject, type JsonObject, tryParseObject } from './json.js';

const KIB = 1024;
export const MAX_TEXT_BYTES = 64 * KIB;
export const MAX_FILE_BYTES = 8 * KIB * KIB;
/** With the few bytes by which a file grows that cannot be compressed. */
const MAX_COMPRESSED_BYTES = KIB * KIB + 64;
export const MAX_PLAIN_FILE_BYTES = 256 * KIB;
const COMPRESSED = 'br ';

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

/** The size and the digest are its sender's word, until `unpack` has checked them. */
export interface ReceivedFile {
  name: string;
  size: number;
  sha256: string;
  /** Undefined if the bytes are not what their sender said. */
  unpack(): Buffer | undefined;
}

export interface Received extends Omit<Content, 'file'> {
  file?: ReceivedFile;
}

/** No folder, no space and nothing hidden, whatever a peer calls its file. */
export const plainFileName = (name: string) => name.slice(-64).replace(/[^\p{L}\p{N}_.-]|^\./gu, '_') || 'file';

/** Each 2,600 bytes saved are a request less, which pays for the slow levels only on small input. */
function compress(bytes: Buffer): Buffer {
  const quality = bytes.length <= 256 * KIB ? 10 : 6;
  const params = { [constants.BROTLI_PARAM_QUALITY]: quality, [constants.BROTLI_PARAM_SIZE_HINT]: bytes.length };
  return brotliCompressSync(bytes, { params, maxOutputLength: MAX_COMPRESSED_BYTES });
}

const expand = (bytes: Buffer, most: number) =>
  tryTo(() => brotliDecompressSync(bytes, { maxOutputLength: Math.max(1, most) }));

const compressedFiles = new WeakMap<Attachment, Buffer>();

/** Undefined if it stays too large. */
export function compressFile(file: Attachment): Buffer | undefined {
  const compressed = compressedFiles.get(file) ?? tryTo(() => compress(file.bytes));
  if (compressed) compressedFiles.set(file, compressed);
  return compressed;
}

/** The form that the release of format version 2 reads too. */
export function packPlainly({ text, file, event }: Content): Buffer {
  const header = JSON.stringify({ event, file: file && { name: file.name, size: file.bytes.length } });
  return Buffer.concat([Buffer.from(`${header}\n${text}`), file?.bytes ?? Buffer.alloc(0)]);
}

/** The text and the file are compressed apart, so that showing a message never unpacks its file. */
export function packCompressed({ text, file, event }: Content): Buffer {
  const [textBytes, fileBytes] = [compress(Buffer.from(text)), file ? compressFile(file) : Buffer.alloc(0)];
  if (!fileBytes) throw new Error('a file is too large');
  const about = file && { name: file.name, size: file.bytes.length, sha256: hash('sha256', file.bytes) };
  const header = JSON.stringify({ event, text: textBytes.length, file: about });
  return Buffer.concat([Buffer.from(`${COMPRESSED}${header}\n`), textBytes, fileBytes]);
}

type Body = { text: Buffer; file: Omit<ReceivedFile, 'name' | 'size'> };

function plainBody(body: Buffer, size: number): Body | undefined {
  const end = body.length - size;
  if (size > MAX_PLAIN_FILE_BYTES || end < 0 || end > MAX_TEXT_BYTES) return undefined;
  const bytes = body.subarray(end);
  return { text: body.subarray(0, end), file: { sha256: hash('sha256', bytes), unpack: () => bytes } };
}

function compressedBody(body: Buffer, size: number, end: unknown, sha256: unknown = '0'.repeat(64)): Body | undefined {
  if (size > MAX_FILE_BYTES || !isCount(end) || body.length - end > MAX_COMPRESSED_BYTES) return undefined;
  const text = expand(body.subarray(0, end), MAX_TEXT_BYTES);
  if (!text || typeof sha256 !== 'string' || !/^[0-9a-f]{64}$/.test(sha256)) return undefined;
  const unpack = () => {
    const bytes = expand(body.subarray(end), size);
    return bytes?.length === size && hash('sha256', bytes) === sha256 ? bytes : undefined;
  };
  return { text, file: { sha256, unpack } };
}

/** Undefined if it is malformed, or claims more than the limits allow. */
export function unpackContent(packed: Buffer): Received | undefined {
  const start = packed.indexOf('\n') + 1;
  const isCompressed = packed.toString('latin1', 0, COMPRESSED.length) === COMPRESSED;
  const header = tryParseObject(packed.toString('utf8', isCompressed ? COMPRESSED.length : 0, start));
  const { name = '', size = 0, sha256 } = isObject(header?.file) ? header.file : {};
  if (!header || typeof name !== 'string' || !isCount(size)) return undefined;
  const rest = packed.subarray(start);
  const body = isCompressed ? compressedBody(rest, size, header.text, sha256) : plainBody(rest, size);
  return (
    body && {
      text: body.text.toString(),
      ...(isObject(header.file) && { file: { ...body.file, name: plainFileName(name), size } }),
      ...(isObject(header.event) && { event: header.event }),
    }
  );
}
