import { homedir } from 'node:os';
import { dirname } from 'node:path';
import { cancelled, TechnocoreError } from '../protocol/errors.js';
import { countCodePoints } from '../protocol/sweep.js';
import { stopWithChildren } from './child-processes.js';
import { decodeText, readTextIfPresent } from './files.js';
import { hasRunOfMarks, isUndecodable, pipedPassphraseLostCharacters } from './garbled.js';
import { program } from './hints.js';
import { readFromKeychain } from './keychain.js';
import type { Setting, Settings } from './settings.js';

const COMMAND_TIMEOUT_MS = 20_000;
export const MIN_PASSPHRASE_LENGTH = 12;

/** Neither the command nor what it prints is ever quoted: either may hold the passphrase. */
async function runCommand({ value: command, file }: Setting, signal?: AbortSignal): Promise<string> {
  const { spawn } = await import('node:child_process');
  if (signal?.aborted) throw cancelled();
  // In a session of its own it has no terminal to prompt on, and can be stopped together with its children.
  const detached = process.platform !== 'win32';
  // Never the working directory, which may be a stranger's repository with programs of its own.
  const cwd = file ? dirname(file) : homedir();
  const child = spawn(command, { cwd, shell: true, detached, windowsHide: true, stdio: ['ignore', 'pipe', 'ignore'] });
  return new Promise((resolve, reject) => {
    const finish = () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', cancel);
    };
    const fail = (cause: string) => {
      finish();
      const message = `TECHNOCORE_PASSPHRASE_COMMAND ${cause}. It must print the passphrase without asking on a terminal; try it by hand.`;
      reject(signal?.aborted ? cancelled() : new TechnocoreError('NO_PASSPHRASE', message));
    };
    const stop = (cause: string) => {
      fail(cause);
      child.stdout.destroy();
      void stopWithChildren(child);
    };
    const cancel = () => stop('was cancelled');
    const timer = setTimeout(stop, COMMAND_TIMEOUT_MS, `did not finish in ${COMMAND_TIMEOUT_MS / 1000} s`);
    signal?.addEventListener('abort', cancel);
    let output = Buffer.alloc(0);
    child.stdout.on('data', (chunk: Buffer) => {
      output = Buffer.concat([output, chunk]);
      if (output.length > 65_536) stop('printed too much');
    });
    child.on('error', () => fail('could not start'));
    child.on('close', (status) => {
      if (status !== 0) return fail(`failed with status ${status}`);
      finish();
      resolve(decodeText(output));
    });
  });
}

/** macOS's `security -w` prints a passphrase in hex unless it is all ASCII. Undefined if this is no such output. */
function fromKeychainHex(command: string, printed: string): string | undefined {
  const mayBeKeychain = process.platform === 'darwin' || /\bfind-(?:generic|internet)-password\b/.test(command);
  if (!mayBeKeychain || !/^(?:[0-9a-f]{2})+$/.test(printed)) return undefined;
  const text = Buffer.from(printed, 'hex').toString().trim();
  const isPassphrase = countCodePoints(text) >= MIN_PASSPHRASE_LENGTH && !/[\p{Cc}\ufffd]/u.test(text);
  return isPassphrase && /\P{ASCII}/u.test(text) ? text : undefined;
}

/** White space around the text is dropped. `source` names where it came from. */
export function passphraseIn(text: string, source: string): string {
  if (isUndecodable(text)) {
    throw new TechnocoreError(
      'NO_PASSPHRASE',
      `${source} gave text whose encoding is not UTF-8, but perhaps a Windows code page such as cp932. Give a file that an editor saved as UTF-8.`,
    );
  }
  return text.trim();
}

export interface ConfiguredPassphrase {
  passphrase: string;
  /** What a command printed, where that was hex. A key may have been encrypted under the hex itself. */
  asPrinted?: string;
  /** Whether a shell may have put question marks in it. It may still open a key that was made the same way. */
  mayBeGarbled: boolean;
}

