import { parseArgs } from 'node:util';
import { Printer } from '../core/printer.js';
import { fitted, paint, tellExactly } from '../core/terminal.js';
import { hintAsRun, hintFromHere, program } from '../home/hints.js';
import { invalidArgument, toTechnocoreError } from '../protocol/errors.js';
import { fromUser, joined, type Line, ours } from '../protocol/line.js';
import { nearest } from '../protocol/near-miss.js';
import { VERSION } from '../protocol/product.js';
import { allCommands, argumentIn, type Form, fits, optionsOf } from './commands.js';
import { commandHelp, overview, usageOf } from './help.js';
import { print } from './output.js';
import { run } from './run.js';

/** What people try first, coming from other programs. */
const OTHER_WORDS = new Map(
  Object.entries({ post: 'say', send: 'dm', mail: 'inbox', search: 'read', whoami: 'did', version: '--version' }),
);

/** PowerShell drops a word that starts with "@", and most shells take "#" for the start of a comment. */
const DROPPED_WORD = ours`A shell may drop a word that starts with @ or #, so put it in quotes: "@bob", "#lobby".`;

function suggestion(typed: string, known: string[], prefix = ''): Line {
  const meant = nearest(typed, known) ?? known.find((word) => typed.length >= 3 && word.startsWith(typed));
  return meant ? ours` Did you mean "${fromUser(prefix + meant)}"?` : ours``;
}

function noSuchCommand(name: string, known: string[]) {
  const meant = suggestion(OTHER_WORDS.get(name) ?? name, [...known, 'help', '--version'], `${program()} `);
  return invalidArgument(
    ours`There is no command "${fromUser(name)}".${meant || ours` "${program()} --help" lists them.`}`,
  );
}

/** Hints put `--agent NAME` before the command, so that they can treat it as part of the program's name. */
function splitAgent(argv: string[]): [agent: string[], rest: string[]] {
  const length = argv[0] === '--agent' ? 2 : argv[0]?.startsWith('--agent=') ? 1 : 0;
  return [argv.slice(0, length), argv.slice(length)];
}

function parse(forms: Form[], args: string[]): { positionals: string[]; values: Record<string, unknown> } {
  const options = [...optionsOf(forms)].map(([name, { value }]) => [name, { type: value ? 'string' : 'boolean' }]);
  try {
    return parseArgs({
      args,
      options: { ...Object.fromEntries(options), help: { type: 'boolean', short: 'h' } },
      allowPositionals: true,
    });
  } catch (error) {
    const known = [...optionsOf(forms).keys(), 'help'];
    const message = error instanceof Error ? error.message : 'The options are not valid.';
    const unknown = /^Unknown option '--([^']+)'/.exec(message)?.[1];
    const meant = unknown && suggestion(unknown, known, '--');
    if (unknown && meant) throw invalidArgument(ours`There is no option --${fromUser(unknown)}.${meant}`);
    const cause = fromUser(message.replaceAll('\n', ' ').replace(/\.?$/, '.'));
    throw invalidArgument(joined([cause, /argument (?:missing|is ambiguous)/.test(message) && DROPPED_WORD], ' '));
  }
}

const lacksOneWord = (form: Form, positionals: string[], values: Record<string, unknown>) =>
  fits(form, [...positionals, ''], values);

/** A form that a flag asks for, such as `--dry-run`, goes before the plain one. */
function choose(forms: Form[], positionals: string[], values: Record<string, unknown>): Form {
  const form = forms
    .toSorted((a, b) => b.flags.length - a.flags.length)
    .find((form) => fits(form, positionals, values));
  if (form) return form;
  const verbs = forms.flatMap(({ words: [first] }) => (first && !argumentIn(first) ? first : []));
  const [typed = ''] = positionals;
  const meant = !verbs.includes(typed) && suggestion(typed, verbs);
  if (meant) throw invalidArgument(ours`Wrong arguments.${meant}`);
  if (forms.some((each) => lacksOneWord(each, positionals, values)))
    throw invalidArgument(ours`Wrong arguments: one is missing. ${DROPPED_WORD}`);
  throw invalidArgument(
    positionals.length > 2 ? ours`Wrong arguments. Quote a text that has spaces.` : ours`Wrong arguments.`,
  );
}

/** Returns the exit code: 0 for success, 1 for failure, 2 for wrong usage. */
export async function dispatch(words: string[]): Promise<number> {
  // A closed pipe fails the `print` that meets it.
  process.stdout.on('error', () => {});
  hintFromHere();
  hintAsRun();
  const [agent, argv] = splitAgent(words);
  const asksForHelp = ['help', '--help', '-h'].includes(argv[0] ?? 'help');
  const [name, args] = asksForHelp ? [argv[1], ['--help']] : [argv[0], argv.slice(1)];
  const commands = allCommands();
  const forms = commands.get(name ?? '');
  try {
    if (name === undefined || name === '--version')
      return await print(name ? VERSION : overview(commands)).then(() => 0);
    if (!forms) throw noSuchCommand(name, [...commands.keys()]);
    const { positionals, values } = parse(forms, optionsOf(forms).has('agent') ? [...agent, ...args] : args);
    if (values.help) return await print(commandHelp(forms)).then(() => 0);
    return await run(choose(forms, positionals, values), positionals, values);
  } catch (thrown) {
    const error = toTechnocoreError(thrown);
    // Only the first line is ours to rearrange.
    const text = `error ${new Printer({ fenced: !process.stderr.isTTY }).error(error)}`.replace(/.+/, fitted);
    tellExactly(text.replace('error', paint('red', ours`error`, process.stderr)));
    if (error.code !== 'INVALID_ARGUMENT') return 1;
    if (forms) tellExactly(usageOf(forms, program()));
    return 2;
  }
}
