// Codex has nothing like a monitor, so the server listens, and queues a message in the thread that called it.

import { resolve } from 'node:path';
import { HostTurns } from '../home/host-turns.js';
import { WAKE_VARIABLE } from '../home/wake-variable.js';
import { tryTo } from '../protocol/errors.js';
import { isObject, type JsonObject } from '../protocol/json.js';
import { CodexHooks } from './codex-hooks.js';
import { searchProblem } from './codex-search.js';
import type { Host } from './hosts.js';
import { findProgram } from './programs.js';
import type { Guard } from './waking.js';
import { faultOfGuard, INBOX_TOOL, notesOfRunning, notWoken, type Waking, wakeCommand } from './waking.js';

const tableIn = (parent: JsonObject | undefined, key: string) => {
  const table = parent?.[key];
  return isObject(table) ? table : {};
};

/** Sets one field. Undefined and an empty table remove it. */
function withField<T extends JsonObject>(table: T, key: string, value: unknown): T {
  const changed = { ...table, [key]: value };
  if (value === undefined || (isObject(value) && Object.keys(value).length === 0)) delete changed[key];
  return changed;
}

const inboxOf = (entry: JsonObject | undefined) => tableIn(tableIn(entry, 'tools'), INBOX_TOOL);
const wakes = (entry: JsonObject | undefined) => tableIn(entry, 'env')[WAKE_VARIABLE] === 'codex';

function adjust<T extends JsonObject>(entry: T, isOn: boolean): T {
  const { CODEX_HOME } = process.env;
  const env = withField(tableIn(entry, 'env'), WAKE_VARIABLE, isOn ? 'codex' : undefined);
  // Codex does not pass this on to its servers, and "codex queue" needs it to find the thread.
  const envWithHome = withField(
    env,
    'CODEX_HOME',
    isOn ? (CODEX_HOME ? resolve(CODEX_HOME) : env.CODEX_HOME) : undefined,
  );
  // Any other mode is the user's own choice.
  const { approval_mode: mode = 'approve' } = inboxOf(entry);
  const inbox = withField(inboxOf(entry), 'approval_mode', isOn || mode !== 'approve' ? mode : undefined);
  return withField(
    withField(entry, 'env', envWithHome),
    'tools',
    withField(tableIn(entry, 'tools'), INBOX_TOOL, inbox),
  );
}

function problems(entry: JsonObject | undefined): string[] {
  return [
    findProgram('codex') ? [] : 'The "codex" command, which wakes it, is not on the PATH. Add it there.',
    inboxOf(entry).approval_mode === 'approve'
      ? []
      : `A woken agent would wait for approval. Set approval_mode = "approve" for ${INBOX_TOOL} in its entry.`,
  ].flat();
}

export const TRUST_ADVICE = 'Start "codex" and trust the new hooks when it asks, or later under /hooks.';

export function codexWaking(host: Host, name: string): Waking {
  const hooks = new CodexHooks(host, name);
  const change = `the guard's hooks in ${hooks.path}`;
  // A file that cannot be parsed is no reason to refuse an uninstall.
  const plan = (guard: Guard | undefined) =>
    (guard ? hooks.wouldChange(guard) : tryTo(() => hooks.wouldChange(guard))) ? [change] : [];
  return {
    isOn: wakes,
    installed() {
      const guard = tryTo(() => hooks.installed());
      return guard && { mode: guard.mode, home: guard.home };
    },
    guardProblems(home) {
      const guard = hooks.installed();
      const fault =
        faultOfGuard(guard, guard?.files ?? [], home) ??
        (!guard?.isIntact && "its guard's hooks are from an older install, or were changed");
      if (fault) return [notWoken(host, fault, `Run "${wakeCommand(host, name, guard)}".`)];
      return hooks.standing() === 'disabled'
        ? [notWoken(host, `${host.path} turns off its guard's hooks`, 'Turn them on there, or under /hooks.')]
        : [];
    },
    problems(entry) {
      const guard = hooks.installed();
      // The server does not go by this, but by whether it sees the hooks run.
      const isUntrusted = guard && hooks.standing() === 'untrusted';
      const turns = guard && new HostTurns(guard.home, name);
      return [
        ...(isUntrusted ? [notWoken(host, "its guard's hooks are not trusted yet", TRUST_ADVICE)] : []),
        ...(turns ? notesOfRunning(turns, 'waker').flatMap(([, note]) => searchProblem(host, turns, note) ?? []) : []),
        ...problems(entry),
      ];
    },
    adjust,
    plan,
    async apply(guard) {
      if (plan(guard).length === 0) return [];
      const backup = await hooks.set(guard);
      return [backup ? `${change} (backup: ${backup})` : change];
    },
    advice: 'Mail wakes a thread once that thread has called any Technocore tool.',
  };
}
