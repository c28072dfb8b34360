// Codex's web search, its one tool that can run at the model's provider, where no hook sees it. A queued turn cannot have
// settings of its own. Nor is "cached" enough: full access makes it live, and so does --search, which leaves no trace.

import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import spawn from 'cross-spawn';
import { readTextIfPresent } from '../home/files.js';
import { isObject, tryParseObject } from '../protocol/json.js';
import type { Host } from './hosts.js';
import { hostProgramOptions } from './programs.js';

const CATALOGUE_BYTES = 64 * 1024 * 1024;

/** Codex gives these models no tool of the provider's: it makes their searches itself, after asking the hooks. */
export function modelsUnderHooks(): string[] {
  const { stdout } = spawn.sync('codex', ['debug', 'models'], {
    ...hostProgramOptions(),
    stdio: ['ignore', 'pipe', 'ignore'],
    maxBuffer: CATALOGUE_BYTES,
  });
  return [tryParseObject(String(stdout))?.models]
    .flat()
    .flatMap((model: unknown) => (isObject(model) && model.use_responses_lite === true ? String(model.slug) : []));
}

const foldersUpFrom = (folder: string): string[] =>
  dirname(folder) === folder ? [folder] : [folder, ...foldersUpFrom(dirname(folder))];

/** The file that leaves web search on in this project. Any profile counts, since Codex does not say which is in use. */
export function fileWithSearchOn({ path, folder, format }: Host, project: string): string | undefined {
  const profiles = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith('.config.toml')) : [];
  return [
    path,
    ...profiles.map((name) => join(folder, name)),
    ...foldersUpFrom(project).map((above) => join(above, '.codex', 'config.toml')),
  ].find((file) => {
    const config = format.parse(readTextIfPresent(file) ?? '');
    return !isObject(config) || (config.web_search ?? (file === path ? 'cached' : 'disabled')) !== 'disabled';
  });
}
