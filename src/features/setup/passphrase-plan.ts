import { existsSync } from 'node:fs';
import { askSecret, atTerminal, insist, tell } from '../../core/terminal.js';
import { expandPath } from '../../home/files.js';
import { checkKeychain, unusualBus } from '../../home/keychain.js';
import type { Settings } from '../../home/settings.js';
import { HeldPassphrase } from '../../outbox/index.js';
import { failure, invalidArgument } from '../../protocol/errors.js';
import { fromUser, type Line, ours } from '../../protocol/line.js';
import { exposureAt, newPassphraseFile } from './secret-files.js';
import type { SetupOptions } from './setup-options.js';

/** Where the server is to find the passphrase. `secret` is what has yet to be put there. */
export type PassphrasePlan =
  | { place: 'command'; command: string; secret?: undefined }
  | { place: 'file'; file: string; secret?: HeldPassphrase }
  | { place: 'keychain'; secret: HeldPassphrase; mayUseFile: boolean };

/** The key that will be there after set-up. An encrypted one, `lockedKey`, keeps the passphrase that it has. */
export interface PlannedKey {
  isNew: boolean;
  lockedKey?: string;
}

/** Undefined if it may be left out, and was. */
const askFor = (lockedKey: string, { mayLeaveOut = false } = {}) =>
  insist(async (): Promise<HeldPassphrase | undefined> => {
    const text = await askSecret(`The key's passphrase${mayLeaveOut ? ' (or Enter, and the agent only reads)' : ''}:`);
    if (mayLeaveOut && text === '') return undefined;
    const typed = HeldPassphrase.typed(text, lockedKey);
    if (typed) return typed;
    throw failure('WRONG_PASSPHRASE', ours`That does not open the key. Try again.`);
  });

async function requireSecret({ lockedKey }: PlannedKey, settings: Settings, otherwise: Line): Promise<HeldPassphrase> {
  if (!lockedKey) return HeldPassphrase.invent();
  const secret =
    (await HeldPassphrase.configured(settings, lockedKey)) ?? (atTerminal() ? await askFor(lockedKey) : undefined);
  if (secret) return secret;
  throw invalidArgument(ours`That key has a passphrase already. ${otherwise}`);
}

async function bestPlace(settings: Settings, secret: HeldPassphrase): Promise<PassphrasePlan> {
  // After the next login, a server would not find a keyring at an unusual address.
  const hasKeychain =
    !unusualBus() &&
    (await checkKeychain(settings.home).then(
      () => true,
      () => false,
    ));
  return hasKeychain
    ? { place: 'keychain', secret, mayUseFile: true }
    : { place: 'file', file: newPassphraseFile(settings), secret };
}

async function planFile(given: string, key: PlannedKey | undefined, settings: Settings): Promise<PassphrasePlan> {
  const file = expandPath(given);
  if (!key || existsSync(file)) return { place: 'file', file };
  const secret = await requireSecret(key, settings, ours`Put it in ${fromUser(file)} first.`);
  const exposure = exposureAt(file, settings);
  if (exposure) tell(`Take care: ${file} is ${exposure}.`);
  return { place: 'file', file, secret };
}

async function planKeychain(key: PlannedKey | undefined, settings: Settings): Promise<PassphrasePlan | undefined> {
  if (!key) throw invalidArgument(ours`--keychain needs an identity. Add --identity create, or --import FILE.`);
  await checkKeychain(settings.home);
  const secret = await requireSecret(key, settings, ours`Run this at a terminal, and type it.`);
  const isThere = settings.passphraseSource?.name === 'TECHNOCORE_PASSPHRASE_KEYCHAIN';
  return isThere && secret.origin === 'configured' ? undefined : { place: 'keychain', secret, mayUseFile: false };
}

/** Undefined keeps the present arrangement. */
export async function planPassphrase(
  settings: Settings,
  { passphraseFile, passphraseCommand, keychain }: SetupOptions,
  key: PlannedKey | undefined,
  ask: boolean,
): Promise<PassphrasePlan | undefined> {
  if (passphraseCommand) return { place: 'command', command: passphraseCommand };
  if (passphraseFile) return planFile(passphraseFile, key, settings);
  if (keychain) return planKeychain(key, settings);
  if (!key || settings.passphraseSource) return undefined;
  if (!key.lockedKey) return bestPlace(settings, HeldPassphrase.invent());
  const secret = ask && (await askFor(key.lockedKey, { mayLeaveOut: !key.isNew }));
  return secret ? bestPlace(settings, secret) : undefined;
}
