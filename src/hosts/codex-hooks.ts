// Our hooks in Codex's hooks.json, which other programs share, and the person's trust in them in its config.toml.

import { hash } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { applyEdits, modify } from 'jsonc-parser';
import { FAILS_CLOSED } from '../guard/hooks.js';
import { isLink, readTextIfPresent } from '../home/files.js';
import { GUARD_PATH } from '../home/package-root.js';
import { TechnocoreError } from '../protocol/errors.js';
import { isObject, type JsonObject } from '../protocol/json.js';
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
const FAILED = 'Technocore: the guard failed. If it goes on failing, run technocore-mcp doctor.';
const onWindows = process.platform === 'win32';

/** PowerShell takes curly quotes for straight ones. */
const quoted = (word: string) => `'${onWindows ? word.replace(/['‘-‛]/g, '$&$&') : word.replaceAll("'", "'\\''")}'`;

const wordsIn = (command: string) =>
  [...command.matchAll(/'((?:[^']|'\\''|'')*)'(?= |$)/g)].map(([, word = '']) =>
    onWindows ? word.replace(/(['‘-‛])\1/g, '$1') : word.replaceAll("'\\''", "'"),
  );

/**
 * A failure blocks the call, unless Node or this package is gone: then nothing rings, and the person's work must go on.
 * Codex runs this in the user's shell, or in PowerShell. Without `onFailure`, only status 2 with a reason blocks.
 */
function hookFor(files: string[], entryName: string, { mode, home }: Guard) {
  const run = [...files, 'codex', entryName, mode, home, FAILS_CLOSED].map(quoted).join(' ');
  const [node, script] = files.map(quoted);
  const command = onWindows
    ? `& ${run} ; if ($LASTEXITCODE -ne 0 -and (Test-Path -LiteralPath ${node}) -and (Test-Path -LiteralPath ${script})) { Write-Error '${FAILED}'; exit 2 }; exit 0`
    : `${run} || [ ! -e ${node} ] || [ ! -e ${script} ] || { echo '${FAILED}' >&2; exit 2; }`;
  return { type: 'command', command, onFailure: 'block' };
}

/** As Codex computes it, with the keys in order. It is only compared: trusting a hook is the person's step. */
const trustHashOf = (event_name: string, { command, onFailure, type }: JsonObject = {}) =>
  `sha256:${hash('sha256', JSON.stringify({ event_name, hooks: [{ async: false, command, onFailure, timeout: TIMEOUT_SECONDS, type }] }))}`;

interface OurHook {
  event: string;
  /** Its place among the event's groups, of which there are `count`. */
  index: number;
  count: number;
  hook?: JsonObject;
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
      const candidates = [events[event] ?? []].flat().map((group: unknown) => {
        const [first, ...others]: unknown[] = isObject(group) && !group.matcher ? [group.hooks].flat() : [];
        return isObject(first) && others.length === 0 ? first : undefined;
      });
      const found = candidates.findIndex((hook) => {
        const [, script = '', , name] = wordsIn(String(hook?.command));
        return script.endsWith('guard.cjs') && name === this.entryName;
      });
      const index = found < 0 ? candidates.length : found;
      return {
        event,
        label,
        index,
        count: candidates.length,
        hook: candidates[index],
        key: `${this.path}:${label}:${index}:0`,
      };
    });
    return { text, hooks };
  }

  /** Only if every event has it. `isIntact` if it is what we would write today for those files. */
  installed(): (Guard & { files: string[]; isIntact: boolean }) | undefined {
    const hooks = this.#read().hooks.map(({ hook }) => hook);
    const [node = '', script = '', , , mode, home] = hooks.every(Boolean) ? wordsIn(String(hooks[0]?.command)) : [];
    if (!home || (mode !== 'work' && mode !== 'report')) return undefined;
    const wanted = hookFor([node, script], this.entryName, { mode, home });
    return { mode, home, files: [node, script], isIntact: hooks.every((hook) => isDeepStrictEqual(hook, wanted)) };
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
    const isTrusted = ({ key, label, hook }: OurHook) =>
      at('hooks', 'state', key, 'trusted_hash') === trustHashOf(label, hook);
    return hooks.every(isTrusted) ? 'trusted' : 'untrusted';
  }

  #outdated(guard: Guard | undefined) {
    const wanted = guard && hookFor([lastingNodePath(), GUARD_PATH], this.entryName, guard);
    const { text, hooks } = this.#read();
    return { text, wanted, hooks: hooks.filter(({ hook }) => !isDeepStrictEqual(hook, wanted)) };
  }

  wouldChange = (guard: Guard | undefined) => this.#outdated(guard).hooks.length > 0;

  async #forgetTrust(hooks: OurHook[]): Promise<void> {
    const text = readTextIfPresent(this.host.path) ?? '';
    const keys = hooks.flatMap(({ key }) => [JSON.stringify(key), `'${key}'`].map((name) => `[hooks.state.${name}]`));
    let rest = withoutTables(text, (header) => keys.includes(header.trim()));
    if (!rest.includes('[hooks.state.')) rest = rest.replace(/^\[hooks\.state\]\s*(?=^\[|$(?![\s\S]))/m, '');
    if (rest !== text) await rewrite(this.host.path, rest);
  }

  /** Ours go last or stay in their place, since Codex trusts a hook by its place. Returns where the backup is. */
  async set(guard: Guard | undefined): Promise<string | undefined> {
    const { text: before, wanted, hooks } = this.#outdated(guard);
    const group = wanted && { hooks: [wanted] };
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
