import { existsSync } from 'node:fs';
import type { WokenTurn } from '../core/call.js';
import { type Caller, perform } from '../core/call.js';
import { parseArguments, spell } from '../core/parse-arguments.js';
import { Printer } from '../core/printer.js';
import { withProgress } from '../core/progress.js';
import { fileInProject } from '../core/project-folder.js';
import { Session } from '../core/session.js';
import { person, tell } from '../core/terminal.js';
import { invoke, invokeStream } from '../features/invoke.js';
import { HARMLESS_COMMANDS } from '../guard/commands.js';
import { settingsOfAgent } from '../home/agents.js';
import { expandPath } from '../home/files.js';
import { hintAsRun, hintFromHere, program } from '../home/hints.js';
import { Settings } from '../home/settings.js';
import { RING_VARIABLE, WORK_VARIABLE } from '../home/wake-variable.js';
import { projectOf } from '../mcp/project.js';
import { failure, invalidArgument } from '../protocol/errors.js';
import type { Line } from '../protocol/line.js';
import { fromUser, joined, ours } from '../protocol/line.js';
import { isName } from '../protocol/names.js';
import { argumentIn, type Form, SETTING_OPTIONS } from './commands.js';
import { textArgument, textFromFile } from './given-text.js';
import { print, toJson } from './output.js';

type Values = Record<string, unknown>;

function checkAgent(agent: string, { usage }: Form): void {
  if (!isName(agent) || /^(?:me|main|[0-9a-f]{16})$/.test(agent))
    throw invalidArgument(
      ours`--agent takes up to 48 lowercase letters, digits, "-" and "_", such as codex. "me" and "main" are taken.`,
    );
  // A misspelt name must not start afresh, with the default service and no limits.
  if (usage !== 'setup' && !existsSync(settingsOfAgent(agent).home))
    throw invalidArgument(
      ours`There is no agent ${fromUser(agent)}. "${program()} setup --agent ${fromUser(agent)}" makes it.`,
    );
}

function sessionFor(form: Form, values: Values): Session {
  const given = Object.keys(SETTING_OPTIONS).map((key) => [spell(key, 'command'), values[spell(key, 'command')]]);
  const { agent, key, baseUrl, timeout } = parseArguments(SETTING_OPTIONS, Object.fromEntries(given), {
    via: 'command',
    serviceUrl: () => '',
    remark: tell,
  });
  if (timeout === 0) throw invalidArgument(ours`--timeout must be above 0.`);
  if (agent !== undefined) checkAgent(agent, form);
  hintFromHere(agent);
  hintAsRun(!values.json);
  const overrides = { TECHNOCORE_IDENTITY: key, TECHNOCORE_URL: baseUrl };
  return new Session(
    () => (agent === undefined ? new Settings(overrides) : settingsOfAgent(agent, overrides)),
    timeout && timeout * 1000,
  );
}

/** The capability's own arguments, from what the form implies, the words and the options. */
async function inputFor(
  { words, flags, implied, capability }: Form,
  positionals: string[],
  values: Values,
): Promise<{ input: Values; textChange?: Line }> {
  const notArguments = ['json', 'file', ...flags, ...Object.keys(SETTING_OPTIONS).map((key) => spell(key, 'command'))];
  const input = {
    ...implied,
    ...Object.fromEntries(Object.entries(values).filter(([name]) => !notArguments.includes(name))),
  };
  for (const [index, value] of positionals.entries()) {
    const name = argumentIn(words[index] ?? '');
    if (name) input[name] = capability.arguments[name]?.stdin ? (await textArgument(value)).text : value;
  }
  const textName = argumentIn(words.at(-1) ?? '') ?? '';
  if (typeof values.file !== 'string') return { input };
  const { text, change } = textFromFile(values.file);
  return { input: { ...input, [textName]: text }, textChange: change };
}

/** With these, a woken script or agent does what the tools would let it. */
const WORK_COMMANDS = [...HARMLESS_COMMANDS, 'serve', 'inbox', 'dm', 'say', 'task'];

/** What `listen --exec` has started may have a shell, and no guard. */
function wokenBy({ usage }: Form): WokenTurn | undefined {
  const [name = ''] = usage.split(' ');
  if (!process.env[RING_VARIABLE]) return undefined;
  const mayWork = Boolean(process.env[WORK_VARIABLE]);
  if (mayWork ? WORK_COMMANDS.includes(name) : !['approve', 'resume', 'desk'].includes(name)) return { mayWork };
  throw failure('DECLINED', ours`A ring started this, and that command is the user's alone. They run it themselves.`);
}

/** A woken agent sends only the files that a tool would. The path that was checked is the one that is read. */
function withProjectFiles(session: Session, values: Values): Values {
  const checked = ['file', 'attach'].flatMap((name) => {
    const path = values[name];
    if (typeof path !== 'string') return [];
    const caller = projectOf(session.settings, false, []);
    return [[name, fileInProject({ session, caller }, expandPath(path))]];
  });
  return { ...values, ...Object.fromEntries(checked) };
}

function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => controller.abort());
  return controller.signal;
}

/** Runs one form of a command and prints its results. Returns the exit code. */
export async function run(form: Form, positionals: string[], values: Values): Promise<number> {
  const { capability, command } = form;
  // An unset shell variable must not fall back to a default, such as the live service.
  const empty = Object.keys(values).find((name) => values[name] === '');
  if (empty) throw invalidArgument(ours`--${fromUser(empty)} is empty. Give it a value.`);
  // Another form of the command may have that option.
  if (values.json && command.json === false)
    throw invalidArgument(ours`"${fromUser(form.usage)}" prints no JSON. Leave out --json.`);
  const woken = wokenBy(form);
  const session = sessionFor(form, values);
  const allowed = woken?.mayWork ? withProjectFiles(session, values) : values;
  const { input, textChange } = await inputFor(form, positionals, allowed);
  // When stdout is not a terminal, its reader may be an agent.
  const style = { fenced: !process.stdout.isTTY };
  const caller: Caller = {
    ...person(),
    woken,
    textChange,
    style,
    tell,
    hasNoTimeLimit: true,
    signal: 'stream' in capability || command.runsUntilInterrupted?.(input) ? interruption() : undefined,
    onOutage: ({ code, message }) => tell(`${code}: ${message} Retrying; the cursor is kept.`),
  };

  async function show(result: unknown, printer: Printer): Promise<void> {
    const asJson = () => (command.json ? command.json(result) : [result]).map(toJson).join('\n');
    const text = values.json ? asJson() : joined(capability.render(result, printer), '\n');
    if (text) await print(text);
  }

  // A download that outlives its call must not keep the command from ending.
  const finish = <T>(work: Promise<T>) => (command.leavesServerRunning ? work : work.finally(() => session.close()));
  if ('stream' in capability) {
    const printer = Object.assign(new Printer(style), { verbose: input.verbose === true });
    const showAll = async () => {
      for await (const result of invokeStream(session, caller, capability, input, 'command'))
        await show(result, printer);
      return 0;
    };
    return finish(showAll());
  }
  const once = () =>
    perform(session, caller, async (call) => {
      const result = await invoke(call, capability, input, 'command');
      await show(result, call.printer);
      for (const remark of call.remarks) tell(remark);
      return command.failed?.(result) ? 1 : 0;
    });
  // What is piped may reach the same screen through another program, which would not clear the count first.
  const showsProgress = process.stdout.isTTY && !caller.signal && !command.leavesServerRunning;
  return finish(showsProgress ? withProgress(once) : once());
}
