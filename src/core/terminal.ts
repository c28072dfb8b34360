// Talking to the person who runs a command. Only capabilities that have no tool use this.

import { existsSync } from 'node:fs';
import { isatty } from 'node:tty';
import { styleText } from 'node:util';
import { decodeText, expandPath, MAX_SMALL_FILE_BYTES, readText } from '../home/files.js';
import { pipedPassphraseLostCharacters } from '../home/garbled.js';
import { checkNewPassphrase, garbledPassphrase, passphraseIn } from '../home/passphrase.js';
import { cancelled, invalidArgument, TechnocoreError, toTechnocoreError } from '../protocol/errors.js';
import { type Line, ours } from '../protocol/line.js';
import type { Caller } from './call.js';
import { renderPreview, renderQuestion } from './preview.js';
import { clearProgress, holdProgress } from './progress.js';
import { wrap } from './wrap.js';

/** For text whose lines must not be broken. */
export function tellExactly(text: string): void {
  clearProgress();
  process.stderr.write(`${text}\n`);
}

/** A terminal would break a long line in the middle of a word. */
export const fitted = (line: string) => wrap(line, process.stderr.columns || Infinity).join('\n');

export const tell = (text: string) => tellExactly(text.replace(/.+/g, fitted));

export function paint(colour: 'red' | 'green' | 'yellow', text: Line, stream: NodeJS.WriteStream): Line {
  return stream.isTTY && !process.env.NO_COLOR ? (styleText(colour, text) as Line) : text;
}

export const atTerminal = () => isatty(0) && isatty(2);

/** Each prompt is loaded when it is first asked. It draws on stderr, since stdout is for results. */
async function prompted<Config, Answer>(
  loading: Promise<{ default: (config: Config, context: { output: NodeJS.WritableStream }) => Promise<Answer> }>,
  config: NoInfer<Config>,
): Promise<Answer> {
  const { default: prompt } = await loading;
  const release = holdProgress();
  return prompt(config, { output: process.stderr })
    .catch(() => Promise.reject(cancelled()))
    .finally(release);
}

export const askSecret = (message: string) => prompted(import('@inquirer/password'), { message });

export const askYesNo = (message: string, fallback = false) =>
  prompted(import('@inquirer/confirm'), { message, default: fallback });

/** `check` throws for an answer that will not do, and the question stays open. */
export async function askLine(message: string, check: (answer: string) => unknown, fallback?: string): Promise<string> {
  const validate = async (answer: string) => {
    try {
      await check(answer.trim());
      return true;
    } catch (error) {
      return fitted(`> ${toTechnocoreError(error).message}`).slice(2);
    }
  };
  const theme = { validationFailureMode: 'clear' } as const;
  return (await prompted(import('@inquirer/input'), { message, default: fallback, validate, theme })).trim();
}

/** `choices` has the words for each value. Those before a colon stay on the screen. */
export function askOne<Value extends string>(
  message: string,
  choices: Record<Value, string>,
  fallback: NoInfer<Value>,
) {
  const listed = Object.entries<string>(choices).map(([value, name]) => ({ value, name, short: name.split(':')[0] }));
  return prompted(import('@inquirer/select'), { message, choices: listed, default: fallback }) as Promise<Value>;
}

export function askSome<Value>(message: string, choices: { value: Value; name: string; checked: boolean }[]) {
  return prompted(import('@inquirer/checkbox'), { message, choices }) as Promise<Value[]>;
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
      if (preview) tellExactly(`${renderPreview(preview)}\n`);
      return askSecret(preview ? 'Writing is off. Type the passphrase to make this one write:' : 'Passphrase:');
    },
    async approve(question) {
      tellExactly(`${renderQuestion(question)}\n`);
      return (await askYesNo('Make this write?')) ? 'yes' : 'no';
    },
  };
}

export async function readStdin(): Promise<Buffer> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of process.stdin) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_SMALL_FILE_BYTES)
      throw new TechnocoreError('TEXT_TOO_LONG', 'Standard input is over 1 MiB. Give less.');
  }
  return bytes;
}

/** A file's text or, for `-`, stdin's. At a terminal a secret is not echoed. */
export async function secretFrom(file: string, prompt: string): Promise<string> {
  if (/^(?:(?:0x)?[0-9a-f]{64}|[\w-]{43}=?)$|^\s*[{-]./i.test(file) && !existsSync(file)) {
    throw invalidArgument(
      ours`That looks like a key, not a file. Give a file, or - to read it unseen, and clear your shell's history.`,
    );
  }
  if (file !== '-') return readText(expandPath(file));
  return atTerminal() ? askSecret(prompt) : decodeText(await readStdin());
}

/** From a file or, for `-`, from stdin. */
export async function newPassphraseFrom(file: string): Promise<string> {
  const text = await secretFrom(file, 'New passphrase:');
  if (file === '-' && !atTerminal() && pipedPassphraseLostCharacters(text)) throw garbledPassphrase();
  return passphraseIn(text, file === '-' ? 'Standard input' : file);
}
