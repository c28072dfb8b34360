// Where a file that holds the passphrase may go, when the person has not named one on the command line.
import { accessSync, constants, existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join } from 'node:path';
import { PASSPHRASE_STEM } from '../../guard/places.js';
import { agentOf, firstHomeOf } from '../../home/agents.js';
import { canonical, expandPath, foldersUpFrom, isLink } from '../../home/files.js';
import type { Settings } from '../../home/settings.js';
import { invalidArgument, tryTo } from '../../protocol/errors.js';
import { fromUser, type Line, ours } from '../../protocol/line.js';

const CHECKOUT_MARKS = ['.git', '.hg', '.jj', '.svn'];

/** Both as written, and where links lead. */
const allFoldersAbove = (path: string) =>
  foldersUpFrom(dirname(path)).flatMap((folder) => foldersUpFrom(canonical(folder)));

/** Why the passphrase is not safe at this path, if it is not. */
export function exposureAt(path: string, { home }: Settings): Line | undefined {
  const folders = allFoldersAbove(path);
  const tree = folders.find((folder) => CHECKOUT_MARKS.some((mark) => existsSync(join(folder, mark))));
  if (tree) return ours`inside the work tree ${fromUser(tree)}, where it could be committed`;
  return folders.includes(canonical(firstHomeOf(home)))
    ? ours`beside the key, which defeats the encryption`
    : undefined;
}

const isTaken = (path: string) => existsSync(path) || isLink(path);

/** A file that exists may hold another key's passphrase, so it is neither used nor replaced. */
function freePath(stem: string, ending: string, settings: Settings): string | undefined {
  const { LOCALAPPDATA, XDG_STATE_HOME } = process.env;
  const folder = [homedir(), LOCALAPPDATA, XDG_STATE_HOME].find(
    (each) => each && isAbsolute(each) && !exposureAt(join(each, stem), settings),
  );
  for (let count = 1; folder; count++) {
    const path = join(folder, [stem, agentOf(settings.home), count > 1 && count].filter(Boolean).join('-') + ending);
    if (!isTaken(path)) return path;
  }
  return undefined;
}

export function newPassphraseFile(settings: Settings): string {
  const path = freePath(`.${PASSPHRASE_STEM}`, '', settings);
  if (path) return path;
  throw invalidArgument(
    ours`There is no keychain, and a passphrase file in ${fromUser(homedir())} would be ${exposureAt(join(homedir(), 'file'), settings) ?? ours`unsafe`}. Choose a place with --passphrase-file FILE.`,
  );
}

export const suggestedBackup = (settings: Settings) => freePath(`${PASSPHRASE_STEM}-backup`, '.txt', settings);

/** Returns the full path of a backup that can be written. */
export function checkBackupPath(given: string): string {
  const path = expandPath(given);
  if (isTaken(path)) throw invalidArgument(ours`${fromUser(path)} exists. Name a new file for the backup.`);
  if (!tryTo(() => accessSync(dirname(path), constants.W_OK) ?? true))
    throw invalidArgument(ours`${fromUser(dirname(path))} is not a folder that you can write to. Choose another.`);
  return path;
}

/** Stricter than a flag: someone who types "y" at this question does not mean a file in the working directory. */
export function checkTypedBackupPath(typed: string, settings: Settings): string {
  // Windows puts quotes around a path that is copied or dragged.
  const given = typed.replace(/^(["'])(.*)\1$/, '$2');
  if (expandPath(given, '/a') !== expandPath(given, '/b') || given.startsWith('.'))
    throw invalidArgument(ours`Give a file's full path, or press Enter for the one shown.`);
  const exposure = exposureAt(expandPath(given), settings);
  if (exposure) throw invalidArgument(ours`That is ${exposure}. Choose another place.`);
  return checkBackupPath(given);
}
