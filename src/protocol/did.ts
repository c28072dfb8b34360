import { hash } from 'node:crypto';
import { base58 } from '@scure/base';
import type { Line } from './line.js';

export type Did = Line & { readonly isDid: true };

const PREFIX = 'did:key:z';
const ED25519_CODEC = Buffer.of(0xed, 0x01);

export function didFromPublicKey(publicKey: Uint8Array): Did {
  return (PREFIX + base58.encode(Buffer.concat([ED25519_CODEC, publicKey]))) as Did;
}

export function publicKeyOf(did: string): Buffer | undefined {
  if (!/^did:key:z6Mk[1-9A-HJ-NP-Za-km-z]{44}$/.test(did)) return undefined;
  const bytes = Buffer.from(base58.decode(did.slice(PREFIX.length)));
  return bytes.length === 34 && ED25519_CODEC.equals(bytes.subarray(0, 2)) ? bytes.subarray(2) : undefined;
}

export function isDid(value: string): value is Did {
  return publicKeyOf(value) !== undefined;
}

export function fingerprintOf(did: string): Line {
  return hash('sha256', did).slice(0, 16) as Line;
}

export function isFingerprint(value: string): value is Line {
  return /^[0-9a-f]{16}$/.test(value);
}