/** Undefined if none is configured. */
export async function readConfiguredPassphrase(
  settings: Settings,
  signal?: AbortSignal,
): Promise<ConfiguredPassphrase | undefined> {
  const source = settings.passphraseSource;
  const setting = source && settings.find(source.name);
  if (!setting) return undefined;
  const { name, value, file } = setting;
  if (name === 'TECHNOCORE_PASSPHRASE') return { passphrase: value, mayBeGarbled: hasRunOfMarks(value) };
  if (name === 'TECHNOCORE_PASSPHRASE_KEYCHAIN') {
    const passphrase = await readFromKeychain({ account: value, home: settings.home }, signal);
    if (passphrase) return { passphrase, mayBeGarbled: false };
    throw new TechnocoreError(
      'NO_PASSPHRASE',
      `The keychain does not have the passphrase. The user runs "${program()} setup --keychain" at a terminal, and types it from the backup.`,
    );
  }
  const isCommand = name === 'TECHNOCORE_PASSPHRASE_COMMAND';
  const text = isCommand ? await runCommand(setting, signal) : readTextIfPresent(settings.path(name) ?? '');
  // The path is not quoted: it may be the passphrase, set under the wrong name.
  if (text === undefined)
    throw new TechnocoreError('NO_PASSPHRASE', `${name} names no file. Correct it in ${file ?? 'the environment'}.`);
  const passphrase = passphraseIn(text, name);
  if (!passphrase)
    throw new TechnocoreError('NO_PASSPHRASE', `${name} gave an empty passphrase. Store the passphrase there.`);
  if (!isCommand) return { passphrase, mayBeGarbled: hasRunOfMarks(passphrase) };
  const decoded = fromKeychainHex(value, passphrase);
  if (decoded) return { passphrase: decoded, asPrinted: passphrase, mayBeGarbled: false };
  return { passphrase, mayBeGarbled: pipedPassphraseLostCharacters(text) };
}

export const readPassphrase = async (settings: Settings, signal?: AbortSignal) =>
  (await readConfiguredPassphrase(settings, signal))?.passphrase;

export const GARBLED_PASSPHRASE =
  'It has "?", which cmd.exe and Windows PowerShell write for characters that their encoding lacks, such as Japanese. Type it at a terminal, or give a file that an editor saved as UTF-8.';

export const garbledPassphrase = () =>
  new TechnocoreError('WEAK_PASSPHRASE', `The passphrase may have arrived damaged. ${GARBLED_PASSPHRASE}`);

/** For a key that is about to be encrypted. */
export async function readNewPassphrase(settings: Settings): Promise<string | undefined> {
  const configured = await readConfiguredPassphrase(settings);
  if (configured?.mayBeGarbled) throw garbledPassphrase();
  return configured?.passphrase;
}

export function checkNewPassphrase(passphrase: string): void {
  if (countCodePoints(passphrase) < MIN_PASSPHRASE_LENGTH) {
    throw new TechnocoreError(
      'WEAK_PASSPHRASE',
      `The passphrase is too short. Use ${MIN_PASSPHRASE_LENGTH} characters or more.`,
    );
  }
  if (hasRunOfMarks(passphrase))
    throw new TechnocoreError(
      'WEAK_PASSPHRASE',
      'The passphrase has "???", which is what a wrong encoding leaves of Japanese and other text. Save it as UTF-8, or choose another.',
    );
  // OpenSSL reads at most 1,023 bytes of one, and the rest would not survive a passphrase file or a prompt.
  if (Buffer.byteLength(passphrase) > 1000 || passphrase !== passphrase.trim() || /[\p{Cc}\ufffd]/u.test(passphrase)) {
    throw new TechnocoreError(
      'WEAK_PASSPHRASE',
      'This passphrase could not be entered reliably again. Use one line of text, at most 1,000 bytes, with no space at either end.',
    );
  }
}
