import { constants, copyFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import spawn from 'cross-spawn';
import { makeParentFolder, readTextIfPresent, replaceFile } from '../home/files.js';
import { COMMAND_PATH } from '../home/package-root.js';
import type { Settings } from '../home/settings.js';
import { TechnocoreError } from '../protocol/errors.js';
import { isObject, type JsonObject } from '../protocol/json.js';
import type { Entry } from './config-format.js';
import { ENTRY_NAME, type Host } from './hosts.js';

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
export function entryFor(host: Host, settings: Settings): Entry {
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

/** Splits a config into our entry and all the rest. */
function split(host: Host, config: JsonObject | number): { entry?: JsonObject; rest: unknown } | undefined {
  if (typeof config === 'number') return undefined;
  const { [host.format.section]: servers = {}, ...others } = config;
  if (!isObject(servers)) return undefined;
  const { [ENTRY_NAME]: entry, ...otherServers } = structuredClone(servers);
  return { entry: isObject(entry) ? entry : undefined, rest: [others, otherServers] };
}

export function readHostConfig(host: Host) {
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

function runHostProgram(host: Host, entry: Entry | undefined): boolean {
  if (!host.program) return false;
  makeParentFolder(host.path);
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('TECHNOCORE_')));
  const { name, add, remove } = host.program;
  // From the home folder, so that a project's own files have no say.
  const { status } = spawn.sync(name, entry ? add(entry) : remove, {
    env,
    cwd: homedir(),
    stdio: 'ignore',
    timeout: 30_000,
  });
  return status === 0 && Boolean(readHostConfig(host).entry) === Boolean(entry);
}

/** Adds or updates our entry, keeping what the user added to it. With undefined, removes it. */
export async function setHostEntry(host: Host, wanted: Entry | undefined): Promise<HostChange> {
  const { path, format } = host;
  const before = readHostConfig(host);
  if (wanted && before.entry && !('command' in before.entry))
    throw leftAlone(host, `has a "${ENTRY_NAME}" entry of another kind`);
  const env = { ...(isObject(before.entry?.env) && before.entry.env), ...wanted?.env };
  const entry = wanted && { ...before.entry, ...wanted, ...(Object.keys(env).length > 0 && { env }) };
  if (isDeepStrictEqual(entry, before.entry)) return { path, changed: false };

  const edited = format.edit(before.text ?? '', entry);
  const after = split(host, format.parse(edited));
  if (!isDeepStrictEqual([after?.entry, after?.rest], [entry, before.rest]))
    throw leftAlone(host, 'is laid out in a way that cannot be edited safely');

  const backup = before.text === undefined ? undefined : `${path}.${new Date().toISOString().replace(/\D/g, '')}.bak`;
  if (backup) copyFileSync(path, backup, constants.COPYFILE_EXCL);
  // The hosts' programs add and remove, but cannot update an entry and keep the rest of it.
  const suitsProgram = !(entry && before.entry) && (before.text === undefined || !format.isHandwritten(before.text));
  if (!(suitsProgram && runHostProgram(host, entry)))
    await replaceFile(path, edited, statSync(path, { throwIfNoEntry: false })?.mode);
  return { path, changed: true, backup };
}
