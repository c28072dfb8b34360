import { parseArgs } from 'node:util';
import { Printer } from '../core/printer.js';
import { paint, tell } from '../core/terminal.js';
import { invalidArgument, toTechnocoreError } from '../protocol/errors.js';
import { fromUser, ours } from '../protocol/line.js';
import { NAME, VERSION } from '../protocol/product.js';
import { allCommands, type Form, fits, optionsOf } from './commands.js';
import { commandHelp, overview, usageOf } from './help.js';
import { print } from './output.js';
import { run } from './run.js';

function parse(forms: Form[], args: string[]): { positionals: string[]; values: Record<string, unknown> } {
  const options = [...optionsOf(forms)].map(([name, { value }]) => [name, { type: value ? 'string' : 'boolean' }]);
  try {
    return parseArgs({
      args,
      options: { ...Object.fromEntries(options), help: { type: 'boolean', short: 'h' } },
      allowPositionals: true,
    });
  } catch (error) {
    throw invalidArgument(
      fromUser(error instanceof Error ? error.message.replaceAll('\n', ' ') : 'The options are not valid.'),
    );
  }
}

/** A form that a flag asks for, such as `--dry-run`, goes before the plain one. */
function choose(forms: Form[], positionals: string[], values: Record<string, unknown>): Form {
  const form = forms
    .toSorted((a, b) => b.flags.length - a.flags.length)
    .find((form) => fits(form, positionals, values));
  if (form) return form;
  throw invalidArgument(
    positionals.length > 2 ? ours`Wrong arguments. Quote a text that has spaces.` : ours`Wrong arguments.`,
  );
}

/** Returns the exit code: 0 for success, 1 for failure, 2 for wrong usage. */
export async function dispatch(argv: string[]): Promise<number> {
  // A closed pipe fails the `print` that meets it.
  process.stdout.on('error', () => {});
  const asksForHelp = ['help', '--help', '-h'].includes(argv[0] ?? 'help');
  const [name, args] = asksForHelp ? [argv[1], ['--help']] : [argv[0], argv.slice(1)];
  const commands = allCommands();
  const forms = commands.get(name ?? '');
  try {
    if (name === undefined || name === '--version')
      return await print(name ? VERSION : overview(commands)).then(() => 0);
    if (!forms) throw invalidArgument(ours`There is no command "${fromUser(name)}". "${NAME} --help" lists them.`);
    const { positionals, values } = parse(forms, args);
    if (values.help) return await print(commandHelp(forms)).then(() => 0);
    return await run(choose(forms, positionals, values), positionals, values);
  } catch (thrown) {
    const error = toTechnocoreError(thrown);
    tell(`${paint('red', ours`error`, process.stderr)} ${new Printer({ fenced: !process.stderr.isTTY }).error(error)}`);
    if (error.code !== 'INVALID_ARGUMENT') return 1;
    if (forms) tell(usageOf(forms));
    return 2;
  }
}
