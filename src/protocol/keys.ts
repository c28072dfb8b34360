import { createPrivateKey, createPublicKey, hkdfSync, type KeyObject, sign } from 'node:crypto';
import { type Did, didFromPublicKey } from './did.js';

const PKCS8_PREFIX = { ed25519: '302e020100300506032b657004220420', x25519: '302e020100300506032b656e04220420' };

export function privateKeyFrom(curve: 'ed25519' | 'x25519', secret: Uint8Array): KeyObject {
  const der = Buffer.concat([Buffer.from(PKCS8_PREFIX[curve], 'hex'), secret]);
  return createPrivateKey({ key: der, format: 'der', type: 'pkcs8' });
}

export function rawPublicKey(privateKey: KeyObject): Buffer {
  return createPublicKey(privateKey).export({ format: 'der', type: 'spki' }).subarray(-32);
}

/** An unlocked Ed25519 key. Its fields are private, so logging or serialising one shows only the DID. */
export class Identity {
  readonly did: Did;
  readonly #key: KeyObject;

  constructor(key: KeyObject) {
    this.#key = key;
    this.did = didFromPublicKey(rawPublicKey(key));
  }

  static fromSeed(seed: Uint8Array): Identity {
    return new Identity(privateKeyFrom('ed25519', seed));
  }

  sign(payload: string): string {
    return sign(null, Buffer.from(payload), this.#key).toString('base64url');
  }

  pkcs8(): Buffer {
    return this.#key.export({ format: 'der', type: 'pkcs8' });
  }

  seed(): Buffer {
    return this.pkcs8().subarray(-32);
  }

  /** Every other secret comes from the seed, so the key file is the whole backup. The labels can never change. */
  derive(purpose: 'x25519' | 'storage'): Buffer {
    return Buffer.from(hkdfSync('sha256', this.seed(), '', `technocore-mcp/${purpose}/v1`, 32));
  }
}
