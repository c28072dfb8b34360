// Our hooks in Codex's hooks.json, which other programs share, and the person's trust in them in its config.toml.

import { hash } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { applyEdits, modify } from 'jsonc-parser';
import { isLink, readTextIfPresent } from '../home/files.js';
import { GUARD_PATH } from '../home/package-root.js';
import { TechnocoreError } from '../protocol/errors.js';
import { isObject } from '../protocol/json.js';
import type { Host } from './hosts.js';
import { backUp, rewrite } from './install.js';
import { formattingOf, jsonFormat } from './json-config.js';
import { lastingNodePath } from './node-path.js';
import { withoutTables } from './toml-config.js';
import type { Guard } from './waking.js';

/** Each with the name under which Codex keeps its trust. */
const EVENTS = {
  UserPromptSubmit: 'user_prompt_submit',
  PreToolUse: 'pre_tool_use',
  PermissionRequest: 'permission_request',
};
const TIMEOUT_SECONDS = 600;

/** Codex runs a hook in the user's shell. PowerShell needs "&" before a quoted program. */
function commandLine(words: string[]): string {
  const onWindows = process.platform === 'win32';
  const quoted = words.map((word) => `'${word.replaceAll("'", onWindows ? "''" : "'\\''")}'`).join(' ');
  return onWindows ? `& ${quoted}` : quoted;
}

const wordsIn = (command: string) =>
  [...command.matchAll(/'((?:[^']|'\\''|'')*)'(?= |$)/g)].map(([, word = '']) => word.replace(/'\\''|''/g, "'"));

/** As Codex computes it. It is only compared: trusting a hook is the person's step. */
const trustHashOf = (event_name: string, command: string) =>
  `sha256:${hash('sha256', JSON.stringify({ event_name, hooks: [{ async: false, command, timeout: TIMEOUT_SECONDS, type: 'command' }] }))}`;

interface OurHook {
  event: string;
  /** Its place among the event's groups, of which there are `count`. */
  index: number;
  count: number;
  command?: string;
  /** Of its table in config.toml. */
  key: string;
  label: string;
}

export class CodexHooks {
  readonly path: string;

  constructor(
    private readonly host: Host,
    private readonly entryName: string,
  ) {
    this.path = join(host.folder, 'hooks.json');
  }

  #read(): { text: string; hooks: OurHook[] } {
    const text = readTextIfPresent(this.path) ?? '';
    const all = text.includes('\ufffd') ? undefined : jsonFormat('hooks').parse(text);
    const events: unknown = isObject(all) && (all.hooks ?? {});
    if (!isObject(events) || !Object.keys(EVENTS).every((event) => Array.isArray(events[event] ?? [])))
      throw new TechnocoreError(
        'INVALID_FILE',
        `${this.path} cannot be parsed and was left as it is. Correct it, and try again.`,
      );
    const hooks = Object.entries(EVENTS).map(([event, label]): OurHook => {
      const commands = [events[event] ?? []].flat().map((group: unknown) => {
        const [first, ...others]: unknown[] = isObject(group) && !group.matcher ? [group.hooks].flat() : [];
        return isObject(first) && others.length === 0 ? String(first.command) : '';
      });
      const found = commands.findIndex((command) => {
        const [, script = '', , name] = wordsIn(command);
        return script.endsWith('guard.cjs') && name === this.entryName;
      });
      const index = found < 0 ? commands.length : found;
      return {
        event,
        label,
        index,
        count: commands.length,
        command: commands[index],
        key: `${this.path}:${label}:${index}:0`,
      };
    });
    return { text, hooks };
  }

  /** Only if every event has it. */
  installed(): (Guard & { files: string[] }) | undefined {
    const [command, ...others] = new Set(this.#read().hooks.map((hook) => hook.command));
    const [node = '', script = '', , , mode, home] = others.length === 0 ? wordsIn(command ?? '') : [];
    return home && (mode === 'work' || mode === 'report') ? { mode, home, files: [node, script] } : undefined;
  }

  /** What the person has told Codex about our hooks. */
  standing(): 'trusted' | 'untrusted' | 'disabled' {
    const config = this.host.format.parse(readTextIfPresent(this.host.path) ?? '');
    const at = (...path: string[]) =>
      path.reduce((value: unknown, key) => (isObject(value) ? value[key] : undefined), config);
    const { hooks } = this.#read();
    const switches = [
      at('features', 'hooks'),
      at('features', 'codex_hooks'),
      ...hooks.map(({ key }) => at('hooks', 'state', key, 'enabled')),
    ];
    if (switches.includes(false)) return 'disabled';
    const isTrusted = ({ key, label, command = '' }: OurHook) =>
      at('hooks', 'state', key, 'trusted_hash') === trustHashOf(label, command);
    return hooks.every(isTrusted) ? 'trusted' : 'untrusted';
  }

  #outdated(guard: Guard | undefined) {
    const command =
      guard && commandLine([lastingNodePath(), GUARD_PATH, 'codex', this.entryName, guard.mode, guard.home]);
    const { text, hooks } = this.#read();
    return { text, command, hooks: hooks.filter((hook) => hook.command !== command) };
  }

  wouldChange = (guard: Guard | undefined) => this.#outdated(guard).hooks.length > 0;

  async #forgetTrust(hooks: OurHook[]): Promise<void> {
    const text = readTextIfPresent(this.host.path) ?? '';
    const keys = hooks.flatMap(({ key }) =>
      [JSON.stringify(key), `'${key}'`].map((quoted) => `[hooks.state.${quoted}]`),
    );
    let rest = withoutTables(text, (header) => keys.includes(header.trim()));
    if (!rest.includes('[hooks.state.')) rest = rest.replace(/^\[hooks\.state\]\s*(?=^\[|$(?![\s\S]))/m, '');
    if (rest !== text) await rewrite(this.host.path, rest);
  }

  /** Ours go last or stay in their place, since Codex trusts a hook by its place. Returns where the backup is. */
  async set(guard: Guard | undefined): Promise<string | undefined> {
    const { text: before, command, hooks } = this.#outdated(guard);
    const group = command && { hooks: [{ type: 'command', command }] };
    let text = before;
    for (const { event, index, count } of hooks) {
      const path = !group && count === 1 ? ['hooks', event] : ['hooks', event, index];
      const options = { formattingOptions: formattingOf(before), isArrayInsertion: index === count };
      text = applyEdits(text, modify(text, path, group, options));
    }
    const isEmpty = isDeepStrictEqual(jsonFormat('hooks').parse(text), { hooks: {} });
    const backup = isEmpty ? undefined : backUp(this.path);
    await (isEmpty && !isLink(this.path) ? rm(this.path) : rewrite(this.path, text));
    if (!guard) await this.#forgetTrust(hooks);
    return backup;
  }
}
