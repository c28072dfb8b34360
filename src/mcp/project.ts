// Which project a call belongs to, so that what one session was shown is known to the next.

import { homedir } from 'node:os';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ANY_PROJECT } from '../core/marks.js';
import { canonical } from '../home/files.js';
import type { Settings } from '../home/settings.js';
import { tryTo } from '../protocol/errors.js';

/** An HTTP server is one project, wherever it was started. */
const HTTP_PROJECT = 'http';

/** The host's MCP roots, as URIs. Undefined if it has some and did not name them. */
export type Roots = string[] | undefined;

export function projectOf(settings: Settings, isHttp: boolean, roots: Roots): string[] {
  const chosen = [settings.path('TECHNOCORE_PROJECT') ?? []].flat().map((path) => canonical(path));
  if (isHttp) return [...chosen, HTTP_PROJECT];
  const folder = canonical(tryTo(() => process.cwd()) ?? '/');
  const folders = roots?.map((uri) => canonical(tryTo(() => fileURLToPath(uri)) ?? uri));
  // A host that starts every server in the same place says nothing by that.
  const saysNothing = dirname(folder) === folder || folder === canonical(homedir());
  // Its chats are the same ones whatever folder the user names, and keep their mark.
  if (saysNothing && folders?.length === 0) return [...chosen, folder];
  if (chosen.length > 0) return chosen;
  return saysNothing ? (folders ?? [ANY_PROJECT]) : [folder, ...(folders ?? [])];
}
