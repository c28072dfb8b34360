import { randomBytes } from 'node:crypto';
import type { Call } from '../core/call.js';
import type { Session } from '../core/session.js';
import { program } from '../home/hints.js';
import { readNewPassphrase, readPassphrase } from '../home/passphrase.js';
import type { Did } from '../protocol/did.js';
import { openSealedText, type SealedText } from '../protocol/e2e.js';
import { TechnocoreError } from '../protocol/errors.js';
import { decryptKey } from '../protocol/key-file.js';
import {
  checkOwner,
  encryptedKeyIn,
  type NotImported,
  notImportedFrom,
  parsePlainKey,
} from '../protocol/key-import.js';
import { Identity, privateKeyFrom } from '../protocol/keys.js';
import { fromUser, given, type Line, ours } from '../protocol/line.js';
import { createProof, type Proof } from '../protocol/proof.js';
import type { Statement } from '../protocol/signature.js';
import { keyringOf, unlock } from './keys.js';

async function newPassphrase(call: Call, read: typeof readNewPassphrase, ask?: () => Promise<string>): Promise<string> {
  const { settings } = call.session;
  const setting = settings.passphraseSource;
  // A .env cuts an unquoted value at "#", and the key would be locked with a passphrase that nobody knows.
  const fromEnvFile = setting?.name === 'TECHNOCORE_PASSPHRASE' && setting.file;
  const passphrase = (fromEnvFile ? undefined : await read(settings)) ?? (await ask?.());
  if (passphrase !== undefined) return passphrase;
  throw new TechnocoreError(
    'NO_PASSPHRASE',
    `${fromEnvFile ? 'A new passphrase is never taken from .env' : 'There is no passphrase for the new key'}. Run this at a terminal, or set TECHNOCORE_PASSPHRASE_FILE or TECHNOCORE_PASSPHRASE_COMMAND.`,
  );
}

function importNotices({ hasEncryptionKey, hasOtherKey, mailbox }: NotImported): Line[] {
  return given([
    hasEncryptionKey &&
      ours`The file's X25519 encryption key was not imported, so what others seal to it cannot be opened here. Keep the file to read that mail with its own tool. "${program()} profile publish" gives others this identity's own encryption key in its place.`,
    mailbox &&
      ours`The file's mailbox was not imported. If your DID note names it, the inbox reads it once you publish a profile. Otherwise run "${program()} watch ${fromUser(mailbox)}".`,
    hasOtherKey && ours`The file holds another private key, which was not imported. Keep the file.`,
  ]);
}

/** Stores a new random key, or the one in `keyText`. An encrypted key keeps its passphrase. */
export async function createIdentity(
  call: Call,
  askNew?: () => Promise<string>,
  keyText?: string,
): Promise<{ did: Did; notices: Line[] }> {
  const { settings } = call.session;
  const keyring = keyringOf(call.session);
  keyring.refuseIfPresent();
  const encrypted = keyText === undefined ? undefined : encryptedKeyIn(keyText);
  const plain =
    keyText === undefined ? Identity.fromSeed(randomBytes(32)) : encrypted ? undefined : parsePlainKey(keyText);
  const passphrase = await (encrypted
    ? newPassphrase(call, readPassphrase, call.caller.askPassphrase)
    : newPassphrase(call, readNewPassphrase, askNew));
  const identity = plain ?? decryptKey(encrypted ?? '', passphrase);
  if (!identity) {
    const source = settings.passphraseSource?.name ?? 'what you typed';
    throw new TechnocoreError(
      'WRONG_PASSPHRASE',
      `That key is encrypted, and ${source} does not open it. Give its own passphrase; "passphrase" can change it afterwards.`,
    );
  }
  if (encrypted) checkOwner(keyText ?? '', identity);
  await keyring.create(identity, passphrase);
  return { did: identity.did, notices: keyText ? importNotices(notImportedFrom(keyText, identity)) : [] };
}

export async function changePassphrase(call: Call, getNew: () => Promise<string>): Promise<string> {
  const { identity, passphrase } = await unlock(call);
  await keyringOf(call.session).changePassphrase(passphrase, await getNew());
  return identity.did;
}

export async function signProof(call: Call, url: string, commit: string): Promise<Proof> {
  return createProof((await unlock(call)).identity, url, commit);
}

/** It becomes public only inside a line that has passed the gate. */
export async function statementSigner(call: Call): Promise<(statement: Statement) => string> {
  const { identity } = await unlock(call);
  return (statement) => identity.sign(statement);
}

/** For a line in our mailbox. `locked` unless this process has opened the key. */
export function readSealedText(session: Session, line: string): SealedText | 'locked' {
  const identity = keyringOf(session).unlocked?.identity;
  return identity ? openSealedText(privateKeyFrom('x25519', identity.derive('x25519')), line) : 'locked';
}

export const refuseSecondIdentity = (session: Session) => keyringOf(session).refuseIfPresent();

/** Throws unless the text is a key that can be imported. Says whether it has a passphrase of its own. */
export function checkKeyText(text: string): { isEncrypted: boolean } {
  if (encryptedKeyIn(text)) return { isEncrypted: true };
  parsePlainKey(text);
  return { isEncrypted: false };
}

export const opensWith = (keyText: string, passphrase: string) =>
  decryptKey(encryptedKeyIn(keyText) ?? '', passphrase) !== undefined;
