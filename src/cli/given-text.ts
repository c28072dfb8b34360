// A text that comes from a file or from standard input, and not as an argument.

import { isatty } from 'node:tty';
import { readStdin } from '../core/terminal.js';
import { decodeText, expandPath, readBytes } from '../home/files.js';
import { isUndecodable, pipedTextLostCharacters } from '../home/garbled.js';
import { failure } from '../protocol/errors.js';
import type { Line } from '../protocol/line.js';
import { fromUser, joined, ours } from '../protocol/line.js';

export interface GivenText {
  text: string;
  /** How it differs from what was saved. */
  change?: Line;
}

/**
 * The same text however it was saved: with plain line breaks, and none after a single line. A patch needs its last
 * line break, and mixed line ends are its content.
 */
function asTyped(bytes: Buffer, source: string): GivenText {
  const saved = decodeText(bytes);
  // A post cannot be taken back, so text that did not decode is not sent mangled.
  if (isUndecodable(saved))
    throw failure(
      'INVALID_FILE',
      ours`${fromUser(source)} is not UTF-8 text. Save it as UTF-8 and give that with --file, or send it as a file with say or dm and --attach.`,
    );
  const plain = /(?<!\r)\n/.test(saved) ? saved : saved.replace(/\r\n?/g, '\n');
  const lines = plain.slice(0, plain.search(/(?<![\r\n])[\r\n]*$/));
  const text = lines.includes('\n') ? plain : lines;
  const changes = joined(
    [
      !bytes.equals(Buffer.from(saved)) && ours`as UTF-8 with no byte order mark`,
      plain !== saved && text.includes('\n') && ours`with LF for its CRLF line ends`,
      text !== plain && ours`without its last line break`,
    ],
    ', ',
  );
  return { text, change: changes ? ours`the text was sent ${changes}` : undefined };
}

/** `-` stands for stdin. */
export async function textArgument(argument: string): Promise<GivenText> {
  if (argument !== '-') return { text: argument };
  const bytes = await readStdin();
  if (!isatty(0) && pipedTextLostCharacters(decodeText(bytes))) {
    throw failure(
      'INVALID_FILE',
      ours`Standard input has "?" where cmd.exe or Windows PowerShell may have dropped characters that their encoding lacks, such as Japanese. Nothing was sent. Save the text as UTF-8, and give that with --file.`,
    );
  }
  // The line break that echo adds is no part of anyone's text.
  return { text: asTyped(bytes, 'Standard input').text };
}

export const textFromFile = (path: string) => asTyped(readBytes(expandPath(path)), path);
