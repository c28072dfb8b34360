// Talking to the person who runs a command. Only capabilities that have no tool use this.
import { existsSync } from 'node:fs';
import { createInterface } from 'node:readline/promises';
import { isatty } from 'node:tty';
import { styleText } from 'node:util';
import { decodeText, expandPath, MAX_SMALL_FILE_BYTES, readText } from '../home/files.js';
import { isUndecodable, pipedPassphraseLostCharacters, pipedTextLostCharacters } from '../home/garbled.js';
import { checkNewPassphrase, garbledPassphrase, passphraseIn } from '../home/passphrase.js';
import { cancelled, invalidArgument, TechnocoreError, toTechnocoreError } from '../protocol/errors.js';
import { type Line, ours } from '../protocol/line.js';
import type { Caller } from './call.js';
import { renderPreview } from './preview.js';

export function tell(text: string): void {
  process.stderr.write(`${text}\n`);
}

export function paint(colour: 'red' | 'green' | 'yellow', text: Line, stream: NodeJS.WriteStream): Line {
  return stream.isTTY && !process.env.NO_COLOR ? (styleText(colour, text) as Line) : text;
}

export const atTerminal = () => isatty(0) && isatty(2);

export async function askSecret(message: string): Promise<string> {
  const { default: password } = await import('@inquirer/password');
  return password({ message }, { output: process.stderr }).catch(() => Promise.reject(cancelled()));
}

export async function askLine(question: string): Promise<string> {
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  try {
    const closed = new Promise<never>((_, reject) => lines.once('close', () => reject(cancelled())));
    return (await Promise.race([lines.question(`${question} `), closed])).trim();
  } catch {
    tell('');
    throw cancelled();
  } finally {
    lines.close();
  }
}

export async function askYesNo(question: string, fallback = false): Promise<boolean> {
  const answer = await askLine(`${question} ${fallback ? '[Y/n]' : '[y/N]'}`);
  return answer === '' ? fallback : /^y(?:es)?$/i.test(answer);
}

/** Repeats a question until its answer will do. */
export async function insist<T>(ask: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await ask();
    } catch (thrown) {
      const error = toTechnocoreError(thrown);
      if (error.code === 'CANCELLED') throw error;
      tell(error.message);
    }
  }
}

export const askNewPassphrase = () => insist(askTwice);

async function askTwice(): Promise<string> {
  const passphrase = await askSecret('New passphrase (12 characters or more):');
  checkNewPassphrase(passphrase);
  if (passphrase === (await askSecret('The same again:'))) return passphrase;
  throw new TechnocoreError('WRONG_PASSPHRASE', 'The two passphrases differ. Try again.');
}

/** What a person at a terminal can answer. Anywhere else nothing is ever asked. */
export function person(): Caller {
  if (!atTerminal()) return {};
  return {
    askPassphrase(preview) {
      if (preview) tell(`${renderPreview(preview)}\n`);
      return askSecret(preview ? 'Writing is off. Type the passphrase to make this one write:' : 'Passphrase:');
    },
    approve(preview) {
      tell(`${renderPreview(preview)}\n`);
      return askYesNo('Make this write?');
    },
  };
}

async function readStdin(): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of process.stdin) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_SMALL_FILE_BYTES)
      throw new TechnocoreError('TEXT_TOO_LONG', 'Standard input is over 1 MiB. Give less.');
  }
  return decodeText(bytes);
}

/** The same text however it was saved: with plain line breaks, and none at the end. */
function asTyped(saved: string, source: string): string {
  // A post cannot be taken back, so text that did not decode is not sent mangled.
  if (isUndecodable(saved))
    throw new TechnocoreError(
      'INVALID_FILE',
      `${source} is not UTF-8 text. Save it as UTF-8, and give that with --file.`,
    );
  const text = saved.replace(/\r\n?/g, '\n');
  return text.slice(0, text.search(/(?<!\n)\n*$/));
}

/** `-` stands for stdin. */
export async function textArgument(argument: string): Promise<string> {
  if (argument !== '-') return argument;
  const text = await readStdin();
  if (!isatty(0) && pipedTextLostCharacters(text)) {
    throw new TechnocoreError(
      'INVALID_FILE',
      'Standard input has "?" where cmd.exe or Windows PowerShell may have dropped characters that their encoding lacks, such as Japanese. Nothing was sent. Save the text as UTF-8, and give that with --file.',
    );
  }
  return asTyped(text, 'Standard input');
}

export const textFromFile = (path: string) => asTyped(readText(expandPath(path)), path);

/** A file's text or, for `-`, stdin's. At a terminal a secret is not echoed. */
export async function secretFrom(file: string, prompt: string): Promise<string> {
  if (/^(?:(?:0x)?[0-9a-f]{64}|[\w-]{43}=?)$|^\s*[{-]./i.test(file) && !existsSync(file)) {
    throw invalidArgument(
      ours`That looks like a key, not a file. Give a file, or - to read it unseen, and clear your shell's history.`,
    );
  }
  if (file !== '-') return readText(expandPath(file));
  return atTerminal() ? askSecret(prompt) : readStdin();
}

/** From a file or, for `-`, from stdin. */
export async function newPassphraseFrom(file: string): Promise<string> {
  const text = await secretFrom(file, 'New passphrase:');
  if (file === '-' && !atTerminal() && pipedPassphraseLostCharacters(text)) throw garbledPassphrase();
  return passphraseIn(text, file === '-' ? 'Standard input' : file);
}

/** Undefined where stderr is not a terminal. */
export function progressBar(): { update(fraction: number): void; clear(): void } | undefined {
  if (!process.stderr.isTTY) return undefined;
  let shown = -1;
  return {
    update(fraction) {
      const percent = Math.min(100, Math.floor(fraction * 100));
      if (percent !== shown) process.stderr.write(`\r[${'#'.repeat(percent / 4).padEnd(25)}] ${percent}%`);
      shown = percent;
    },
    clear: () => void process.stderr.write(`\r${' '.repeat(32)}\r`),
  };
}
