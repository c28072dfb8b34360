import { existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { program } from '../home/hints.js';
import type { ConfigFormat, HostEntry, Quirk, Spelling } from './config-format.js';
import { geminiSpelling } from './gemini-entry.js';
import { jsonFormat } from './json-config.js';
import { openCodeSpelling } from './opencode-entry.js';
import { copilotSwitches, enabledField, geminiSwitches, type OffSwitch, openCodeSwitches } from './switches.js';
import { tomlFormat } from './toml-config.js';

export const DEFAULT_NAME = 'technocore';

export interface Host {
  id: string;
  title: string;
  path: string;
  /** For a host that merges several files: all of them, the one that wins first. */
  files?: string[];
  format: ConfigFormat;
  /** What it is known not to read. No host reads UTF-16. */
  refuses?: Quirk[];
  spelling?: Spelling;
  /** Fields that this host wants in an entry besides the command. */
  extra?: object;
  /** More of them, which the user may change. */
  defaults?: object;
  offSwitch?: OffSwitch;
  /** The host's own program, which knows how to change its file while it is running. */
  program?: { name: string; add(name: string, entry: HostEntry): string[]; remove(name: string): string[] };
  /** Exists where the host is installed. */
  folder: string;
}

export interface Machine {
  platform: NodeJS.Platform;
  home: string;
  env: NodeJS.ProcessEnv;
}

const xdgFolder = ({ home, env }: Machine) => env.XDG_CONFIG_HOME || join(home, '.config');

function appFolder(machine: Machine): string {
  const { platform, home, env } = machine;
  if (platform === 'win32') return env.APPDATA || join(home, 'AppData', 'Roaming');
  return platform === 'darwin' ? join(home, 'Library', 'Application Support') : xdgFolder(machine);
}

/** The same folder on every system. A new entry goes into the first file that is there, as with "opencode mcp add". */
function openCodeFiles(machine: Machine): Pick<Host, 'path' | 'files' | 'folder'> {
  const folder = join(xdgFolder(machine), 'opencode');
  const [plain, commented] = [join(folder, 'opencode.json'), join(folder, 'opencode.jsonc')];
  const path = [plain, commented].find(existsSync) ?? plain;
  return { folder, path, files: [commented, plain, join(folder, 'config.json')] };
}

/** A packaged Windows install reads a redirected copy of %APPDATA%. */
function claudeDesktopFolder(machine: Machine): string {
  const packages = join(machine.env.LOCALAPPDATA || join(machine.home, 'AppData', 'Local'), 'Packages');
  const installed = machine.platform === 'win32' && existsSync(packages) ? readdirSync(packages) : [];
  const packaged = installed
    .filter((name) => name.startsWith('Claude_'))
    .map((name) => join(packages, name, 'LocalCache', 'Roaming', 'Claude'));
  return packaged.find(existsSync) ?? join(appFolder(machine), 'Claude');
}

export function knownHosts(
  machine: Machine = { platform: process.platform, home: homedir(), env: process.env },
): Host[] {
  const { home, env } = machine;
  const at = (path: string) => ({ path, folder: dirname(path) });
  return [
    {
      id: 'claude-code',
      title: 'Claude Code',
      path: join(env.CLAUDE_CONFIG_DIR || home, '.claude.json'),
      folder: env.CLAUDE_CONFIG_DIR || join(home, '.claude'),
      format: jsonFormat('mcpServers'),
      refuses: ['a comment', 'a trailing comma'],
      extra: { type: 'stdio' },
      program: {
        name: 'claude',
        add: (name, entry) => ['mcp', 'add-json', '--scope', 'user', name, JSON.stringify(entry)],
        remove: (name) => ['mcp', 'remove', '--scope', 'user', name],
      },
    },
    {
      id: 'claude-desktop',
      title: 'Claude Desktop',
      ...at(join(claudeDesktopFolder(machine), 'claude_desktop_config.json')),
      format: jsonFormat('mcpServers'),
    },
    {
      id: 'cursor',
      title: 'Cursor',
      ...at(join(home, '.cursor', 'mcp.json')),
      format: jsonFormat('mcpServers'),
    },
    {
      id: 'vscode',
      title: 'VS Code',
      ...at(join(appFolder(machine), 'Code', 'User', 'mcp.json')),
      format: jsonFormat('servers'),
      extra: { type: 'stdio' },
    },
    {
      id: 'codex',
      title: 'Codex',
      ...at(join(env.CODEX_HOME || join(home, '.codex'), 'config.toml')),
      format: tomlFormat('mcp_servers'),
      offSwitch: enabledField,
      program: {
        name: 'codex',
        add: (name, { command, args, env = {} }) => [
          ...['mcp', 'add', name],
          ...Object.entries(env).flatMap(([key, value]) => ['--env', `${key}=${value}`]),
          ...['--', command, ...args],
        ],
        remove: (name) => ['mcp', 'remove', name],
      },
    },
    {
      id: 'gemini',
      title: 'Gemini CLI',
      ...at(join(env.GEMINI_CLI_HOME || home, '.gemini', 'settings.json')),
      format: jsonFormat('mcpServers'),
      refuses: ['a trailing comma', 'a byte order mark'],
      spelling: geminiSpelling,
      offSwitch: geminiSwitches,
    },
    {
      id: 'opencode',
      title: 'OpenCode',
      ...openCodeFiles(machine),
      format: jsonFormat('mcp'),
      spelling: openCodeSpelling,
      extra: { type: 'local' },
      offSwitch: openCodeSwitches,
    },
    {
      id: 'copilot',
      title: 'Copilot CLI',
      ...at(join(env.COPILOT_HOME || join(home, '.copilot'), 'mcp-config.json')),
      format: jsonFormat('mcpServers'),
      extra: { type: 'local' },
      defaults: { tools: ['*'] },
      offSwitch: copilotSwitches,
    },
  ];
}

/** The host once for each file that it reads, with that file as its `path`. */
export const filesOf = (host: Host): Host[] => (host.files ?? [host.path]).map((path) => ({ ...host, path }));

export const installCommand = (host: Host, name: string) =>
  `${program()} install ${host.id}${name === DEFAULT_NAME ? '' : ` --name ${name}`}`;

export function isInstalled(host: Host): boolean {
  return existsSync(host.folder) || existsSync(host.path);
}
