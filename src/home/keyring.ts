import { closeSync, existsSync, fsyncSync, openSync, unlinkSync, writeFileSync } from 'node:fs';
import { hasCode, TechnocoreError } from '../protocol/errors.js';
import { decryptKey, encryptKey, isEncryptedKey } from '../protocol/key-file.js';
import type { Identity } from '../protocol/keys.js';
import { makeParentFolder, PRIVATE_FILE, readTextIfPresent, replaceFile, syncParentFolder } from './files.js';
import { program } from './hints.js';
import { withLock } from './lock.js';
import {
  type ConfiguredPassphrase,
  checkNewPassphrase,
  GARBLED_PASSPHRASE,
  readConfiguredPassphrase,
} from './passphrase.js';
import type { Settings } from './settings.js';

export interface Unlocked {
  identity: Identity;
  passphrase: string;
  /** The key file's text. */
  pem: string;
}

export interface UnlockOptions {
  signal?: AbortSignal;
  /** Asks a person, where no passphrase is configured. */
  askPassphrase?: () => Promise<string>;
}

/** The key file. Everything remembered about it is tied to its content, so a replaced file is noticed at once. */
export class Keyring {
  #unlocked?: Unlocked;
  #attempt?: Promise<Unlocked>;

  constructor(
    private readonly settings: Settings,
    /** Told each time that a key file has been opened. */
    private readonly onOpened: (unlocked: Unlocked) => void,
  ) {}

  /** The key, if this process has opened it. */
  get unlocked(): Unlocked | undefined {
    return this.#unlocked;
  }

  get path(): string {
    return this.settings.identityPath;
  }

  get exists(): boolean {
    return existsSync(this.path);
  }

  #read(): string {
    const pem = readTextIfPresent(this.path);
    if (pem === undefined) {
      throw new TechnocoreError(
        'NO_IDENTITY',
        `There is no identity at ${this.path}. The user creates one with "${program()} init".`,
      );
    }
    if (isEncryptedKey(pem)) return pem;
    throw new TechnocoreError(
      'INVALID_FILE',
      `${this.path} is not an encrypted PKCS#8 key. Restore it from a backup; if it is a plain key, move it and use "${program()} import".`,
    );
  }

  #remember(unlocked: Unlocked): Unlocked {
    this.#unlocked = unlocked;
    this.onOpened(unlocked);
    return unlocked;
  }

  /** Concurrent calls share one attempt, so a password manager prompts once. If its caller cancels, the rest try again. */
  async unlock(options: UnlockOptions): Promise<Unlocked> {
    if (!this.#attempt) {
      this.#attempt = this.#unlock(options).finally(() => (this.#attempt = undefined));
      return this.#attempt;
    }
    return this.#attempt.catch((error: unknown) => {
      if (hasCode(error, 'CANCELLED') && !options.signal?.aborted) return this.unlock(options);
      throw error;
    });
  }

  async #unlock({ signal, askPassphrase }: UnlockOptions): Promise<Unlocked> {
    const pem = this.#read();
    if (this.#unlocked?.pem === pem) return this.#unlocked;
    const configured = await readConfiguredPassphrase(this.settings, signal);
    if (configured) return this.#unlockWithSetting(configured);
    if (askPassphrase) return this.unlockWith(await askPassphrase());
    throw new TechnocoreError(
      'NO_PASSPHRASE',
      `The identity is locked. The user runs "${program()} setup", or sets TECHNOCORE_PASSPHRASE_COMMAND or TECHNOCORE_PASSPHRASE_FILE in ${this.settings.envFile}, then restarts the server.`,
    );
  }

  async #unlockWithSetting({ passphrase, asPrinted, mayBeGarbled }: ConfiguredPassphrase): Promise<Unlocked> {
    const advice = mayBeGarbled ? `${this.#adviceOnSetting()} ${GARBLED_PASSPHRASE}` : this.#adviceOnSetting();
    return this.unlockWith(passphrase, advice).catch((error: unknown) => {
      if (asPrinted && hasCode(error, 'WRONG_PASSPHRASE')) return this.unlockWith(asPrinted, advice);
      throw error;
    });
  }

  #adviceOnSetting(): string {
    const { name, file } = this.settings.passphraseSource ?? {};
    const cutAtHash = file && name === 'TECHNOCORE_PASSPHRASE';
    return `Check ${name} in ${file ?? 'the environment'}${cutAtHash ? ', and quote it: an unquoted value ends at "#"' : ''}.`;
  }

  async unlockWith(passphrase: string, advice = 'Try again.'): Promise<Unlocked> {
    const pem = this.#read();
    const identity = decryptKey(pem, passphrase);
    if (!identity)
      throw new TechnocoreError('WRONG_PASSPHRASE', `The passphrase does not open ${this.path}. ${advice}`);
    return this.#remember({ pem, identity, passphrase });
  }

  refuseIfPresent(): void {
    if (this.exists) throw this.#alreadyThere();
  }

  #alreadyThere(): TechnocoreError {
    return new TechnocoreError(
      'IDENTITY_EXISTS',
      `${this.path} already exists and is never overwritten. For a second identity, use --key with another path.`,
    );
  }

  /** Creates the file exclusively, so that of two concurrent runs one fails and neither overwrites. */
  async create(identity: Identity, passphrase: string): Promise<void> {
    checkNewPassphrase(passphrase);
    const { path } = this;
    const pem = encryptKey(identity, passphrase);
    makeParentFolder(path);
    let file: number;
    try {
      file = openSync(path, 'wx', PRIVATE_FILE);
    } catch (error) {
      throw hasCode(error, 'EEXIST') ? this.#alreadyThere() : error;
    }
    try {
      writeFileSync(file, pem);
      fsyncSync(file);
    } catch (error) {
      unlinkSync(path);
      throw error;
    } finally {
      closeSync(file);
    }
    syncParentFolder(path);
    await this.unlockWith(passphrase, 'The disk did not keep what was written. Delete the file and try again.');
  }

  /** The new file is proved to open before it replaces the old one, in a single step. */
  async changePassphrase(current: string, next: string): Promise<void> {
    checkNewPassphrase(next);
    await withLock(this.path, async (checkLock) => {
      const { identity } = await this.unlockWith(current);
      const pem = encryptKey(identity, next);
      if (decryptKey(pem, next)?.did !== identity.did) throw new Error('the re-encrypted key did not open');
      checkLock();
      await replaceFile(this.path, pem);
      this.#remember({ pem, identity, passphrase: next });
    });
  }
}
