import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import type { Call } from '../core/call.js';
import { PRIVATE_FILE } from '../home/files.js';
import { failure } from '../protocol/errors.js';
import { fromUser, ours } from '../protocol/line.js';
import type { Content } from '../protocol/parts.js';
import { MAX_FILE_BYTES, MAX_TEXT_BYTES, plainFileName } from '../protocol/parts.js';
import { sweepForSending } from '../protocol/sweep.js';

/** The text is sent as written: the service never sees it. */
export function privateContent({ caller }: Call, text: string, path: string | undefined): Content {
  const bytes = Buffer.byteLength(text);
  if (bytes > MAX_TEXT_BYTES)
    throw failure(
      'TEXT_TOO_LONG',
      ours`The text is ${bytes} bytes and a private message holds ${MAX_TEXT_BYTES}. Split it.`,
    );
  if (path === undefined) {
    // Only to refuse an empty text.
    sweepForSending(text, MAX_TEXT_BYTES);
    return { text };
  }
  if (caller.approved) return { text, file: caller.approved.file };
  const stats = statSync(path);
  if (!stats.isFile() || stats.size > MAX_FILE_BYTES)
    throw failure('INVALID_FILE', ours`${fromUser(path)} is not a file of up to 256 KiB. Compress it, or send a link.`);
  return { text, file: { name: plainFileName(basename(path)), bytes: readFileSync(path) } };
}

export function writeNewFile(path: string, bytes: Buffer): void {
  if (statSync(path, { throwIfNoEntry: false }))
    throw failure('FILE_ERROR', ours`${fromUser(path)} exists, and was left as it is. Give a new path.`);
  writeFileSync(path, bytes, { flag: 'wx', mode: PRIVATE_FILE });
}
