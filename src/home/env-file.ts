import { dirname } from 'node:path';
import { parse } from 'dotenv';
import { TechnocoreError } from '../protocol/errors.js';
import { findFile, readTextIfPresent, replaceFile } from './files.js';
import { isUndecodable } from './garbled.js';
import { isMeantForUs, STARTER_KEY_PATH } from './setting-names.js';

const COMMAND = 'TECHNOCORE_PASSPHRASE_COMMAND';
/** dotenv would turn the `\n` of `"C:\new"` into a line break, and take the outer quotes off `"a b.exe" "c"`. */
const READ_AS_WRITTEN = [
  'TECHNOCORE_HOME',
  'TECHNOCORE_IDENTITY',
  'TECHNOCORE_PROJECT',
  'TECHNOCORE_PASSPHRASE_FILE',
  STARTER_KEY_PATH,
  COMMAND,
];

const ASSIGNMENT = /^\s*(?:export\s+)?(\w+)(?:\s*=|:\s)\s*(.*)$/;
/** As in a shell, a comment starts at a `#` that begins a word outside quotes. */
const BEFORE_COMMENT = /^(?:(?<!\S)(["'`])(?:\\\1|(?!\1).)*\1(?![^\s#])|[^#]|(?<=[^\s"'`])#)*/;
/** A quoted program, and then its arguments. */
const QUOTED_FIRST_WORD = /^(["'])(?:(?!\1).)*[^\s\\"']\1\s+\S/;

/** The name and value on a line that sets a path or the command. Undefined for any other, and if a quote is left open. */
function readAsWritten(line: string, folder: string): [string, string] | undefined {
  const [, name = '', rest = ''] = ASSIGNMENT.exec(line) ?? [];
  if (!READ_AS_WRITTEN.includes(name)) return undefined;
  const value = BEFORE_COMMENT.exec(rest)?.[0].trim() ?? '';
  if (!/^["'`]/.test(value) || (name === COMMAND && QUOTED_FIRST_WORD.test(value))) return [name, value];
  const inner = /^(.)(.*)\1$/.exec(value)?.[2];
  if (inner === undefined) return undefined;
  // The shell needs the quotes around a program whose path has spaces.
  return [name, name === COMMAND && inner.includes(' ') && findFile(inner, folder) ? `"${inner}"` : inner];
}

function parseEnv(text: string, folder: string): Record<string, string> {
  const lines = text.split(/\r\n?|\n/);
  const asWritten = lines.map((line) => readAsWritten(line, folder));
  return {
    ...parse(lines.filter((_, index) => !asWritten[index]).join('\n')),
    ...Object.fromEntries(asWritten.filter((entry) => entry !== undefined)),
  };
}

/** Empty if there is no file. A line that sets one of our names and would be dropped is an error: it may be a limit. */
export function readEnvFile(path: string): Record<string, string> {
  const text = readTextIfPresent(path) ?? '';
  if (isUndecodable(text)) {
    throw new TechnocoreError(
      'INVALID_SETTING',
      `${path} is neither UTF-8 nor UTF-16 with a byte order mark. Save it as UTF-8.`,
    );
  }
  const values = parseEnv(text, dirname(path));
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    const name = /^[^#=]*?\b(TECHNOCORE_\w+)/i.exec(line)?.[1];
    // `NAME=#lobby` would be read as an empty value and a comment.
    if (name && isMeantForUs(name) && (!(name.toUpperCase() in values) || /^[^=]*=\s*#\S/.test(line))) {
      throw new TechnocoreError(
        'INVALID_SETTING',
        `Line ${index + 1} of ${path} is not of the form NAME=value. Correct it, and quote a value that holds "#".`,
      );
    }
  }
  return values;
}

function quote(name: string, value: string, folder: string): string {
  const quoted = ["'", '`', '"']
    .map((mark) => mark + value + mark)
    .find((text) => parseEnv(`${name}=${text}`, folder)[name] === value);
  if (quoted && !/[\r\n]/.test(value)) return quoted;
  throw new TechnocoreError('INVALID_SETTING', `The value for ${name} cannot be quoted in a .env file. Simplify it.`);
}

/** Sets these names, or removes those given as undefined, and keeps every other line. */
export async function updateEnvFile(path: string, changes: Record<string, string | undefined>): Promise<void> {
  const lines =
    readTextIfPresent(path)
      ?.trimEnd()
      .split(/\r\n?|\n/) ?? [];
  const kept = lines.filter((line) => !Object.keys(parse(line)).some((name) => name in changes));
  const added = Object.entries(changes).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${quote(name, value, dirname(path))}`,
  );
  await replaceFile(path, `${[...kept, ...added].join('\n')}\n`);
}
