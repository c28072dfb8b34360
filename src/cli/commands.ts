// The command line, as it follows from the capabilities' definitions.
import * as arg from '../core/arguments.js';
import type { Capability, Command, Stream } from '../core/capability.js';
import { offered } from '../core/parse-arguments.js';
import { CAPABILITIES, TASKS } from '../features/catalogue.js';
import { SERVERS } from './servers.js';

/** One way to call a capability, such as `room allow ROOM WHO`. */
export interface Form {
  usage: string;
  /** Without the command's name and the flags. */
  words: string[];
  /** The flags that choose this form. */
  flags: string[];
  implied: Record<string, unknown>;
  capability: Capability | Stream;
  command: Command<Record<string, unknown>, unknown>;
}

export interface Option {
  /** The placeholder for its value. Without one it is a flag. */
  value?: string;
  help: string;
}

export const SETTING_OPTIONS = {
  agent: arg.optional(arg.text({ placeholder: 'NAME', help: 'a further agent of yours, with its own identity' })),
  key: arg.optional(arg.file({ help: 'the identity file' })),
  baseUrl: arg.optional(arg.text({ placeholder: 'URL', help: 'the service' })),
  timeout: arg.optional(arg.seconds(3600, { help: 'time allowed for each request (default 20)' })),
};

/** The argument that a word of a form stands for, unless it is literal. */
export const argumentIn = (word: string) => /^\[?([A-Z]+)\]?$/.exec(word)?.[1]?.toLowerCase();

function formsOf(capability: Capability | Stream): Form[] {
  const { command } = capability;
  if (!command) return [];
  const forms = Array.isArray(command.forms)
    ? command.forms.map((usage) => [usage, {}] as const)
    : Object.entries(command.forms);
  return forms.map(([usage, implied]) => {
    const [, ...words] = usage.split(' ');
    const flags = words.filter((word) => word.startsWith('--')).map((word) => word.slice(2));
    return { usage, words: words.filter((word) => !word.startsWith('--')), flags, implied, capability, command };
  });
}

/** By name. */
export function allCommands(): Map<string, Form[]> {
  const commands = new Map<string, Form[]>();
  for (const form of [...CAPABILITIES, ...SERVERS].flatMap(formsOf)) {
    const [name = ''] = form.usage.split(' ');
    commands.set(name, [...(commands.get(name) ?? []), form]);
  }
  return commands;
}

/** The commands' names under the headings of the help. One that no task lists comes last. */
export function commandsByTask(commands: Map<string, Form[]>): [string, string[]][] {
  const filed = Object.values(TASKS).flat();
  const others = [...commands.keys()].filter((name) => !filed.includes(name));
  return Object.entries({ ...TASKS, More: others })
    .map(([task, names]): [string, string[]] => [task, names.filter((name) => commands.has(name))])
    .filter(([, names]) => names.length > 0);
}

function optionsFor(shape: arg.Shape): [string, Option][] {
  return offered(shape, 'command').flatMap(
    ({ spelling, argument: { schema, placeholder, help } }): [string, Option][] => {
      const value = schema.type === 'boolean' ? undefined : (placeholder ?? spelling.toUpperCase());
      return help ? [[spelling, { value, help }]] : [];
    },
  );
}

/** An argument is an option if it has a line of help. The others are given by position, or implied by the form. */
export function optionsOf(forms: Form[]): Map<string, Option> {
  const { agent, key } = SETTING_OPTIONS;
  const settingsOf = ({ command }: Form): arg.Shape =>
    ({ none: {}, agent: { agent }, key: { agent, key }, all: SETTING_OPTIONS })[command.settings ?? 'all'];
  return new Map([
    ...forms.flatMap(({ capability }) => optionsFor(capability.arguments)),
    ...forms
      .filter(takesText)
      .map((): [string, Option] => ['file', { value: 'FILE', help: 'read the text from this file' }]),
    ...forms.flatMap(({ flags, command }) =>
      flags.map((flag): [string, Option] => [
        flag,
        { help: command.summary.replace(/^./, (first) => first.toLowerCase()) },
      ]),
    ),
    ...forms.flatMap(({ command }): [string, Option][] =>
      command.json === false ? [] : [['json', { help: 'print JSON' }]],
    ),
    ...forms.flatMap((form) => optionsFor(settingsOf(form))),
  ]);
}

const takesText = ({ capability }: Form) => Object.values(capability.arguments).some(({ stdin }) => stdin);

export function fits(form: Form, positionals: string[], values: Record<string, unknown>): boolean {
  if (values.file !== undefined && !takesText(form)) return false;
  // --file stands for the last word. With --attach that word may be left out.
  const lacksText = values.attach !== undefined && takesText(form) && positionals.length < form.words.length;
  const [words, flags] = [values.file === undefined && !lacksText ? form.words : form.words.slice(0, -1), form.flags];
  const wordFits = (word: string, index: number) =>
    word.startsWith('[') || (argumentIn(word) ? index < positionals.length : word === positionals[index]);
  return positionals.length <= words.length && words.every(wordFits) && flags.every((flag) => values[flag]);
}
