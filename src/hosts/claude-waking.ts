import { existsSync, readdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { readTextIfPresent, replaceFile } from '../home/files.js';
import { COMMAND_PATH, GUARD_PATH } from '../home/package-root.js';
import { TechnocoreError } from '../protocol/errors.js';
import { isObject, type JsonObject } from '../protocol/json.js';
import { NAME } from '../protocol/product.js';
import { asJson, HOOKS, MONITORS, pluginFiles } from './claude-plugin.js';
import { findHookBlocker, readClaudeSettings, setAllowed } from './claude-settings.js';
import type { Host } from './hosts.js';
import { jsonFormat } from './json-config.js';
import { lastingNodePath } from './node-path.js';
import type { Guard } from './waking.js';
import { faultOfGuard, INBOX_TOOL, notWoken, type Waking, wakeCommand } from './waking.js';

/** Marks the folder as ours, and holds what `doctor` and `uninstall` need to know. */
const RECEIPT = `${NAME}.json`;

class ClaudeWaking implements Waking {
  readonly advice = 'Mail wakes an interactive session, and only one if several are open.';
  readonly #plugin: string;
  readonly #folder: string;
  readonly #settings: string;
  /** The tool's name in Claude Code, which is also the rule that allows it. */
  readonly #tool: string;

  constructor(
    private readonly host: Host,
    private readonly name: string,
  ) {
    this.#plugin = `${name.toLowerCase().replaceAll('_', '-')}-wake`;
    this.#folder = join(host.folder, 'skills', this.#plugin);
    this.#settings = join(host.folder, 'settings.json');
    this.#tool = `mcp__${name}__${INBOX_TOOL}`;
  }

  #receipt(): JsonObject | undefined {
    const receipt = jsonFormat('').parse(readTextIfPresent(join(this.#folder, RECEIPT)) ?? '');
    return isObject(receipt) && receipt.entry === this.name ? receipt : undefined;
  }

  #files(guard: Guard, programs: string[]): Record<string, string> {
    return pluginFiles({ name: this.#plugin, entryName: this.name, guard, programs });
  }

  installed(): Guard | undefined {
    const { mode, home } = this.#receipt() ?? {};
    return (mode === 'work' || mode === 'report') && typeof home === 'string' ? { mode, home } : undefined;
  }

  guardProblems(home: string): string[] {
    const { host } = this;
    const [guard, programs] = [this.installed(), [this.#receipt()?.programs].flat().map(String)];
    const hooks = readTextIfPresent(join(this.#folder, HOOKS));
    const fault =
      faultOfGuard(guard, [...programs, join(this.#folder, MONITORS)], home) ??
      (guard && hooks !== this.#files(guard, programs)[HOOKS] && "its guard's hooks were changed or removed");
    const [id, blocker] = [`${this.#plugin}@skills-dir`, findHookBlocker(this.#settings)];
    return [
      fault ? notWoken(host, fault, `Run "${wakeCommand(host, this.name, guard)}", and restart it.`) : [],
      blocker
        ? notWoken(
            host,
            `"${blocker.key}" in ${blocker.path} turns off the guard and the monitor`,
            'Remove that, and restart it.',
          )
        : [],
      readClaudeSettings(this.#settings).plugins[id] === false
        ? notWoken(host, 'the plugin is disabled', `Run "claude plugin enable ${id}".`)
        : [],
    ].flat();
  }

  isOn = () => this.#receipt() !== undefined;

  problems(entry: JsonObject | undefined): string[] {
    const { allowed } = readClaudeSettings(this.#settings);
    const repair = `Run "${wakeCommand(this.host, this.name, this.installed())}".`;
    return [
      entry ? [] : `The plugin is there without its server. ${repair}`,
      allowed.includes(this.#tool)
        ? []
        : `A ring during your own turn would wait for approval to read the inbox. ${repair}`,
    ].flat();
  }

  adjust: Waking['adjust'] = (entry) => entry;

  #changesRule(isOn: boolean): boolean {
    // A rule that the user had before is theirs to keep.
    if (!isOn && !this.#receipt()?.addedRule) return false;
    return readClaudeSettings(this.#settings).allowed.includes(this.#tool) !== isOn;
  }

  plan(guard: Guard | undefined): string[] {
    const isOn = guard !== undefined;
    if (!isOn && !this.#receipt()) return [];
    if (!this.#receipt() && existsSync(this.#folder))
      throw new TechnocoreError(
        'INVALID_FILE',
        `${this.#folder} is somebody else's and was left as it is. Move it, or choose another name with --name.`,
      );
    const rule = this.#changesRule(isOn) ? [`the rule that allows ${this.#tool} in ${this.#settings}`] : [];
    return [`the plugin, with its guard, in ${this.#folder}`, ...rule];
  }

  async apply(guard: Guard | undefined): Promise<string[]> {
    const [isOn, [plugin, rule]] = [guard !== undefined, this.plan(guard)];
    if (!plugin) return [];
    const programs = [lastingNodePath(), COMMAND_PATH, GUARD_PATH];
    const receipt = { entry: this.name, programs, addedRule: Boolean(rule || this.#receipt()?.addedRule), ...guard };
    // The receipt comes first, so that a folder that was only half written can be told from somebody else's.
    const files: Record<string, string> = guard ? { [RECEIPT]: asJson(receipt), ...this.#files(guard, programs) } : {};
    const stale = Object.entries(files).filter(([file, text]) => readTextIfPresent(join(this.#folder, file)) !== text);
    for (const [file, text] of stale) await replaceFile(join(this.#folder, file), text);
    const backup = rule && (await setAllowed(this.#settings, this.#tool, isOn));
    if (!isOn) await rm(this.#folder, { recursive: true, maxRetries: 5 });
    return [
      !isOn || stale.length > 0 ? plugin : [],
      rule ? `${rule}${backup ? ` (backup: ${backup})` : ''}` : [],
    ].flat();
  }
}

export const claudeWaking = (host: Host, name: string): Waking => new ClaudeWaking(host, name);

/** Spares reading Claude Code's large config file where there is no plugin of ours. */
export function hasPlugin({ folder }: Host): boolean {
  const skills = join(folder, 'skills');
  return existsSync(skills) && readdirSync(skills).some((name) => existsSync(join(skills, name, RECEIPT)));
}
