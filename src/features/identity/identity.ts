import * as arg from '../../core/arguments.js';
import type { Call } from '../../core/call.js';
import { defineCapability } from '../../core/capability.js';
import type { Output } from '../../core/printer.js';
import { askNewPassphrase, atTerminal, newPassphraseFrom, secretFrom, tell } from '../../core/terminal.js';
import { updateEnvFile } from '../../home/env-file.js';
import { newKeychainItem, storeInKeychain } from '../../home/keychain.js';
import { checkNewPassphrase } from '../../home/passphrase.js';
import { changePassphrase, createIdentity, getDid, refuseSecondIdentity } from '../../outbox/index.js';
import { type Did, fingerprintOf } from '../../protocol/did.js';
import { invalidArgument } from '../../protocol/errors.js';
import { ours } from '../../protocol/line.js';

const withFingerprint = (did: Did) => ({ did, fingerprint: fingerprintOf(did) });
const render = ({ did }: { did: Did }): Output => [did];

export const did = defineCapability({
  arguments: {},
  tool: { name: 'did', description: 'Your public DID.', effect: 'local' },
  command: { forms: ['did'], summary: 'Print the public DID', example: 'did', settings: 'key' },
  run: async (call) => withFingerprint(await getDid(call)),
  render,
});

async function create(call: Call, keyText?: string) {
  const did = await createIdentity(call, atTerminal() ? askNewPassphrase : undefined, keyText);
  tell(
    `Saved in ${call.session.settings.identityPath}. Back up that file and its passphrase: neither can be recovered.`,
  );
  return withFingerprint(did);
}

export const init = defineCapability({
  arguments: {},
  command: { forms: ['init'], summary: 'Create an encrypted identity', example: 'init', settings: 'key' },
  run: (call) => create(call),
  render,
});

export const importKey = defineCapability({
  arguments: { file: arg.optional(arg.file()) },
  command: {
    forms: ['import [FILE]'],
    summary: "Encrypt a PEM, seed, JWK or other tool's key file (or stdin)",
    example: 'import old-key.pem',
    settings: 'key',
  },
  async run(call, { file = '-' }) {
    refuseSecondIdentity(call.session);
    return create(call, await secretFrom(file, 'Seed or JWK:'));
  },
  render,
});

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
    const source = settings.passphraseSource;
    const key = settings.find('TECHNOCORE_IDENTITY');
    // A key that a flag or the shell names is not the one that the .env's keychain item is for.
    const envFile = source?.name === 'TECHNOCORE_PASSPHRASE_KEYCHAIN' && (!key || key.file) && source.file;
    const item = newKeychainItem(settings.home);
    await changePassphrase(call, async () => {
      const next = await (file === undefined ? askNewPassphrase() : newPassphraseFrom(file));
      checkNewPassphrase(next);
      if (envFile) await storeInKeychain(item, next);
      return next;
    });
    if (envFile) {
      await updateEnvFile(envFile, { TECHNOCORE_PASSPHRASE_KEYCHAIN: item.account });
      return tell('Changed, in the keychain too. Restart the server. Backups keep the old one.');
    }
    tell(
      `Changed.${source ? ` Now store the new passphrase where ${source.name} finds it.` : ''} Backups keep the old one.`,
    );
  },
  render: () => [],
});
