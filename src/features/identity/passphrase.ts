import { existsSync } from 'node:fs';
import * as arg from '../../core/arguments.js';
import { defineCapability } from '../../core/capability.js';
import { askNewPassphrase, atTerminal, newPassphraseFrom, tell } from '../../core/terminal.js';
import { settingsOfAllAgents } from '../../home/agents.js';
import { updateEnvFile } from '../../home/env-file.js';
import { readText, replaceFile } from '../../home/files.js';
import { newKeychainItem, storeInKeychain } from '../../home/keychain.js';
import { checkNewPassphrase } from '../../home/passphrase.js';
import type { Settings } from '../../home/settings.js';
import { changePassphrase } from '../../outbox/index.js';
import { explain, failure, invalidArgument, tryTo } from '../../protocol/errors.js';
import { type Line, ours } from '../../protocol/line.js';

/** Where the server gets the passphrase. The old one is never destroyed: it may be all that opens a backup or another key. */
interface Place {
  /** Runs first, so that a failure leaves the key as it was. */
  prepare?(next: string): Promise<void>;
  /** Runs once the key has changed, and returns what to tell the user. */
  update(next: string): Promise<string>;
}

function keychainPlace(home: string, envFile: string): Place {
  const item = newKeychainItem(home);
  return {
    prepare: (next) => storeInKeychain(item, next),
    async update() {
      await updateEnvFile(envFile, { TECHNOCORE_PASSPHRASE_KEYCHAIN: item.account });
      return 'Changed, in the keychain too. Restart the server. Backups keep the old one.';
    },
  };
}

function filePlace(path: string): Place {
  return {
    async update(next) {
      let old = `${path}.old`;
      for (let count = 2; existsSync(old); count++) old = `${path}.old-${count}`;
      await replaceFile(old, readText(path));
      await replaceFile(path, `${next}\n`);
      return `Changed, in ${path} too. Backups keep the old one, which is now in ${old}. Back up the key again, then delete that file.`;
    },
  };
}

const byHand = (settings: Settings): Line =>
  ours`Now store the new passphrase where ${settings.passphraseSource?.name ?? 'the server'} finds it.`;

const isSharedFile = ({ home, identityPath, passphraseFile }: Settings) =>
  settingsOfAllAgents(home).some((other) =>
    tryTo(() => other.passphraseFile === passphraseFile && other.identityPath !== identityPath),
  );

function placeOf(settings: Settings): Place {
  const { passphraseSource: source, home } = settings;
  const key = settings.find('TECHNOCORE_IDENTITY');
  // A key that a flag or the shell names may not be the one that the stored passphrase is for.
  if (!key || key.file) {
    if (source?.name === 'TECHNOCORE_PASSPHRASE_KEYCHAIN' && source.file) return keychainPlace(home, source.file);
    const file = source?.name === 'TECHNOCORE_PASSPHRASE_FILE' && settings.passphraseFile;
    if (file && !isSharedFile(settings)) return filePlace(file);
  }
  return { update: async () => `Changed.${source ? ` ${byHand(settings)}` : ''} Backups keep the old one.` };
}

export const passphrase = defineCapability({
  arguments: {
    newPassphraseFile: arg.optional(arg.file({ help: 'read the new one from a file, or from stdin with "-"' })),
  },
  command: {
    forms: ['passphrase'],
    summary: "Change the identity's passphrase",
    example: 'passphrase',
    settings: 'key',
    json: false,
  },
  async run(call, { newPassphraseFile: file }) {
    if (file === undefined && !atTerminal())
      throw invalidArgument(ours`Run this at a terminal, or give --new-passphrase-file.`);
    const { settings } = call.session;
    const place = placeOf(settings);
    let next = '';
    await changePassphrase(call, async () => {
      next = await (file === undefined ? askNewPassphrase() : newPassphraseFrom(file));
      checkNewPassphrase(next);
      await place.prepare?.(next);
      return next;
    });
    const outcome = await place.update(next).catch((error: unknown) => {
      throw failure(
        'FILE_ERROR',
        ours`The key has the new passphrase, but storing that failed. ${byHand(settings)} The cause: ${explain(error)}`,
      );
    });
    tell(outcome);
  },
  render: () => [],
});
