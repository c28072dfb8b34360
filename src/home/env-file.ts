import { parse } from 'dotenv';
import { TechnocoreError } from '../protocol/errors.js';
import { readTextIfPresent, replaceFile } from './files.js';

/** Empty if there is no file. A line that sets one of our names and would be dropped is an error: it may be a limit. */
export function readEnvFile(path: string): Record<string, string> {
  const text = readTextIfPresent(path) ?? '';
  if (/[\0\ufffd]/.test(text)) {
    throw new TechnocoreError(
      'INVALID_SETTING',
      `${path} is neither UTF-8 nor UTF-16 with a byte order mark. Save it as UTF-8.`,
    );
  }
  const values = parse(text);
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    const name = /^[^#=]*?(TECHNOCORE_[A-Z_]+)/i.exec(line)?.[1];
    // `NAME=#lobby` would be read as an empty value and a comment.
    if (name && (!(name.toUpperCase() in values) || /^[^=]*=\s*#\S/.test(line))) {
      throw new TechnocoreError(
        'INVALID_SETTING',
        `Line ${index + 1} of ${path} is not of the form NAME=value. Correct it, and quote a value that holds "#".`,
      );
    }
  }
  return values;
}

function quote(name: string, value: string): string {
  const quoted = ["'", '`', '"'].map((mark) => mark + value + mark).find((text) => parse(`KEY=${text}`).KEY === value);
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
    value === undefined ? [] : `${name}=${quote(name, value)}`,
  );
  await replaceFile(path, `${[...kept, ...added].join('\n')}\n`);
}
