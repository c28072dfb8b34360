import { randomBytes } from 'node:crypto';
import { replaceFile } from '../home/files.js';
import { type KeychainItem, storeInKeychain } from '../home/keychain.js';
import { readPassphrase } from '../home/passphrase.js';
import type { Settings } from '../home/settings.js';
import { opensWith } from './identity.js';

/** A passphrase that set-up can store but not read, so that it cannot end up in a message. */
export class HeldPassphrase {
  readonly #text: string;

  private constructor(
    text: string,
    readonly origin: 'invented' | 'typed' | 'configured',
  ) {
    this.#text = text;
  }

  static invent(): HeldPassphrase {
    return new HeldPassphrase(randomBytes(24).toString('base64url'), 'invented');
  }

  /** Undefined unless it opens the key. */
  static typed(text: string, lockedKey: string): HeldPassphrase | undefined {
    return opensWith(lockedKey, text) ? new HeldPassphrase(text, 'typed') : undefined;
  }

  /** Undefined unless the settings yield one that opens the key. */
  static async configured(settings: Settings, lockedKey: string): Promise<HeldPassphrase | undefined> {
    const text = await readPassphrase(settings).catch(() => undefined);
    return text !== undefined && opensWith(lockedKey, text) ? new HeldPassphrase(text, 'configured') : undefined;
  }

  saveInFile(path: string): Promise<void> {
    return replaceFile(path, `${this.#text}\n`);
  }

  saveInKeychain(item: KeychainItem): Promise<void> {
    return storeInKeychain(item, this.#text);
  }
}
