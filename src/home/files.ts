import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  fsyncSync,
  ftruncateSync,
  lstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  statSync,
  writeSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { hasCode, TechnocoreError, tryTo } from '../protocol/errors.js';
import { whenFree, whenFreeSync } from './in-use.js';

export const PRIVATE_FILE = 0o600;
export const MAX_SMALL_FILE_BYTES = 1024 * 1024;

/** UTF-8, or UTF-16 with its byte order mark, as editors and PowerShell save text. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, 'utf-8');
}

/** Undefined if there is no such file. Pipes and devices are refused, since reading one could block for ever. */
function readIfPresent(path: string, maxBytes = MAX_SMALL_FILE_BYTES): Buffer | undefined {
  const stats = whenFreeSync(() => statSync(path, { throwIfNoEntry: false }));
  if (!stats) return undefined;
  if (!stats.isFile() || stats.size > maxBytes) {
    throw new TechnocoreError(
      'INVALID_FILE',
      `${path} is not a regular file of at most ${maxBytes} bytes. Check the path.`,
    );
  }
  return whenFreeSync(() => readFileSync(path));
}

export function readTextIfPresent(path: string, maxBytes?: number): string | undefined {
  const bytes = readIfPresent(path, maxBytes);
  return bytes && decodeText(bytes);
}

export function readBytes(path: string): Buffer {
  const bytes = readIfPresent(path);
  if (bytes) return bytes;
  throw new TechnocoreError('FILE_ERROR', `There is no file at ${path}. Check the path.`);
}

export const readText = (path: string) => decodeText(readBytes(path));

/** `%NAME%` as cmd.exe writes it, `$env:NAME` as PowerShell does, and `$NAME` or `${NAME}`. */
const VARIABLE = /%([a-z_][\w()]*)%|\$\{(?:env:)?([a-z_]\w*)\}|\$(?:env:)?([a-z_]\w*)/gi;
const STARTS_WITH_VARIABLE = new RegExp(String.raw`^(?:${VARIABLE.source})(?=$|[/\\])`, 'i');

/** Only a variable that names a place. Any other may hold a secret, and paths are quoted in errors. */
function placeNamed(name: string): string | undefined {
  if (/^(?:HOME|USERPROFILE)$/i.test(name)) return homedir();
  const value = process.env[name];
  if (!value || /PASSPHRASE|PASSWORD|SECRET|TOKEN/i.test(name)) return undefined;
  return isAbsolute(value) || /^(?:USER|USERNAME|HOMEDRIVE|SYSTEMDRIVE)$/i.test(name) ? value : undefined;
}

/** Absolute, with a leading `~` and variables expanded, as no shell does for a `.env` and not every shell for a command. */
export function expandPath(path: string, base = '.'): string {
  const written = path.replace(/^~(?=$|[/\\])/, '%HOME%');
  const start = STARTS_WITH_VARIABLE.exec(written);
  // The path is not quoted: it may be a passphrase in the wrong place.
  if (start && placeNamed(start[1] ?? start[2] ?? start[3] ?? '') === undefined) {
    throw new TechnocoreError(
      'INVALID_ARGUMENT',
      'The path starts with a variable that is not set to a folder here. Write the path in full.',
    );
  }
  // `~\keys\a.pem` means the same on every system.
  const portable = start && written[start[0].length] === '\\' ? written.replaceAll('\\', '/') : written;
  return resolve(
    base,
    portable.replace(
      VARIABLE,
      (text, cmd?: string, braced?: string, bare?: string) => placeNamed(cmd ?? braced ?? bare ?? '') ?? text,
    ),
  );
}

/** The full path, if this text names a file. For text that may well be something else. */
export function findFile(text: string, base: string): string | undefined {
  try {
    const path = expandPath(text, base);
    return statSync(path).isFile() ? path : undefined;
  } catch {
    return undefined;
  }
}

export const realPath = (path: string) => tryTo(() => realpathSync.native(path));
/** Where its links lead, or as it is if it does not exist. */
export const canonical = (path: string) => realPath(path) ?? path;

export const foldersUpFrom = (folder: string): string[] =>
  dirname(folder) === folder ? [folder] : [folder, ...foldersUpFrom(dirname(folder))];

export const isLink = (path: string) => lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() === true;

/** Like `realpath`, but the file that the links lead to need not exist yet. */
function followLinks(path: string): string {
  try {
    return realpathSync(path);
  } catch (error) {
    if (!hasCode(error, 'ENOENT') || dirname(path) === path) throw error;
    const folder = followLinks(dirname(path));
    return isLink(path) ? followLinks(resolve(folder, readlinkSync(path))) : join(folder, basename(path));
  }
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

/** Whether no file can be made beside this one, as where a container made the folder only to mount the file in it. */
export function isInClosedFolder(path: string): boolean {
  try {
    accessSync(dirname(path), constants.W_OK);
    return false;
  } catch (error) {
    return hasCode(error, 'EACCES', 'EROFS');
  }
}

/** The part beyond the old end is written first, so that a full disk leaves the old content whole. */
function writeInPlace(path: string, content: string): void {
  const bytes = Buffer.from(content);
  const file = openSync(path, 'r+');
  const write = (from: number, to: number) => {
    for (let at = from; at < to; ) at += writeSync(file, bytes, at, to - at, at);
  };
  const { size } = statSync(path);
  let length = size;
  try {
    write(size, bytes.length);
    write(0, Math.min(size, bytes.length));
    length = bytes.length;
  } finally {
    ftruncateSync(file, length);
    fsyncSync(file);
    closeSync(file);
  }
}

/**
 * Leaves either the old content or the new, whenever it is interrupted. A symbolic link stays a link. A file that is
 * mounted by itself, as in a dev container, cannot be replaced and is written in place, without that promise.
 */
export async function replaceFile(path: string, content: string, mode = PRIVATE_FILE): Promise<void> {
  const { writeFileSync } = await import('atomically');
  const target = followLinks(path);
  makeParentFolder(target);
  await whenFree(() => {
    try {
      // The library's own retries would keep a core busy.
      writeFileSync(target, content, { mode, timeout: 0 });
    } catch (error) {
      // Only on Windows does EBUSY pass by itself.
      const isMounted = hasCode(error, 'EBUSY') && process.platform !== 'win32';
      if (!isMounted && !(existsSync(target) && isInClosedFolder(target))) throw error;
      writeInPlace(target, content);
    }
  });
  syncParentFolder(target);
}
