import { wrap } from '../core/wrap.js';
import { programAsRun } from '../home/hints.js';
import { NAME, VERSION } from '../protocol/product.js';
import { commandsByTask, type Form, optionsOf } from './commands.js';

const COLUMNS = 80;
/** A longer way to start the program is said once, instead of on every line. */
const MAX_PROGRAM_LENGTH = 20;

/** Continues under the start of the text. */
const wrapped = (lead: string, text: string) =>
  wrap(text, COLUMNS - lead.length).map((line, index) => (index === 0 ? lead : ' '.repeat(lead.length)) + line);

const widest = (texts: string[]) => Math.max(...texts.map(({ length }) => length));

const table = (rows: [string, string][], width = widest(rows.map(([left]) => left))) =>
  rows.flatMap(([left, right]) => wrapped(`  ${left.padEnd(width)}  `, right));

/** Piped help is the same on every machine, since the reference pages are made from it. */
function naming(): { program: string; footnote: string[] } {
  const program = process.stdout.isTTY ? programAsRun() : NAME;
  if (program.length <= MAX_PROGRAM_LENGTH) return { program, footnote: [] };
  return { program: NAME, footnote: ['', `Here, type this for "${NAME}":`, program] };
}

export function usageOf(forms: Form[], program: string): string {
  return forms.map(({ usage }, index) => `${index === 0 ? 'Usage:' : '      '} ${program} ${usage}`).join('\n');
}

export function commandHelp(forms: Form[]): string {
  const { program, footnote } = naming();
  const options = [...optionsOf(forms)].map(([option, { value = '', help }]): [string, string] => [
    `--${option} ${value}`,
    help,
  ]);
  const commands = [...new Set(forms.filter(({ flags }) => flags.length === 0).map(({ command }) => command))];
  return [
    ...commands.flatMap(({ summary }) => wrapped('', `${summary}.`)),
    '',
    usageOf(forms, program),
    ...(options.length > 0 ? ['', 'Options:', ...table(options)] : []),
    '',
    ...commands.flatMap(({ example }) => wrapped('Example: ', `${program} ${example}`)),
    ...footnote,
  ].join('\n');
}

export function overview(commands: Map<string, Form[]>): string {
  const { program, footnote } = naming();
  const rowOf = (name: string): [string, string] => [name, commands.get(name)?.[0]?.command.summary ?? ''];
  const width = widest([...commands.keys()]);
  return [
    `${NAME} ${VERSION}: a signed Technocore identity for AI agents.`,
    '',
    `Usage: ${program} COMMAND [--help]`,
    ...commandsByTask(commands).flatMap(([task, names]) => ['', `${task}:`, ...table(names.map(rowOf), width)]),
    '',
    `New here? Start with: ${program} setup`,
    ...footnote,
  ].join('\n');
}
