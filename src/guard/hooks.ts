// Answers one event of a host's hooks. Both hosts send and take the same JSON.

import type { TurnKind, WakeMode } from '../home/host-turns.js';
import { HostTurns } from '../home/host-turns.js';
import { COMMAND_PATH } from '../home/package-root.js';
import { notePerson } from '../home/person-seen.js';
import { RING_VARIABLE, WORK_VARIABLE } from '../home/wake-variable.js';
import type { JsonObject } from '../protocol/json.js';
import { isObject } from '../protocol/json.js';
import { placesOf } from './places.js';
import { imitatesRing, sourceOf } from './prompts.js';
import { judgeCall, ourToolIn, textToJudge, type Verdict } from './rules.js';

/** The last argument of a hook of Codex that blocks when it fails. A running Codex may still hold an older one. */
export const FAILS_CLOSED = 'fails-closed';

export interface GuardOptions {
  host: string;
  entryName: string;
  mode: WakeMode;
  home: string;
  failsClosed: boolean;
}

/** The server checks the model before it rings, but the person may have chosen another since, and a subagent has its own. */
const OTHER_MODEL =
  "Technocore: mail woke this turn, and the guard cannot stop this model's web search, so it stops here.";

const textOf = (value: unknown) => (typeof value === 'string' && value ? value : undefined);
const turnIdOf = (event: JsonObject) => textOf(event.prompt_id) ?? textOf(event.turn_id);

/** Undefined for a prompt that leaves the turn as it is. */
function kindOfPrompt(event: JsonObject, { entryName, mode }: GuardOptions, turns: HostTurns): TurnKind | undefined {
  // A subagent's prompt is the model's, and it belongs to the turn that started it.
  if (event.agent_id) return undefined;
  // A ring may also arrive in the middle of a turn.
  const current = turns.kindOf(turnIdOf(event));
  if (process.env[RING_VARIABLE]) return current ?? (process.env[WORK_VARIABLE] ? 'work' : 'report');
  const previous = turns.kindOf(turns.get('session', event.session_id));
  const source = sourceOf(String(event.prompt), entryName);
  if (source === 'person') return source;
  if (current) return current;
  // A model's own monitor can repeat a ring word for word. Once it may have, no ring loosens the rules.
  const isTrusted = turns.get('imitated', event.session_id) === undefined;
  if (source === 'our-ring' && isTrusted) return mode;
  // That entry's guard is in charge.
  if (source === 'other-ring' && isTrusted) return 'person';
  if (source === 'our-ring' || source === 'quoted-ring')
    return previous === 'exposed' || previous === 'report' ? previous : mode;
  // Nobody has come back, and what a woken turn was shown is still in the model's context.
  return previous;
}

function onPrompt(event: JsonObject, options: GuardOptions, turns: HostTurns): JsonObject | undefined {
  const kind = kindOfPrompt(event, options, turns);
  if (!kind) return undefined;
  const turn = turnIdOf(event) ?? `${Date.now()}-${process.pid}`;
  turns.set('turn', turn, kind);
  turns.set('session', String(event.session_id), turn);
  if (options.host === 'codex') turns.set('model', String(event.session_id), String(event.model));
  if (kind === 'person' && sourceOf(String(event.prompt), options.entryName) === 'person') notePerson(options.home);
  turns.forgetOld();
  const mayRun = kind === 'person' || turns.allowsModel(event.session_id, event.model);
  return mayRun ? undefined : { decision: 'block', reason: OTHER_MODEL };
}

/** A subagent may outlast the turn that started it. */
function turnOfCall(event: JsonObject, turns: HostTurns): string | undefined {
  const [own, agent] = [turnIdOf(event), textOf(event.agent_id)];
  const earlier = turns.get('agent', agent);
  const turn = earlier || (turns.kindOf(own) ? own : turns.get('session', event.session_id));
  if (agent && turn && !earlier) turns.set('agent', agent, turn);
  return turn;
}

function onToolCall(event: JsonObject, options: GuardOptions, turns: HostTurns): Verdict {
  const { host, entryName, mode } = options;
  const [name, turn] = [String(event.tool_name), turnOfCall(event, turns)];
  const kind = turns.kindOf(turn) ?? 'person';
  const isOurs = ourToolIn(name, entryName) !== undefined;
  const input = isObject(event.tool_input) ? event.tool_input : {};
  if (!isOurs && imitatesRing(textToJudge({ name, input }))) turns.set('imitated', String(event.session_id), name);
  // Codex runs only the hooks that the person has trusted. This tells its server that both have run.
  if (host === 'codex' && options.failsClosed && isOurs && turn && turn === (turnIdOf(event) ?? turn))
    turns.set('guarded', String(event.session_id), mode);
  if (kind === 'person' || !turn) return 'pass';
  if (!turns.allowsModel(event.session_id, event.model)) return { deny: OTHER_MODEL };
  // Codex tells the server only the session, so it would take this for a call of the turn that is running now.
  if (host === 'codex' && isOurs && turn !== turns.get('session', event.session_id))
    return { deny: 'Technocore: the turn that started this subagent is over. Report what was done, and end.' };
  const places = placesOf(options.home, entryName, textOf(event.cwd));
  const verdict = judgeCall(kind, { name, input }, { entryName, places, program: COMMAND_PATH });
  // Claude Code tells the server a call's id, and not its turn.
  if (host !== 'codex' && verdict === 'allow') turns.set('call', String(event.tool_use_id), turn);
  return verdict;
}

/** Returns what to print. */
export function answerHook(event: JsonObject, options: GuardOptions): JsonObject | undefined {
  const turns = new HostTurns(options.home, options.entryName);
  const hookEventName = event.hook_event_name;
  if (hookEventName === 'UserPromptSubmit') return onPrompt(event, options, turns);
  const verdict = onToolCall(event, options, turns);
  const answer = (fields: JsonObject) => ({ hookSpecificOutput: { hookEventName, ...fields } });
  // Codex takes no "allow" before a call, and asks for one with an event of its own.
  if (hookEventName === 'PermissionRequest')
    return verdict === 'allow' ? answer({ decision: { behavior: 'allow' } }) : undefined;
  if (typeof verdict === 'object')
    return answer({ permissionDecision: 'deny', permissionDecisionReason: verdict.deny });
  return verdict === 'allow' && options.host !== 'codex' ? answer({ permissionDecision: 'allow' }) : undefined;
}

/** Whether a failure must stop what the event is about. A full disk is no reason to stop the person's own work. */
export function mayBeWoken(event: JsonObject, { home, entryName }: GuardOptions): boolean {
  if (process.env[RING_VARIABLE]) return true;
  if (event.hook_event_name === 'UserPromptSubmit') return sourceOf(String(event.prompt), entryName) !== 'person';
  const turns = new HostTurns(home, entryName);
  return (
    (turns.kindOf(turnIdOf(event)) ?? turns.kindOf(turns.get('session', event.session_id)) ?? 'person') !== 'person'
  );
}
