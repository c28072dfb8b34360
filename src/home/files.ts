import { closeSync, fsyncSync, mkdirSync, openSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { TechnocoreError } from '../protocol/errors.js';

export const PRIVATE_FILE = 0o600;
export const MAX_SMALL_FILE_BYTES = 1024 * 1024;

/** UTF-8, or UTF-16 with its byte order mark, as editors and PowerShell save text. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, 'utf-8');
}

/** Undefined if there is no such file. Pipes and devices are refused, since reading one could block for ever. */
export function readTextIfPresent(path: string, maxBytes = MAX_SMALL_FILE_BYTES): string | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  if (!stats.isFile() || stats.size > maxBytes) {
    throw new TechnocoreError(
      'INVALID_FILE',
      `${path} is not a regular file of at most ${maxBytes} bytes. Check the path.`,
    );
  }
  return decodeText(readFileSync(path));
}

export function readText(path: string): string {
  const text = readTextIfPresent(path);
  if (text === undefined) throw new TechnocoreError('FILE_ERROR', `There is no file at ${path}. Check the path.`);
  return text;
}

/** Absolute, with a leading `~` expanded as a shell would have. */
export function expandPath(path: string, base = '.'): string {
  return resolve(
    base,
    path.replace(/^~(?=$|[/\\])/, () => homedir()),
  );
}

export function makeParentFolder(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
}

/** A new name survives a power cut only once its folder is synced. Windows has no way to do that. */
export function syncParentFolder(path: string): void {
  if (process.platform === 'win32') return;
  const folder = openSync(dirname(path), 'r');
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}

/** Leaves either the old content or the new, whenever it is interrupted. Follows a symbolic link. */
export async function replaceFile(path: string, content: string, mode = PRIVATE_FILE): Promise<void> {
  const { writeFileSync } = await import('atomically');
  makeParentFolder(path);
  writeFileSync(path, content, { mode });
  syncParentFolder(path);
}
