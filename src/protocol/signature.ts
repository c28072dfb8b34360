import { createPublicKey, verify } from 'node:crypto';
import { publicKeyOf } from './did.js';

export type Ed25519Verify = (signature: Buffer, message: Buffer, publicKey: Buffer) => boolean;

export function isSignature(value: string): boolean {
  return /^[A-Za-z0-9_-]{85}[AQgw]$/.test(value);
}

/** Enough of a verified signature to tell it from every other. From the second half, which a signer cannot choose. */
export function shortSignature(signature = ''): string {
  return signature.slice(48, 60);
}

// The y coordinates of the eight points of small order, little-endian, without the sign bit.
const SMALL_ORDER = new Set([
  '00'.repeat(32),
  `01${'00'.repeat(31)}`,
  `ec${'ff'.repeat(30)}7f`,
  '26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05',
  'c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a',
]);
const NOT_REDUCED = /^(?:e[d-f]|f.)(?:ff){30}7f$/;

function isWeakPoint(encoded: Buffer): boolean {
  const y = Buffer.from(encoded);
  y.writeUInt8(y.readUInt8(31) & 0x7f, 31);
  const hex = y.toString('hex');
  return SMALL_ORDER.has(hex) || NOT_REDUCED.test(hex);
}

/** Node's verifier accepts weak points, whose signatures fit any message. The service's libsodium does not. */
export const verifyWithNode: Ed25519Verify = (signature, message, publicKey) => {
  if (isWeakPoint(publicKey) || isWeakPoint(signature.subarray(0, 32))) return false;
  const key = createPublicKey({
    format: 'jwk',
    key: { kty: 'OKP', crv: 'Ed25519', x: publicKey.toString('base64url') },
  });
  return verify(null, message, key, signature);
};

export function verifySignature(did: string, payload: string, signature: string, check = verifyWithNode): boolean {
  const publicKey = publicKeyOf(did);
  if (!publicKey || !isSignature(signature)) return false;
  return check(Buffer.from(signature, 'base64url'), Buffer.from(payload), publicKey);
}

export function messagePayload(room: string, nonce: string, text: string): string {
  return `${room}|${nonce}|${text}`;
}

export function notePayload(namespace: string, key: string, nonce: string, value: string): string {
  return `${namespace}|${key}|${nonce}|${value}`;
}

/** Something to sign that cannot pass for a post or a note, since no room's or namespace's name has a "/". */
export type Statement = `technocore-mcp/${string}`;
