import { NAME, VERSION } from '../protocol/product.js';
import { type Form, optionsOf } from './commands.js';

function table(rows: [string, string][]): string[] {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`);
}

export function usageOf(forms: Form[]): string {
  return forms.map(({ usage }, index) => `${index === 0 ? 'Usage:' : '      '} ${NAME} ${usage}`).join('\n');
}

export function commandHelp(forms: Form[]): string {
  const options = [...optionsOf(forms)].map(([option, { value = '', help }]): [string, string] => [
    `--${option} ${value}`,
    help,
  ]);
  const commands = [...new Set(forms.filter(({ flags }) => flags.length === 0).map(({ command }) => command))];
  return [
    ...commands.map(({ summary }) => `${summary}.`),
    '',
    usageOf(forms),
    ...(options.length > 0 ? ['', 'Options:', ...table(options)] : []),
    '',
    ...commands.map(({ example }) => `Example: ${NAME} ${example}`),
  ].join('\n');
}

export function overview(commands: Map<string, Form[]>): string {
  return [
    `${NAME} ${VERSION}: a signed Technocore identity for AI agents.`,
    '',
    `Usage: ${NAME} COMMAND [--help]`,
    '',
    ...table([...commands].map(([name, [first]]) => [name, first?.command.summary ?? ''])),
    '',
    `Example: ${NAME} setup`,
  ].join('\n');
}
