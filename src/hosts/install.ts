import { constants, copyFileSync, existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import spawn from 'cross-spawn';
import { isInClosedFolder, isLink, makeParentFolder, replaceFile } from '../home/files.js';
import { COMMAND_PATH } from '../home/package-root.js';
import type { Settings } from '../home/settings.js';
import { TechnocoreError } from '../protocol/errors.js';
import { isObject, type JsonObject } from '../protocol/json.js';
import { NAME } from '../protocol/product.js';
import type { HostEntry } from './config-format.js';
import {
  definesServer,
  holderOf,
  isEncoding,
  isMisspelt,
  leftAlone,
  quirksOf,
  readHostConfig,
  refusedQuirks,
  split,
  withEntry,
} from './host-file.js';
import { filesOf, type Host } from './hosts.js';
import { lastingNodePath } from './node-path.js';
import { isOurEntry, ourArguments } from './our-entry.js';
import { hostProgramOptions } from './programs.js';

export interface HostChange {
  path: string;
  changed: boolean;
  backup?: string;
}

/**
 * A host may not have this shell's environment, so the settings that say where things are go into its entry. None of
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
    command: lastingNodePath(),
    args: [COMMAND_PATH],
    ...(env.length > 0 && { env: Object.fromEntries(env) }),
  };
}

/** Our entries, by name. */
export function ourEntries(host: Host): Map<string, JsonObject> {
  const all = filesOf(host)
    .toReversed()
    .flatMap((file) => [...readHostConfig(file).servers]);
  const servers = [...new Map(all.filter(([, entry]) => definesServer(host, entry)))];
  return new Map(servers.flatMap(([name, entry]) => (isOurEntry(name, entry) ? [[name, entry]] : [])));
}

/** Our entry of this name, if there is one. Throws if the name is somebody else's. */
export function ourEntryNamed(host: Host, name: string, action: 'install' | 'uninstall'): JsonObject | undefined {
  const holder = holderOf(host, name);
  const entry = readHostConfig(holder).servers.get(name);
  if (isOurEntry(name, entry)) return entry;
  if (!definesServer(host, entry)) return undefined;
  const [ourName] = ourEntries(host).keys();
  const command = `"${action} ${host.id} --name ${ourName ?? (name === NAME ? 'NAME' : NAME)}"`;
  const unregistered =
    action === 'install' ? `Register under another name: ${command}.` : 'To remove it, edit the file.';
  throw new TechnocoreError(
    'INVALID_FILE',
    `"${name}" in ${holder.path} is another server and was left as it is. ${ourName ? `For ours, run ${command}.` : unregistered}`,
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
function updated(host: Host, name: string, present: JsonObject, wanted: HostEntry, outdated: string[]): HostEntry {
  const { env: before, ...fields } = present;
  const env = { ...(isObject(before) && before), ...wanted.env };
  for (const variable of outdated) delete env[variable];
  const args = [...wanted.args, ...(ourArguments(name, present) ?? [])];
  return { ...host.defaults, ...fields, ...wanted, args, ...(Object.keys(env).length > 0 && { env }) };
}

/** Returns the copy's path, if there was a file to copy. */
export function backUp(path: string): string | undefined {
  if (!existsSync(path)) return undefined;
  const place = isInClosedFolder(path) ? join(homedir(), basename(path)) : path;
  const backup = `${place}.${new Date().toISOString().replace(/\D/g, '')}.bak`;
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
  if (!wanted && !present) return { path: host.path, changed: false };
  const before = readHostConfig(host).servers.get(name);
  return changeHostEntry(
    host,
    name,
    wanted && adjust(updated(host, name, isObject(before) ? before : {}, wanted, outdated)),
  );
}

/** Makes an entry that is known to be ours exactly this. */
export async function changeHostEntry(host: Host, name: string, entry: JsonObject | undefined): Promise<HostChange> {
  const { path, format } = host;
  const before = readHostConfig(host);
  const present = before.servers.get(name);
  const needsMending = entry && (refusedQuirks(host).some(isEncoding) || isMisspelt(host, name));
  if (isDeepStrictEqual(entry, present) && !needsMending) return { path, changed: false };

  const servers = new Map(before.servers);
  if (entry) servers.set(name, entry);
  else servers.delete(name);
  const edited = withEntry(host, before.text ?? '', name, entry);
  if (!isDeepStrictEqual(split(host, format.parse(edited)), { servers, rest: before.rest }))
    throw leftAlone(host, 'is laid out in a way that cannot be edited safely');

  const backup = backUp(path);
  // The hosts' programs add and remove, but cannot update an entry and keep the rest of it, and may replace a link.
  const isPlain = !isLink(path) && before.text?.trim() !== '' && quirksOf(host).length === 0;
  if (!(isPlain && !(entry && present) && runHostProgram(host, name, entry))) await rewrite(path, edited);
  return { path, changed: true, backup };
}
