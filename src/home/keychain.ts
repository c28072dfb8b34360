// The system's keychain. Each access is a process of its own: one that hangs on a prompt can be stopped, and what is
// read back has provably outlived the process that stored it. The passphrase travels only through pipes.

import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cancelled, TechnocoreError } from '../protocol/errors.js';
import { NAME } from '../protocol/product.js';
import { agentOf } from './agents.js';
import { readTextIfPresent, replaceFile } from './files.js';
import { program } from './hints.js';
import { KEYCHAIN_ADDON, NO_SUCH_ITEM } from './keychain-names.js';

const TIMEOUT_MS = 20_000;
const SECURITY = '/usr/bin/security';
/** `security` splits its input like a shell, and prints text outside ASCII in hex. Base64 is safe from both. */
const ENCODED = 'base64:';

const onMac = () => process.platform === 'darwin';
const usesBus = () => !onMac() && process.platform !== 'win32';

export const keychainTitle = () =>
  usesBus() ? 'your keyring' : onMac() ? 'your login keychain' : 'Windows Credential Manager';

export interface KeychainItem {
  /** The item's account name. Its service is the product's name. */
  account: string;
  /** The home folder of the identity that it belongs to. */
  home: string;
}

/** An item is never overwritten: it may hold the only copy of another key's passphrase. */
export const newKeychainItem = (home: string): KeychainItem => ({
  account: `${agentOf(home) ?? 'main'}-${randomBytes(4).toString('hex')}`,
  home,
});

interface KeychainAnswer {
  status: number | null;
  printed: string;
}

function unavailable(cause: string): TechnocoreError {
  return new TechnocoreError(
    'NO_PASSPHRASE',
    `The keychain ${cause}. With no keychain, "${program()} setup --passphrase-file FILE" keeps the passphrase in a file.`,
  );
}

const noAnswer = () =>
  unavailable(`is locked or did not answer. The user unlocks it, then runs "${program()} setup" from the desktop`);

/** Where systemd and elogind put a user's D-Bus, at every login. */
const usualBusPath = () => `/run/user/${process.getuid?.()}/bus`;
const busFile = (home: string) => join(home, 'keychain-bus');

/** Hosts strip the D-Bus address from a server's environment. */
function busAddresses(home: string): string[] {
  const { DBUS_SESSION_BUS_ADDRESS: given, XDG_RUNTIME_DIR: runtime } = process.env;
  if (given) return [given];
  const sockets = [runtime ? join(runtime, 'bus') : usualBusPath()].filter(existsSync);
  const remembered = readTextIfPresent(busFile(home))?.trim();
  return [...(remembered ? [remembered] : []), ...sockets.map((path) => `unix:path=${path}`)];
}

/** This session's D-Bus address, if a server could not guess it. Such an address may change at the next login. */
export function unusualBus(): string | undefined {
  const { DBUS_SESSION_BUS_ADDRESS: given, XDG_RUNTIME_DIR: runtime } = process.env;
  const address = given || (runtime && `unix:path=${join(runtime, 'bus')}`);
  return usesBus() && address && address.split(',')[0] !== `unix:path=${usualBusPath()}` ? address : undefined;
}

export const rememberBus = (home: string, address: string) => replaceFile(busFile(home), `${address}\n`);

async function runProgram(words: string[], input: string, bus?: string, signal?: AbortSignal): Promise<KeychainAnswer> {
  const { execFile } = await import('node:child_process');
  const [program = '', ...args] = words;
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('TECHNOCORE_'));
  // In an Electron host, the program that runs us is the host itself unless it is told to act as Node.
  const env = { ...Object.fromEntries(inherited), DBUS_SESSION_BUS_ADDRESS: bus, ELECTRON_RUN_AS_NODE: '1' };
  const outcome = await new Promise<KeychainAnswer>((resolve) => {
    const options = { env, signal, cwd: homedir(), timeout: TIMEOUT_MS, windowsHide: true };
    const child = execFile(program, args, options, (_, printed) => resolve({ status: child.exitCode, printed }));
    child.stdin?.on('error', () => {}).end(input);
  });
  if (signal?.aborted) throw cancelled();
  return outcome;
}

async function runAddon(action: 'read' | 'write', item: KeychainItem, input = '', signal?: AbortSignal) {
  try {
    createRequire(import.meta.url).resolve(KEYCHAIN_ADDON);
  } catch {
    throw unavailable(`needs the optional package ${KEYCHAIN_ADDON}. Reinstall with optional packages`);
  }
  const worker = fileURLToPath(new URL('keychain-worker.cjs', import.meta.url));
  let outcome: KeychainAnswer = { status: null, printed: '' };
  for (const bus of usesBus() ? busAddresses(item.home) : [undefined]) {
    outcome = await runProgram([process.execPath, worker, action, item.account], input, bus, signal);
    if (outcome.status === 0) break;
  }
  return outcome;
}

/** The account goes into a command for `security`, and may be a passphrase that was set under the wrong name. */
function checkAccount({ account }: KeychainItem): void {
  if (/^\w[\w.-]{0,79}$/.test(account)) return;
  throw new TechnocoreError(
    'INVALID_SETTING',
    `TECHNOCORE_PASSPHRASE_KEYCHAIN must name an item in the keychain, as "${program()} setup --keychain" sets it. Correct it.`,
  );
}

/** Undefined if the keychain answered, and has no such item. */
export async function readFromKeychain(item: KeychainItem, signal?: AbortSignal): Promise<string | undefined> {
  checkAccount(item);
  const { status, printed } = await (onMac()
    ? runProgram([SECURITY, 'find-generic-password', '-s', NAME, '-a', item.account, '-w'], '', undefined, signal)
    : runAddon('read', item, '', signal));
  if (status === NO_SUCH_ITEM) return undefined;
  if (status !== 0) throw noAnswer();
  if (!onMac()) return printed;
  const stored = printed.trim();
  return stored.startsWith(ENCODED) ? Buffer.from(stored.slice(ENCODED.length), 'base64').toString() : stored;
}

/** Throws unless the keychain answers. Stores nothing. */
export async function checkKeychain(home: string): Promise<void> {
  await readFromKeychain(newKeychainItem(home));
}

/** Returns only once another process has read the same passphrase back. */
export async function storeInKeychain(item: KeychainItem, passphrase: string): Promise<void> {
  checkAccount(item);
  if (onMac()) {
    const stored = /^[\w-]+$/.test(passphrase) ? passphrase : ENCODED + Buffer.from(passphrase).toString('base64');
    await runProgram([SECURITY, '-i'], `add-generic-password -s ${NAME} -a ${item.account} -w "${stored}"\n`);
  } else if ((await runAddon('write', item, passphrase)).status !== 0) throw noAnswer();
  if ((await readFromKeychain(item)) !== passphrase) throw unavailable('did not give back what was stored. Try again');
}
