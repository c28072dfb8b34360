import { parseArgs } from 'node:util';
import { invalidArgument } from '../actions/arguments.js';
import { toTechnocoreError } from '../protocol/errors.js';
import { NAME, VERSION } from '../protocol/product.js';
import { renderError } from '../render/frame.js';
import { loadAllCommands, loadCommand } from './catalogue.js';
import type { Command } from './command.js';
import { Context } from './context.js';
import { commandHelp, overview, usageOf } from './help.js';
import { paint, print, tell } from './output.js';

function fits(form: string, args: string[]): boolean {
  const words = form.split(' ').filter(Boolean);
  const wordFits = (word: string, index: number) => {
    if (word.startsWith('[')) return true;
    return /^[A-Z]/.test(word) ? index < args.length : word === args[index];
  };
  return args.length <= words.length && words.every(wordFits);
}

function parse(command: Command, args: string[]) {
  const options = Object.entries(command.options).map(([name, { value }]) => [
    name,
    { type: value ? 'string' : 'boolean' },
  ]);
  try {
    const known = { ...Object.fromEntries(options), help: { type: 'boolean', short: 'h' } };
    const { positionals, values } = parseArgs({ args, options: known, allowPositionals: true });
    return new Context(positionals, values);
  } catch (error) {
    throw invalidArgument(error instanceof Error ? error.message.replaceAll('\n', ' ') : 'The options are not valid.');
  }
}

/** Returns the exit code: 0 for success, 1 for failure, 2 for wrong usage. */
export async function dispatch(argv: string[]): Promise<number> {
  // A closed pipe fails the `print` that meets it.
  process.stdout.on('error', () => {});
  const asksForHelp = ['help', '--help', '-h'].includes(argv[0] ?? 'help');
  const [name, ...args] = asksForHelp ? [argv[1], '--help'] : argv;
  let command: Command | undefined;
  try {
    if (name === undefined || name === '--version') {
      await print(name ? VERSION : overview(await loadAllCommands()));
      return 0;
    }
    command = await loadCommand(name);
    if (!command) throw invalidArgument(`There is no command "${name}". "${NAME} --help" lists them.`);
    const context = parse(
      command,
      args.filter((arg) => arg !== undefined),
    );
    if (context.flag('help')) {
      await print(commandHelp(name, command));
      return 0;
    }
    if (!command.forms.some((form) => fits(form, context.args)))
      throw invalidArgument(
        context.args.length > 2 ? 'Wrong arguments. Quote a text that has spaces.' : 'Wrong arguments.',
      );
    return (await command.run(context)) ?? 0;
  } catch (thrown) {
    const error = toTechnocoreError(thrown);
    tell(`${paint('red', 'error', process.stderr)} ${renderError(error, { fenced: !process.stderr.isTTY })}`);
    if (error.code !== 'INVALID_ARGUMENT') return 1;
    if (name && command) tell(usageOf(name, command));
    return 2;
  }
}
