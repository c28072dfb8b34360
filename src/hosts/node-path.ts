// `process.execPath` has its links resolved, so it often lies in a folder of one version, which an upgrade deletes.
import { readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { shellFolders } from '../home/hints.js';
import { tryTo } from '../protocol/errors.js';

/** Whether this path leads to the Node that is running. */
export const isThisNode = (path: string) =>
  tryTo(() => realpathSync.native(path) === realpathSync.native(process.execPath)) === true;

/** fnm gives each shell a link that goes away with it. What that link names stays. */
const beyondThisShell = (folder: string) =>
  folder.replace(/^.*[/\\]fnm_multishells[/\\][^/\\]+/, (link) =>
    resolve(dirname(link), tryTo(() => readlinkSync(link)) ?? dirname(process.execPath)),
  );

/** The path to this Node that is likeliest to lead to its successor too. For files that outlive this process. */
export function lastingNodePath(): string {
  const { execPath } = process;
  const paths = [
    ...shellFolders().map((folder) => join(beyondThisShell(folder), basename(execPath))),
    // Homebrew and snap keep such a link, but not always on the PATH.
    execPath.replace(/\/Cellar\/([^/]+)\/[^/]+/, '/opt/$1').replace(/(\/snap\/node\/)\d+/, '$1current'),
  ];
  const namesVersion = (path: string) => /\d+\.\d+\.\d+|\/snap\/node\/\d/.test(path);
  return paths.find((path) => !namesVersion(path) && isThisNode(path)) ?? execPath;
}
