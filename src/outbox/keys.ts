// The only way to the identity's key. What leaves this folder is a `Vault`, which cannot sign.

import { createHmac } from 'node:crypto';
import { existsSync } from 'node:fs';
import type { Call } from '../core/call.js';
import type { Session } from '../core/session.js';
import { Keyring, type Unlocked } from '../home/keyring.js';
import type { Did } from '../protocol/did.js';
import { openInvitation, type RoomKey, seal, unseal, x25519PublicKey } from '../protocol/e2e.js';
import { tryTo } from '../protocol/errors.js';
import { type Identity, privateKeyFrom } from '../protocol/keys.js';
import type { Line } from '../protocol/line.js';
import { hexOf } from '../protocol/line.js';
import { squeeze } from '../protocol/own-secrets.js';
import type { Account } from '../store/account.js';
import { saveKnownKey } from '../store/known-keys.js';
import { finishUpgrade, upgradeNeedsKey } from '../store/migrations/v1/leftovers.js';

const keyrings = new WeakMap<Session, Keyring>();
/** The calls in which the person has typed the passphrase. */
export const typedPassphrase = new WeakSet<Call>();

export function keyringOf(session: Session): Keyring {
  const keyring =
    keyrings.get(session) ??
    new Keyring(session.settings, ({ pem, identity, passphrase }) => {
      const squeezed = squeeze(passphrase);
      const key = { did: identity.did, passphraseLength: /^[a-z0-9_-]{1,48}$/.test(squeezed) ? squeezed.length : 99 };
      session.openedKey = { ...key, pem };
      // Only a shortcut: a read-only home must not stop the key from being used.
      tryTo(() => saveKnownKey(session.database, pem, key));
    });
  keyrings.set(session, keyring);
  return keyring;
}

export async function unlock(call: Call): Promise<Unlocked> {
  const { signal, askPassphrase } = call.caller;
  let wasAsked = false;
  const ask = (question: () => Promise<string>) => () => {
    wasAsked = true;
    return call.ask(question());
  };
  const unlocked = await keyringOf(call.session).unlock({ signal, askPassphrase: askPassphrase && ask(askPassphrase) });
  if (wasAsked) typedPassphrase.add(call);
  return unlocked;
}

export const hasIdentity = (session: Session) => existsSync(session.settings.identityPath);

export const isKeyOpen = (session: Session) => keyringOf(session).unlocked !== undefined;

/** Needs the passphrase only the first time that this key file is used here. */
export async function getDid(call: Call): Promise<Did> {
  return call.session.didIfKnown() ?? (await unlock(call)).identity.did;
}

/** A digest that only this identity can compute, so that it cannot confirm a guess at a private text. */
export function privateDigest(identity: Identity, text: string): Line {
  return hexOf(createHmac('sha256', identity.derive('storage')).update(text).digest().subarray(0, 16));
}

/** What features may do with the key: read what was encrypted for us, and keep secrets in the store. */
export interface Vault {
  did: Did;
  account: Account;
  /** Our public encryption key. */
  x25519(): string;
  seal(secret: Buffer): string;
  unseal(sealed: string): Buffer | undefined;
  openInvitation(line: string): RoomKey | undefined;
  openAge(text: string): Promise<Buffer | undefined>;
  digest(text: string): Line;
}

export function vaultOf(session: Session, identity: Identity): Vault {
  const storageKey = identity.derive('storage');
  let publicKey: string | undefined;
  let decrypter: Promise<Vault['openAge']> | undefined;
  let encryptionKey: ReturnType<typeof privateKeyFrom> | undefined;
  return {
    did: identity.did,
    account: session.store.account(identity.did),
    x25519() {
      publicKey ??= x25519PublicKey(identity.derive('x25519'));
      return publicKey;
    },
    seal: (secret) => seal(storageKey, secret),
    unseal: (sealed) => unseal(storageKey, sealed),
    openInvitation(line) {
      encryptionKey ??= privateKeyFrom('x25519', identity.derive('x25519'));
      return openInvitation(encryptionKey, line);
    },
    async openAge(text) {
      const pkcs8 = () => privateKeyFrom('x25519', identity.derive('x25519')).export({ format: 'der', type: 'pkcs8' });
      decrypter ??= import('../protocol/age.js').then(({ decrypterOf }) => decrypterOf(pkcs8()));
      return (await decrypter)(text);
    },
    digest: (text) => privateDigest(identity, text),
  };
}

export async function openVault(call: Call): Promise<Vault> {
  const vault = vaultOf(call.session, (await unlock(call)).identity);
  finishUpgrade(vault.account, call.session.store.people, vault);
  return vault;
}

/** The identity's account or, without a key file, the anonymous one. It opens the key only if the store cannot do without it. */
export async function openAccount(call: Call): Promise<Account> {
  const account = call.session.store.account(hasIdentity(call.session) ? await getDid(call) : undefined);
  return upgradeNeedsKey(account) ? (await openVault(call)).account : account;
}
