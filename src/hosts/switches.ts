// Where each host notes that the user has turned a server off.
import { join } from 'node:path';
import { readTextIfPresent } from '../home/files.js';
import { isObject } from '../protocol/json.js';
import type { ConfigFormat } from './config-format.js';
import { jsonFormat } from './json-config.js';

/** Says which setting turns off the server of this name, if one does. */
export type OffSwitch = (
  host: { path: string; files?: string[]; folder: string; format: ConfigFormat },
  name: string,
) => string | undefined;

function valueIn(path: string, keys: string[], format = jsonFormat('')): unknown {
  const config = format.parse(readTextIfPresent(path) ?? '');
  return keys.reduce((value: unknown, key) => (isObject(value) ? value[key] : undefined), config);
}

export const enabledField: OffSwitch = ({ path, files = [path], format }, name) => {
  const enabledIn = (file: string) => valueIn(file, [format.section, name, 'enabled'], format);
  const file = files.find((each) => enabledIn(each) !== undefined);
  return file && enabledIn(file) === false ? `"enabled" in ${file}` : undefined;
};

export const geminiSwitches: OffSwitch = ({ path, folder }, name) => {
  const id = name.toLowerCase();
  const has = (list: unknown[]) => list.some((each) => String(each).trim().toLowerCase() === id);
  const [allowed, excluded] = ['allowed', 'excluded'].map((key) => valueIn(path, ['mcp', key]));
  if (Array.isArray(allowed) && !has(allowed)) return `"mcp.allowed" in ${path}`;
  if (Array.isArray(excluded) && has(excluded)) return `"mcp.excluded" in ${path}`;
  const file = join(folder, 'mcp-server-enablement.json');
  return valueIn(file, [id, 'enabled']) === false ? `"enabled" in ${file}` : undefined;
};

export const openCodeSwitches: OffSwitch = (host, name) => {
  const hidesTools = (file: string) =>
    [`${name}*`, `${name}_*`].some((glob) => valueIn(file, ['tools', glob]) === false);
  const file = (host.files ?? [host.path]).find(hidesTools);
  return enabledField(host, name) ?? (file && `"tools" in ${file}`);
};

export const copilotSwitches: OffSwitch = ({ path, folder, format }, name) => {
  const tools = valueIn(path, [format.section, name, 'tools']);
  if (Array.isArray(tools) && tools.length === 0) return `the empty "tools" in ${path}`;
  const file = join(folder, 'settings.json');
  return [valueIn(file, ['disabledMcpServers'])].flat().includes(name) ? `"disabledMcpServers" in ${file}` : undefined;
};
