// What a host's config file holds, whoever wrote it.
import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { readTextIfPresent } from '../home/files.js';
import { TechnocoreError } from '../protocol/errors.js';
import { isObject, type JsonObject } from '../protocol/json.js';
import type { Quirk } from './config-format.js';
import { filesOf, type Host } from './hosts.js';

const MAX_CONFIG_BYTES = 64 * 1024 * 1024;

export function leftAlone(host: Host, cause: string): TechnocoreError {
  return new TechnocoreError(
    'INVALID_FILE',
    `${host.path} ${cause} and was left as it is. Edit it by hand; "install ${host.id} --print" shows the entry.`,
  );
}

/** Splits a config into its servers, by name, and all the rest. */
export function split(
  host: Host,
  config: JsonObject | number,
): { servers: Map<string, unknown>; rest: JsonObject } | undefined {
  if (typeof config === 'number') return undefined;
  const { [host.format.section]: servers = {}, ...rest } = structuredClone(config);
  if (!isObject(servers)) return undefined;
  const read = (entry: unknown) => (isObject(entry) && host.spelling ? host.spelling.read(entry) : entry);
  return { servers: new Map(Object.entries(servers).map(([name, entry]) => [name, read(entry)])), rest };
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

/** `text` with the named entry set, or removed if undefined. */
export const withEntry = ({ format, spelling }: Host, text: string, name: string, entry: JsonObject | undefined) =>
  format.edit(text, name, entry && spelling ? spelling.write(entry) : entry);

export const isEncoding = (quirk: Quirk) => quirk === 'UTF-16 text' || quirk === 'a byte order mark';

export function quirksOf(host: Host): Quirk[] {
  const { text } = readHostConfig(host);
  if (text === undefined) return [];
  const start = readFileSync(host.path).toString('hex', 0, 3);
  const encoding: Quirk[] =
    start === 'efbbbf' ? ['a byte order mark'] : /^f(?:ffe|eff)/.test(start) ? ['UTF-16 text'] : [];
  return [...encoding, ...host.format.quirksIn(text)];
}

export const refusedQuirks = (host: Host) =>
  quirksOf(host).filter((quirk) => quirk === 'UTF-16 text' || host.refuses?.includes(quirk));

/** Whether the entry is laid out otherwise than this host needs it. */
export function isMisspelt(host: Host, name: string): boolean {
  const written = readHostConfig({ ...host, spelling: undefined }).servers.get(name);
  if (!host.spelling || !isObject(written) || !('command' in written)) return false;
  return !isDeepStrictEqual(written, host.spelling.write(host.spelling.read(written)));
}

/** Not one that only sets a field, such as "enabled", of a server that another file defines. */
export const definesServer = (host: Host, entry: unknown) =>
  entry !== undefined && (!host.files || !isObject(entry) || 'command' in entry || 'url' in entry);

/** The host, with the file that decides on this name as its `path`. */
export const holderOf = (host: Host, name: string): Host =>
  host.files
    ? (filesOf(host).find((file) => definesServer(host, readHostConfig(file).servers.get(name))) ?? host)
    : host;
