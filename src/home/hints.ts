// How a hint names this program. In a clone or under npx, "technocore-mcp" is not on the PATH.

import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { delimiter, isAbsolute, join, relative } from 'node:path';
import { agentOf } from '../home/agents.js';
import { COMMAND_PATH, PACKAGE_ROOT } from '../home/package-root.js';
import { tryTo } from '../protocol/errors.js';
import { tryParseObject } from '../protocol/json.js';
import type { Line } from '../protocol/line.js';
import { fromUser, ours } from '../protocol/line.js';
import { NAME } from '../protocol/product.js';

let folder: string | undefined;
let agent = agentOf(process.env.TECHNOCORE_HOME ?? '');
let found: Line | undefined;
let isForAPerson = false;

/** Until this is called, as in the library and in JSON, hints have the plain name. */
export function hintAsRun(isWanted = true): void {
  isForAPerson = isWanted;
}

/** For the command line. A server's working directory is not the person's, so its hints have full paths. */
export function hintFromHere(agentName?: string): void {
  folder = tryTo(() => process.cwd());
  agent = agentName ?? agent;
}

const isUs = (path: string) => tryTo(() => realpathSync(path) === realpathSync(COMMAND_PATH)) === true;

/** npm adds folders to the PATH of what it runs, which the person's shell does not have. */
export const shellFolders = () =>
  (process.env.PATH ?? '').split(delimiter).filter((each) => isAbsolute(each) && !/node_modules[/\\]\.bin/.test(each));

/** npm installs a link, or on Windows a script beside its `node_modules`. */
function isOnPath(): boolean {
  const first = shellFolders().find((each) => existsSync(join(each, NAME)));
  return first !== undefined && [NAME, `node_modules/${NAME}/dist/cli.cjs`].some((path) => isUs(join(first, path)));
}

/** One word for both PowerShell and a POSIX shell. */
function quoted(word: string): string {
  const onWindows = process.platform === 'win32';
  if (/^[\p{L}\d_./:@+-]+$/u.test(onWindows ? word.replaceAll('\\', '/') : word)) return word;
  return `'${word.replaceAll("'", onWindows ? "''" : "'\\''")}'`;
}

/** What npx was asked to fetch, if this copy lies in its cache. It may be a git address. */
function npxPackage(): string | undefined {
  if (!/[/\\]_npx[/\\]/.test(PACKAGE_ROOT)) return undefined;
  const manifest = tryTo(() => readFileSync(join(PACKAGE_ROOT, '..', '..', 'package.json'), 'utf8'));
  const { packages } = (tryParseObject(manifest ?? '')?._npx ?? {}) as { packages?: unknown };
  const [asked]: unknown[] = Array.isArray(packages) ? packages : [];
  // An address may carry a token, before an "@" or in its query.
  return typeof asked === 'string' && !/:\/\/.*@|\?/.test(asked) ? asked : undefined;
}

function findProgram(): string {
  if (isOnPath()) return NAME;
  const fetched = npxPackage();
  if (fetched) return `npx ${quoted(fetched)}`;
  if (folder && process.env.npm_command === 'exec' && isUs(join(folder, 'node_modules', NAME, 'dist', 'cli.cjs')))
    return `npx ${NAME}`;
  const nearby = folder && relative(folder, COMMAND_PATH);
  const script = nearby && !nearby.startsWith('..') ? nearby : COMMAND_PATH;
  const hasNode = process.platform === 'win32' || shellFolders().some((each) => existsSync(join(each, 'node')));
  return `${hasNode ? 'node' : quoted(process.execPath)} ${quoted(script)}`;
}

/** What the person types to start this program. */
export function programAsRun(): Line {
  found ??= fromUser(findProgram());
  return found;
}

/** The start of a command in a hint, for the agent that this process serves. */
export function program(): Line {
  if (!isForAPerson) return ours`${NAME}`;
  return agent ? ours`${programAsRun()} --agent ${fromUser(agent)}` : programAsRun();
}
