// Where a tool saves what peers have sent. A peer chooses neither the place nor the name.

import { isUtf8 } from 'node:buffer';
import { existsSync, lstatSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { extname, join } from 'node:path';
import { SAVED_FOLDER } from '../../core/project-folder.js';
import { PRIVATE_FILE, readTextIfPresent } from '../../home/files.js';
import { failure, hasCode } from '../../protocol/errors.js';
import type { Line } from '../../protocol/line.js';
import { fromUser, ours } from '../../protocol/line.js';

/** No system runs a file with one of these endings when it is opened. */
const HARMLESS_ENDING = /^\.(?:patch|diff|bundle|txt|log|md|csv|json|jsonl|png|jpe?g|gif|pdf|zip|tar|t?gz)$/;
const MAX_NAMESAKES = 100;

export function endingFor(name: string, bytes: Buffer): string {
  const ending = extname(name).toLowerCase();
  return HARMLESS_ENDING.test(ending) ? ending : isUtf8(bytes) ? '.txt' : '.bin';
}

/** False if the name is taken, also by a link that leads nowhere. */
export function writeIfNew(path: string, bytes: Buffer | string): boolean {
  if (lstatSync(path, { throwIfNoEntry: false })) return false;
  try {
    writeFileSync(path, bytes, { flag: 'wx', mode: PRIVATE_FILE });
    return true;
  } catch (error) {
    if (hasCode(error, 'EEXIST')) return false;
    throw error;
  }
}

function holdsExactly(path: string, bytes: Buffer): boolean {
  const stats = lstatSync(path);
  return stats.isFile() && stats.size === bytes.length && readFileSync(path).equals(bytes);
}

/** Returns the path within the project. Saving the same bytes again gives the same one. */
export function saveInFolder(project: string, stem: string, ending: string, bytes: Buffer): string {
  const folder = join(project, SAVED_FOLDER);
  const blocked = (cause: Line, path = folder) =>
    failure('FILE_ERROR', ours`Nothing was saved: ${fromUser(path)} ${cause}. Remove it, or ask the user to.`);
  if (lstatSync(folder, { throwIfNoEntry: false })?.isDirectory() === false) throw blocked(ours`is a link or a file`);
  if (!existsSync(project))
    throw failure(
      'INVALID_SETTING',
      ours`Nothing was saved: there is no folder ${fromUser(project)}. The user corrects TECHNOCORE_PROJECT.`,
    );
  mkdirSync(folder, { recursive: true });
  const ignore = join(folder, '.gitignore');
  // Git follows no link here.
  const rules = () => (lstatSync(ignore).isFile() && readTextIfPresent(ignore)) || '';
  const hidesAll = () => /^\*$/m.test(rules()) && !/^!(?!\/?\.gitignore$)/m.test(rules());
  if (!writeIfNew(ignore, '*\n') && !hidesAll()) throw blocked(ours`would let git see private files`, ignore);
  for (let count = 1; count <= MAX_NAMESAKES; count++) {
    const name = `${stem}${count > 1 ? `_${count}` : ''}${ending}`;
    if (writeIfNew(join(folder, name), bytes) || holdsExactly(join(folder, name), bytes))
      return `${SAVED_FOLDER}/${name}`;
  }
  throw blocked(ours`has too many changed copies of this`);
}
