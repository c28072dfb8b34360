import { constants, copyFileSync, existsSync, statSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import spawn from 'cross-spawn';
import { isLink, makeParentFolder, readTextIfPresent, replaceFile } from '../home/files.js';
import { COMMAND_PATH } from '../home/package-root.js';
import type { Settings } from '../home/settings.js';
import { TechnocoreError } from '../protocol/errors.js';
import { isObject, type JsonObject } from '../protocol/json.js';
import { NAME } from '../protocol/product.js';
import type { HostEntry } from './config-format.js';
import type { Host } from './hosts.js';
import { isOurEntry, ourArguments } from './our-entry.js';
import { hostProgramOptions } from './programs.js';

const MAX_CONFIG_BYTES = 64 * 1024 * 1024;

export interface HostChange {
  path: string;
  changed: boolean;
  backup?: string;
}

/**
 * A host does not see this shell's environment, so the settings that say where things are go into its entry. None of
 * them is a secret, and none turns writing on.
 */
export function entryFor(host: Host, settings: Settings): HostEntry {
  const places = {
    TECHNOCORE_HOME: settings.home,
    TECHNOCORE_URL: settings.url,
    TECHNOCORE_IDENTITY: settings.identityPath,
    TECHNOCORE_PASSPHRASE_FILE: settings.passphraseFile,
  };
  const env = Object.entries(places).filter(([name, value]) => {
    const setting = settings.find(name as keyof typeof places);
    return value && setting && !setting.file;
  });
  return {
    ...host.extra,
    command: process.execPath,
    args: [COMMAND_PATH],
    ...(env.length > 0 && { env: Object.fromEntries(env) }),
  };
}

function leftAlone(host: Host, cause: string): TechnocoreError {
  return new TechnocoreError(
    'INVALID_FILE',
    `${host.path} ${cause} and was left as it is. Edit it by hand; "install ${host.id} --print" shows the entry.`,
  );
}

/** Splits a config into its servers, by name, and all the rest. */
function split(
  host: Host,
  config: JsonObject | number,
): { servers: Map<string, unknown>; rest: JsonObject } | undefined {
  if (typeof config === 'number') return undefined;
  const { [host.format.section]: servers = {}, ...rest } = structuredClone(config);
  return isObject(servers) ? { servers: new Map(Object.entries(servers)), rest } : undefined;
}

function readHostConfig(host: Host) {
  const text = readTextIfPresent(host.path, MAX_CONFIG_BYTES);
  // Bytes that did not decode would be lost on writing the file back.
  if (text?.includes('\ufffd')) throw leftAlone(host, 'is not UTF-8');
  const config = host.format.parse(text ?? '');
  const parts = split(host, config);
  if (!parts)
    throw leftAlone(
      host,
      typeof config === 'number' ? `cannot be parsed at line ${config}` : `has no usable "${host.format.section}"`,
    );
  return { text, ...parts };
}

/** Our entries, by name. */
export function ourEntries(host: Host): Map<string, JsonObject> {
  const servers = [...readHostConfig(host).servers];
  return new Map(servers.flatMap(([name, entry]) => (isOurEntry(name, entry) ? [[name, entry]] : [])));
}

/** Our entry of this name, if there is one. Throws if the name is somebody else's. */
export function ourEntryNamed(host: Host, name: string, action: 'install' | 'uninstall'): JsonObject | undefined {
  const entry = readHostConfig(host).servers.get(name);
  if (entry === undefined || isOurEntry(name, entry)) return entry;
  const [ourName] = ourEntries(host).keys();
  const command = `"${action} ${host.id} --name ${ourName ?? (name === NAME ? 'NAME' : NAME)}"`;
  const unregistered =
    action === 'install' ? `Register under another name: ${command}.` : 'To remove it, edit the file.';
  throw new TechnocoreError(
    'INVALID_FILE',
    `"${name}" in ${host.path} is another server and was left as it is. ${ourName ? `For ours, run ${command}.` : unregistered}`,
  );
}

function runHostProgram(host: Host, name: string, entry: JsonObject | undefined): boolean {
  // Codex's program cannot set a tool's approval.
  if (!host.program || entry?.tools) return false;
  makeParentFolder(host.path);
  const { program } = host;
  const { status } = spawn.sync(
    program.name,
    entry ? program.add(name, entry as HostEntry) : program.remove(name),
    hostProgramOptions(),
  );
  return status === 0 && readHostConfig(host).servers.has(name) === Boolean(entry);
}

/** Keeps what the user added: other fields, variables and arguments. */
function updated(name: string, present: JsonObject | undefined, wanted: HostEntry, outdated: string[]): HostEntry {
  const env = { ...(isObject(present?.env) && present.env), ...wanted.env };
  for (const variable of outdated) delete env[variable];
  const args = [...wanted.args, ...(ourArguments(name, present ?? {}) ?? [])];
  return { ...present, ...wanted, args, ...(Object.keys(env).length + outdated.length > 0 && { env }) };
}

/** Returns the copy's path, if there was a file to copy. */
export function backUp(path: string): string | undefined {
  if (!existsSync(path)) return undefined;
  const backup = `${path}.${new Date().toISOString().replace(/\D/g, '')}.bak`;
  copyFileSync(path, backup, constants.COPYFILE_EXCL);
  return backup;
}

export const rewrite = (path: string, text: string) =>
  replaceFile(path, text, statSync(path, { throwIfNoEntry: false })?.mode);

/** Adds or updates our entry. With undefined, removes it. `adjust` has the last word on the entry. */
export async function setHostEntry(
  host: Host,
  name: string,
  wanted: HostEntry | undefined,
  adjust = (entry: HostEntry) => entry,
  outdated: string[] = [],
): Promise<HostChange> {
  const present = ourEntryNamed(host, name, wanted ? 'install' : 'uninstall');
  if (wanted && present && !('command' in present))
    throw leftAlone(host, `has a "${name}" entry that connects over HTTP`);
  return changeHostEntry(host, name, wanted && adjust(updated(name, present, wanted, outdated)));
}

/** Makes an entry that is known to be ours exactly this. */
export async function changeHostEntry(host: Host, name: string, entry: JsonObject | undefined): Promise<HostChange> {
  const { path, format } = host;
  const before = readHostConfig(host);
  const present = before.servers.get(name);
  if (isDeepStrictEqual(entry, present)) return { path, changed: false };

  const servers = new Map(before.servers);
  if (entry) servers.set(name, entry);
  else servers.delete(name);
  const edited = format.edit(before.text ?? '', name, entry);
  if (!isDeepStrictEqual(split(host, format.parse(edited)), { servers, rest: before.rest }))
    throw leftAlone(host, 'is laid out in a way that cannot be edited safely');

  const backup = backUp(path);
  // The hosts' programs add and remove, but cannot update an entry and keep the rest of it, and may replace a link.
  const isPlain = !isLink(path) && (before.text === undefined || !format.isHandwritten(before.text));
  if (!(isPlain && !(entry && present) && runHostProgram(host, name, entry))) await rewrite(path, edited);
  return { path, changed: true, backup };
}
