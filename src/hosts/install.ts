import { constants, copyFileSync, existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import spawn from 'cross-spawn';
import { isInClosedFolder, isLink, makeParentFolder, readTextIfPresent, replaceFile } from '../home/files.js';
import { COMMAND_PATH } from '../home/package-root.js';
import type { Settings } from '../home/settings.js';
import { TechnocoreError } from '../protocol/errors.js';
import { isObject, type JsonObject } from '../protocol/json.js';
import { NAME } from '../protocol/product.js';
import type { HostEntry, Quirk } from './config-format.js';
import { filesOf, type Host } from './hosts.js';
import { lastingNodePath } from './node-path.js';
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
    command: lastingNodePath(),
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
  if (!isObject(servers)) return undefined;
  const read = (entry: unknown) => (isObject(entry) && host.spelling ? host.spelling.read(entry) : entry);
  return { servers: new Map(Object.entries(servers).map(([name, entry]) => [name, read(entry)])), rest };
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

/** `text` with the named entry set, or removed if undefined. */
export const withEntry = ({ format, spelling }: Host, text: string, name: string, entry: JsonObject | undefined) =>
  format.edit(text, name, entry && spelling ? spelling.write(entry) : entry);

export const isEncoding = (quirk: Quirk) => quirk === 'UTF-16 text' || quirk === 'a byte order mark';

function quirksOf(host: Host): Quirk[] {
  const { text } = readHostConfig(host);
  if (text === undefined) return [];
  const start = readFileSync(host.path).toString('hex', 0, 3);
  const encoding: Quirk[] =
    start === 'efbbbf' ? ['a byte order mark'] : /^f(?:ffe|eff)/.test(start) ? ['UTF-16 text'] : [];
  return [...encoding, ...host.format.quirksIn(text)];
}

export const refusedQuirks = (host: Host) =>
  quirksOf(host).filter((quirk) => quirk === 'UTF-16 text' || host.refuses?.includes(quirk));

/** Whether the entry is laid out as for another host. */
export function isMisspelt(host: Host, name: string): boolean {
  const written = readHostConfig({ ...host, spelling: undefined }).servers.get(name);
  if (!host.spelling || !isObject(written) || !('command' in written)) return false;
  return !isDeepStrictEqual(written, host.spelling.write(host.spelling.read(written)));
}

/** Not one that only sets a field, such as "enabled", of a server that another file defines. */
const definesServer = (host: Host, entry: unknown) =>
  entry !== undefined && (!host.files || !isObject(entry) || 'command' in entry || 'url' in entry);

/** The host, with the file that decides on this name as its `path`. */
export const holderOf = (host: Host, name: string): Host =>
  host.files
    ? (filesOf(host).find((file) => definesServer(host, readHostConfig(file).servers.get(name))) ?? host)
    : host;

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
  const env = { ...(isObject(present.env) && present.env), ...wanted.env };
  for (const variable of outdated) delete env[variable];
  const args = [...wanted.args, ...(ourArguments(name, present) ?? [])];
  return {
    ...host.defaults,
    ...present,
    ...wanted,
    args,
    ...(Object.keys(env).length + outdated.length > 0 && { env }),
  };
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
