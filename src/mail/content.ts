import { readFileSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import type { Call } from '../core/call.js';
import { fileInProject } from '../core/project-folder.js';
import type { Attachment, Content } from '../protocol/content.js';
import { compressFile, MAX_FILE_BYTES, MAX_TEXT_BYTES, plainFileName } from '../protocol/content.js';
import { failure } from '../protocol/errors.js';
import type { Line } from '../protocol/line.js';
import { fromUser, ours } from '../protocol/line.js';
import { sweepForSending } from '../protocol/sweep.js';

/** A file as a tool names it, or as the person does. */
export interface FileChoice {
  file?: string;
  attach?: string;
}

function readAttachment(path: string): Attachment {
  const refused = (cause: Line) => failure('INVALID_FILE', ours`Nothing was sent: ${fromUser(path)} ${cause}`);
  const stats = statSync(path);
  if (!stats.isFile()) throw refused(ours`is not a regular file. Give one file, such as a patch or an archive.`);
  const file = stats.size <= MAX_FILE_BYTES && { name: plainFileName(basename(path)), bytes: readFileSync(path) };
  if (file && file.bytes.length <= MAX_FILE_BYTES && compressFile(file)) return file;
  throw refused(ours`is too large. A file holds 8 MiB, and 1 MiB once compressed. Split it, or send a link.`);
}

export function attachmentOf(call: Call, { file, attach }: FileChoice): Attachment | undefined {
  const path = file ?? attach;
  if (path === undefined) return undefined;
  // A draft has the file as it was when the person was asked.
  if (call.caller.approved) return call.caller.approved.file;
  return readAttachment(file === undefined ? path : fileInProject(call, path));
}

/** The text is sent as written: the service never sees it. */
export function privateContent(call: Call, { text = '', ...choice }: FileChoice & { text?: string }): Content {
  const bytes = Buffer.byteLength(text);
  if (bytes > MAX_TEXT_BYTES)
    throw failure(
      'TEXT_TOO_LONG',
      ours`The text is ${bytes} bytes and a private text holds ${MAX_TEXT_BYTES}. Send it as a file.`,
    );
  const file = attachmentOf(call, choice);
  // Only to refuse an empty text.
  if (!file) sweepForSending(text, MAX_TEXT_BYTES);
  const { textChange } = call.caller;
  if (textChange) call.remark(ours`${textChange}; --attach sends a file byte for byte`);
  return { text, file };
}
