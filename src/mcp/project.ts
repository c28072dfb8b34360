// Which project a call belongs to, so that what one session was shown is known to the next.

import { isAbsolute } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Caller } from '../core/call.js';
import { ANY_PROJECT } from '../core/marks.js';
import { isTooWide } from '../core/project-folder.js';
import { canonical } from '../home/files.js';
import type { Settings } from '../home/settings.js';
import { tryTo } from '../protocol/errors.js';

/** An HTTP server is one project, wherever it was started. */
const HTTP_PROJECT = 'http';

/** The host's MCP roots, as URIs. Undefined if it has some and did not name them. */
export type Roots = string[] | undefined;

function hostsProject(roots: Roots): string[] {
  const folder = canonical(tryTo(() => process.cwd()) ?? '/');
  const folders = roots?.map((uri) => canonical(tryTo(() => fileURLToPath(uri)) ?? uri));
  // A host that starts every server in the same place says nothing by that.
  if (!isTooWide(folder)) return [folder, ...(folders ?? [])];
  if (!folders) return [ANY_PROJECT];
  return folders.length > 0 ? folders : [folder];
}

export function projectOf(
  settings: Settings,
  isHttp: boolean,
  roots: Roots,
): Pick<Caller, 'project' | 'formerProject'> {
  const [chosen, own] = [settings.path('TECHNOCORE_PROJECT'), isHttp ? [HTTP_PROJECT] : hostsProject(roots)];
  if (!chosen) return { project: own };
  const formerProject = own.filter((name) => isHttp || (isAbsolute(name) && isTooWide(name)));
  return { project: [canonical(chosen)], formerProject };
}
