// Codex has nothing like a monitor, so the server listens, and queues a message in the thread that called it.
import { resolve } from 'node:path';
import { WAKE_VARIABLE } from '../home/wake-variable.js';
import { isObject, type JsonObject } from '../protocol/json.js';
import { findProgram } from './programs.js';
import { INBOX_TOOL, type Waking } from './waking.js';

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

export const codexWaking = (): Waking => ({
  isOn: wakes,
  problems,
  adjust,
  plan: () => [],
  apply: async () => [],
  advice: 'Mail wakes a thread once that thread has called any Technocore tool.',
});
