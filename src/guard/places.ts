// Where the settings, the key, the passphrase and the guard itself are, as a tool call might spell that.

import { homedir } from 'node:os';
import { join, sep } from 'node:path';
import { PACKAGE_ROOT } from '../home/package-root.js';
import { secretPaths } from '../home/secret-paths.js';

/** How the names of the files start in which `setup` puts a passphrase or its backup. */
export const PASSPHRASE_STEM = 'technocore-passphrase';

const below = (folder: string, path: string, marks: string[]) =>
  path.startsWith(folder + sep) ? marks.map((mark) => mark + path.slice(folder.length + 1)) : [];

/** A shell has several ways to spell the user's folder. */
const HOME_MARKS = ['~/', 'HOME/', 'HOME}/', 'USERPROFILE/', 'USERPROFILE%/', '../'];

export function placesOf(home: string, entryName: string, cwd?: string): string[] {
  const files = [...['.env', 'identity.pem'].map((name) => join(PACKAGE_ROOT, name)), ...secretPaths(home)];
  return [
    ...[home, ...files].flatMap((path) => [path, ...below(homedir(), path, HOME_MARKS)]),
    ...(cwd ? files.flatMap((path) => below(cwd, path, [' ', ' ./'])) : []),
    PASSPHRASE_STEM,
    `${PASSPHRASE_STEM}-`,
    '.technocore-mcp',
    `skills/${entryName.replaceAll('_', '-')}-wake`,
    '.claude/settings',
    '.claude.json',
    '.mcp.json',
    '.codex/hooks.json',
    '.codex/config.toml',
  ];
}
