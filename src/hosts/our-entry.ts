// Tells our entries from other people's. The name proves nothing: other servers are registered as "technocore" too,
// and a Python package has a command called technocore-mcp.
import { readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, win32 } from 'node:path';
import { COMMAND_PATH } from '../home/package-root.js';
import { isSettingName } from '../home/setting-names.js';
import { WAKE_VARIABLE } from '../home/wake-variable.js';
import { isObject, type JsonObject } from '../protocol/json.js';
import { NAME } from '../protocol/product.js';
import { isThisNode } from './node-path.js';
import { findProgram, isFile } from './programs.js';

const SCRIPT = /(?:^|[/\\])dist[/\\]cli\.cjs$/;
const PACKAGE = new RegExp(`^${NAME}(?:@[\\w.^~-]+)?$`);
const PACKAGE_RUNNERS = ['npx', 'pnpx', 'bunx', 'npm', 'pnpm', 'yarn'];
const MAX_LAUNCHER_BYTES = 1024 * 1024;

const programName = (word: string) =>
  win32
    .basename(word)
    .toLowerCase()
    .replace(/\.(?:exe|cmd|ps1)$/, '');

const isOurVariable = (name: string) => isSettingName(name) || name === WAKE_VARIABLE;

function isOurScript(path: string): boolean {
  const manifest = join(dirname(path), '..', 'package.json');
  if (!SCRIPT.test(path) || !isFile(manifest)) return false;
  return new RegExp(`"name"\\s*:\\s*"${NAME}"`).test(readFileSync(manifest, 'utf8'));
}

/** Undefined if the command is not there to be looked at. */
function isOurCommand(word: string): boolean | undefined {
  const found = findProgram(word);
  if (!found) return /\.exe$|venv|python|pipx/i.test(word) ? false : undefined;
  const path = realpathSync(found);
  if (/\.[cm]?js$/.test(path)) return isOurScript(path);
  // What npm or a version manager puts in place of a link. pip's launchers name their interpreter.
  return statSync(path).size <= MAX_LAUNCHER_BYTES ? !/python/i.test(readFileSync(path, 'latin1')) : undefined;
}

function wordsOf(entry: JsonObject): string[] {
  const all = [entry.command, entry.args ?? []].flat();
  if (!all.every((word) => typeof word === 'string')) return [];
  // On Windows, npx and npm's commands are started through "cmd /c".
  return programName(all[0] ?? '') === 'cmd' ? all.slice(all.findIndex((word) => /^\/c$/i.test(word)) + 1) : all;
}

export const fetchesPackage = (entry: JsonObject) => PACKAGE_RUNNERS.includes(programName(wordsOf(entry)[0] ?? ''));

/** The arguments that an entry gives to our command, or undefined if it starts something else. */
export function ourArguments(name: string, entry: JsonObject): string[] | undefined {
  const words = wordsOf(entry);
  const program = programName(words[0] ?? '');

  if (fetchesPackage(entry)) {
    const at = words.findLastIndex((word) => PACKAGE.test(word));
    const isOwnWord = (word: string) => /^(?:-y|--yes|-p|--package|--|exec|dlx|x)$/.test(word) || PACKAGE.test(word);
    return at > 0 && words.slice(1, at).every(isOwnWord) ? words.slice(at + 1) : undefined;
  }

  const isNode = /^node(?:js|-?\d+)?$/.test(program) || isThisNode(words[0] ?? '');
  const at = isNode ? words.findIndex((word, index) => index > 0 && !word.startsWith('-')) : 0;
  const target = words[at] ?? '';
  const variables = Object.keys(isObject(entry.env) ? entry.env : {}).filter((key) => key.startsWith('TECHNOCORE_'));
  // For a program that was moved or deleted, only the entry itself is left to go by.
  const looksOurs = /technocore/i.test([name, target, ...variables].join()) && variables.every(isOurVariable);

  let isOurs = target === COMMAND_PATH;
  if (SCRIPT.test(target)) isOurs ||= isFile(target) ? isOurScript(target) : looksOurs;
  else if (programName(target) === NAME) isOurs = isOurCommand(target) ?? looksOurs;
  return isOurs ? words.slice(at + 1) : undefined;
}

/** One that starts our command, or that connects to `serve --http` with its token. */
export function isOurEntry(name: string, entry: unknown): entry is JsonObject {
  if (!isObject(entry)) return false;
  return 'command' in entry
    ? ourArguments(name, entry) !== undefined
    : JSON.stringify(entry).includes('TECHNOCORE_HTTP_TOKEN');
}
