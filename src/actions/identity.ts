import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { passphraseSetting, readPassphrase } from '../home/passphrase.js';
import { hasCode, TechnocoreError } from '../protocol/errors.js';
import { decryptKey, isEncryptedKey, parsePlainKey } from '../protocol/key-file.js';
import { Identity } from '../protocol/keys.js';
import { createProof, type Proof } from '../protocol/proof.js';
import type { Call } from './call.js';

/** Needs the passphrase only the first time that this key file is used here. */
export async function getDid(call: Call): Promise<string> {
  return call.session.keyring.knownDid() ?? (await call.unlock()).identity.did;
}

async function newPassphrase(call: Call, ask?: () => Promise<string>): Promise<string> {
  const { settings } = call.session;
  const setting = passphraseSetting(settings);
  // A .env cuts an unquoted value at "#", and the key would be locked with a passphrase that nobody knows.
  const fromEnvFile = setting?.name === 'TECHNOCORE_PASSPHRASE' && setting.file;
  const passphrase = (fromEnvFile ? undefined : await readPassphrase(settings)) ?? (await ask?.());
  if (passphrase !== undefined) return passphrase;
  throw new TechnocoreError(
    'NO_PASSPHRASE',
    `${fromEnvFile ? 'A new passphrase is never taken from .env' : 'There is no passphrase for the new key'}. Run this at a terminal, or set TECHNOCORE_PASSPHRASE_FILE or TECHNOCORE_PASSPHRASE_COMMAND.`,
  );
}

/** Stores a new random key, or the one in `keyText`, and returns its DID. An encrypted key keeps its passphrase. */
export async function createIdentity(call: Call, askNew?: () => Promise<string>, keyText?: string): Promise<string> {
  const { keyring, settings } = call.session;
  keyring.refuseIfPresent();
  const encrypted = keyText !== undefined && isEncryptedKey(keyText);
  const plain =
    keyText === undefined ? Identity.fromSeed(randomBytes(32)) : encrypted ? undefined : parsePlainKey(keyText);
  const passphrase = await newPassphrase(call, encrypted ? call.caller.askPassphrase : askNew);
  const identity = plain ?? decryptKey(keyText ?? '', passphrase);
  if (!identity) {
    const source = passphraseSetting(settings)?.name ?? 'what you typed';
    throw new TechnocoreError(
      'WRONG_PASSPHRASE',
      `That key is encrypted, and ${source} does not open it. Give its own passphrase; "passphrase" can change it afterwards.`,
    );
  }
  await keyring.create(identity, passphrase);
  return identity.did;
}

export async function changePassphrase(call: Call, getNew: () => Promise<string>): Promise<string> {
  const { identity, passphrase } = await call.unlock();
  await call.session.keyring.changePassphrase(passphrase, await getNew());
  return identity.did;
}

export async function signProof(call: Call, url: string, commit: string): Promise<Proof> {
  return createProof((await call.unlock()).identity, url, commit);
}

/** Byte for byte as the DID starter writes it, and never over an existing file. */
export function saveProof(path: string, proof: Proof): void {
  try {
    writeFileSync(path, `${JSON.stringify(proof, null, 2)}\n`, { flag: 'wx', flush: true });
  } catch (error) {
    throw hasCode(error, 'EEXIST')
      ? new TechnocoreError('FILE_ERROR', `${path} already exists. Choose another --output.`)
      : error;
  }
}
