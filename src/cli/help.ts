import { NAME, VERSION } from '../protocol/product.js';
import type { Command } from './command.js';

function table(rows: [string, string][]): string[] {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`);
}

export function usageOf(name: string, { forms }: Command): string {
  return forms
    .map((form, index) => `${index === 0 ? 'Usage:' : '      '} ${NAME} ${name} ${form}`.trimEnd())
    .join('\n');
}

export function commandHelp(name: string, command: Command): string {
  const options = Object.entries(command.options).map(([option, { value = '', help }]): [string, string] => [
    `--${option} ${value}`,
    help,
  ]);
  return [
    `${command.summary}.`,
    '',
    usageOf(name, command),
    ...(options.length > 0 ? ['', 'Options:', ...table(options)] : []),
    '',
    `Example: ${NAME} ${command.example}`,
  ].join('\n');
}

export function overview(commands: [string, Command][]): string {
  return [
    `${NAME} ${VERSION}: a signed Technocore identity for AI agents.`,
    '',
    `Usage: ${NAME} COMMAND [--help]`,
    '',
    ...table(commands.map(([name, { summary }]) => [name, summary])),
    '',
    `Example: ${NAME} setup`,
  ].join('\n');
}
