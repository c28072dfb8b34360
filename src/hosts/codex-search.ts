// Codex's web search, its one tool that can run at the model's provider, where no hook sees it. A queued turn cannot have
// settings of its own. Nor is "cached" enough: full access makes it live, and so does --search, which leaves no trace.

import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import spawn from 'cross-spawn';
import { foldersUpFrom, readTextIfPresent } from '../home/files.js';
import type { HostTurns } from '../home/host-turns.js';
import { isObject, tryParseObject } from '../protocol/json.js';
import type { Host } from './hosts.js';
import { hostProgramOptions } from './programs.js';
import { notWoken } from './waking.js';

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

/** `note` is what a server has left: the `session` that it would wake, and the `file` that leaves search on. */
export function searchProblem(host: Host, turns: HostTurns, note: string): string | undefined {
  const { session, file } = tryParseObject(note) ?? {};
  const model = turns.get('model', session);
  if (turns.allowsModel(session, model)) return undefined;
  const [other] = turns.get('models', session)?.split('\n') ?? [];
  return notWoken(
    host,
    `the guard cannot stop the web search of the model ${model}, which could carry private mail out`,
    `Set web_search = "disabled" at the top of ${file} and restart it${other ? `, or go on with a model such as ${other}` : ''}.`,
  );
}
