// The only part of the disk that a tool reaches: a model may be misled into asking for any file.

import { homedir } from 'node:os';
import { dirname, isAbsolute, parse, relative, resolve, sep } from 'node:path';
import { canonical, realPath } from '../home/files.js';
import { failure } from '../protocol/errors.js';
import type { Line } from '../protocol/line.js';
import { fromUser, ours } from '../protocol/line.js';
import type { Call, Caller } from './call.js';

/** Where `technocore_save` writes, in the project. */
export const SAVED_FOLDER = '.technocore';

/** The steps from a folder down to a path, or undefined for one outside it. */
function stepsFrom(folder: string, path: string): string[] | undefined {
  const way = relative(folder, path);
  const steps = way.split(sep).filter(Boolean);
  return isAbsolute(way) || steps[0] === '..' ? undefined : steps;
}

const holds = (folder: string, path: string) => stepsFrom(canonical(folder), canonical(path)) !== undefined;

/** A drive's root, or the user's whole folder. */
export const isTooWide = (folder: string) => dirname(folder) === folder || holds(folder, homedir());

type InProject = Pick<Call, 'session'> & { caller: Pick<Caller, 'project'> };

/** The first is where a relative path starts. Others are the host's further roots. */
export function projectFolders({ caller, session }: InProject): [string, ...string[]] {
  const [first, ...others] = (caller.project ?? []).filter(
    (folder) => isAbsolute(folder) && !isTooWide(folder) && !holds(session.settings.home, folder),
  );
  if (first) return [first, ...others];
  throw failure(
    'INVALID_SETTING',
    ours`No file is sent or saved, since this server has no project folder, or one as wide as a drive or the user's whole folder. The user sets TECHNOCORE_PROJECT to the project's folder, and restarts the server.`,
  );
}

/** The real path of a file that a tool may send. The refusal does not tell whether a file outside the project exists. */
export function fileInProject(call: InProject, given: string): string {
  const folders = projectFolders(call);
  const wanted = resolve(folders[0], given);
  // Windows would connect to a network share only to resolve its path.
  const isNear = folders.some((folder) => stepsFrom(parse(folder).root, wanted));
  const path = isNear ? realPath(wanted) : undefined;
  const steps = path && folders.map((folder) => stepsFrom(folder, path)).find(Boolean);
  const refused = (cause: Line) =>
    failure('INVALID_FILE', ours`Nothing was sent: ${fromUser(given.slice(0, 200))} ${cause}`);
  if (!path || !steps)
    throw refused(
      ours`is no file inside the project, ${fromUser(folders[0])}. Give a path there; a link must lead there too.`,
    );
  const { home, identityPath } = call.session.settings;
  const isHidden = steps.some((step, at) => step.startsWith('.') && !(at === 0 && step === SAVED_FOLDER));
  if (isHidden || holds(home, path) || holds(identityPath, path))
    throw refused(
      ours`is hidden, or is Technocore's own, and such files often hold secrets. Only the user can send it, with --attach at the command line.`,
    );
  return path;
}
