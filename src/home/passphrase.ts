import { homedir } from 'node:os';
import { dirname } from 'node:path';
import { cancelled, TechnocoreError } from '../protocol/errors.js';
import { countCodePoints } from '../protocol/sweep.js';
import { decodeText, readTextIfPresent } from './files.js';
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
      child.stdout.destroy();
      if (child.pid && child.exitCode === null && child.signalCode === null)
        process.kill(detached ? -child.pid : child.pid, 'SIGKILL');
      const message = `TECHNOCORE_PASSPHRASE_COMMAND ${cause}. It must print the passphrase without asking on a terminal; try it by hand.`;
      reject(signal?.aborted ? cancelled() : new TechnocoreError('NO_PASSPHRASE', message));
    };
    const cancel = () => fail('was cancelled');
    const timer = setTimeout(fail, COMMAND_TIMEOUT_MS, `did not finish in ${COMMAND_TIMEOUT_MS / 1000} s`);
    signal?.addEventListener('abort', cancel);
    let output = Buffer.alloc(0);
    child.stdout.on('data', (chunk: Buffer) => {
      output = Buffer.concat([output, chunk]);
      if (output.length > 65_536) fail('printed too much');
    });
    child.on('error', () => fail('could not start'));
    child.on('close', (status) => {
      if (status !== 0) return fail(`failed with status ${status}`);
      finish();
      resolve(decodeText(output));
    });
  });
}

/** Undefined if none is configured. White space around a file's or a command's text is dropped. */
export async function readPassphrase(settings: Settings, signal?: AbortSignal): Promise<string | undefined> {
  const source = settings.passphraseSource;
  const setting = source && settings.find(source.name);
  if (!setting || setting.name === 'TECHNOCORE_PASSPHRASE') return setting?.value;
  const text =
    setting.name === 'TECHNOCORE_PASSPHRASE_COMMAND'
      ? await runCommand(setting, signal)
      : readTextIfPresent(settings.path(setting.name) ?? '');
  // The path is not quoted: it may be the passphrase, set under the wrong name.
  if (text === undefined)
    throw new TechnocoreError(
      'NO_PASSPHRASE',
      `${setting.name} names no file. Correct it in ${setting.file ?? 'the environment'}.`,
    );
  if (text.trim()) return text.trim();
  throw new TechnocoreError('NO_PASSPHRASE', `${setting.name} gave an empty passphrase. Store the passphrase there.`);
}

export function checkNewPassphrase(passphrase: string): void {
  if (countCodePoints(passphrase) < MIN_PASSPHRASE_LENGTH) {
    throw new TechnocoreError(
      'WEAK_PASSPHRASE',
      `The passphrase is too short. Use ${MIN_PASSPHRASE_LENGTH} characters or more.`,
    );
  }
  // OpenSSL reads at most 1,023 bytes of one, and the rest would not survive a passphrase file or a prompt.
  if (Buffer.byteLength(passphrase) > 1000 || passphrase !== passphrase.trim() || /[\p{Cc}\ufffd]/u.test(passphrase)) {
    throw new TechnocoreError(
      'WEAK_PASSPHRASE',
      'This passphrase could not be entered reliably again. Use one line of text, at most 1,000 bytes, with no space at either end.',
    );
  }
}
