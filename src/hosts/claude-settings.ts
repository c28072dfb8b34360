// The parts of Claude Code's settings.json that waking depends on.
import { join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { applyEdits, modify } from 'jsonc-parser';
import { readTextIfPresent } from '../home/files.js';
import { TechnocoreError, tryTo } from '../protocol/errors.js';
import { isObject } from '../protocol/json.js';
import { backUp, rewrite } from './install.js';
import { formattingOf, jsonFormat } from './json-config.js';

const format = jsonFormat('permissions');

const unusable = (path: string, cause: string) =>
  new TechnocoreError('INVALID_FILE', `${path} ${cause} and was left as it is. Correct it, and try again.`);

export function readClaudeSettings(path: string) {
  const text = readTextIfPresent(path) ?? '';
  if (text.includes('\ufffd')) throw unusable(path, 'is not UTF-8');
  const all = format.parse(text);
  if (typeof all === 'number') throw unusable(path, `cannot be parsed at line ${all}`);
  const { permissions = {}, enabledPlugins } = all;
  const allowed: unknown = isObject(permissions) && (permissions.allow ?? []);
  if (!isObject(permissions) || !Array.isArray(allowed)) throw unusable(path, 'has no usable "permissions.allow"');
  return { text, permissions, allowed, plugins: isObject(enabledPlugins) ? enabledPlugins : {} };
}

/** Adds or removes one rule, and returns where the backup is. */
export async function setAllowed(path: string, rule: string, isAllowed: boolean): Promise<string | undefined> {
  const { text, permissions, allowed } = readClaudeSettings(path);
  const rules = [...allowed.filter((other) => other !== rule), ...(isAllowed ? [rule] : [])];
  const isLeftEmpty = rules.length === 0 && isDeepStrictEqual(Object.keys(permissions), ['allow']);
  const changes = modify(
    text,
    isLeftEmpty ? ['permissions'] : ['permissions', 'allow'],
    rules.length > 0 ? rules : undefined,
    {
      formattingOptions: formattingOf(text),
    },
  );
  const backup = backUp(path);
  await rewrite(path, applyEdits(text, changes));
  return backup;
}

const MANAGED_FOLDERS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: '/Library/Application Support/ClaudeCode',
  win32: 'C:\\Program Files\\ClaudeCode',
};

/** The setting that stops plugins' hooks for a session in the current folder, if there is one. */
export function findHookBlocker(userSettings: string): { path: string; key: string } | undefined {
  const managed = join(MANAGED_FOLDERS[process.platform] ?? '/etc/claude-code', 'managed-settings.json');
  const inProject = ['settings.local.json', 'settings.json'].map((name) => resolve('.claude', name));
  const valueIn = (path: string, key: string) => {
    const settings = tryTo(() => format.parse(readTextIfPresent(path) ?? ''));
    return isObject(settings) ? settings[key] : undefined;
  };
  if (valueIn(managed, 'allowManagedHooksOnly') === true) return { path: managed, key: 'allowManagedHooksOnly' };
  const key = 'disableAllHooks';
  // The first file that has it wins.
  const path = [managed, ...inProject, userSettings].find((each) => valueIn(each, key) !== undefined);
  return path && valueIn(path, key) === true ? { path, key } : undefined;
}
