import { createPrivateKey, type JsonWebKey, type KeyObject } from 'node:crypto';
import { base58 } from '@scure/base';
import { TechnocoreError } from './errors.js';
import { isObject } from './json.js';
import { Identity, privateKeyFrom, rawPublicKey } from './keys.js';

/** What multibase puts before an Ed25519 private key. */
const PRIVATE_CODEC = Buffer.of(0x80, 0x26);

// OpenSSL takes a blank line inside a PEM block for the end of its headers.
export function tidyPem(text: string): string {
  return text.trim().replace(/\s*[\r\n]\s*/g, '\n');
}

export function requireEd25519(key: KeyObject): Identity {
  if (key.asymmetricKeyType === 'ed25519') return new Identity(key);
  throw new TechnocoreError('INVALID_FILE', `The key is of type ${key.asymmetricKeyType}. Use an Ed25519 key.`);
}

function tryOpen(input: Parameters<typeof createPrivateKey>[0]): KeyObject | undefined {
  try {
    return createPrivateKey(input);
  } catch {
    return undefined;
  }
}

const isByte = (value: unknown) => Number.isInteger(value) && Number(value) >= 0 && Number(value) < 256;

/** Each way to read a value as bytes, the likeliest first. Some strings are both base64 and base58. */
export function readingsOf(value: unknown, label = ''): Buffer[] {
  if (Array.isArray(value)) return value.every(isByte) ? [Buffer.from(value)] : [];
  if (typeof value !== 'string' || value.length > 256) return [];
  if (/^(?:0x)?(?:[0-9a-f]{2})+$/i.test(value)) return [Buffer.from(value.replace(/^0x/i, ''), 'hex')];
  const as64 = /^[\w+/-]+={0,2}$/.test(value) ? [Buffer.from(value, 'base64')] : [];
  if (!/^[1-9A-HJ-NP-Za-km-z]+$/.test(value)) return as64;
  const multibase = Buffer.from(value.startsWith('z') ? base58.decode(value.slice(1)) : []);
  if (multibase.length >= 34 && PRIVATE_CODEC.equals(multibase.subarray(0, 2))) return [multibase.subarray(2)];
  const as58 = Buffer.from(base58.decode(value));
  if (/b(?:ase)?.?58/i.test(label)) return [as58];
  // Without a label, 32 bytes of base58 are far more often a public address than a seed.
  return as58.length === 64 ? [...as64, as58] : as64;
}

/** A seed, a seed followed by its public key as NaCl keeps it, or PKCS#8. */
function keyFromBytes(bytes: Buffer): KeyObject | undefined {
  if (bytes.length < 32) return undefined;
  if (bytes.length === 32) return privateKeyFrom('ed25519', bytes);
  if (bytes.length !== 64) return tryOpen({ key: bytes, format: 'der', type: 'pkcs8' });
  const key = privateKeyFrom('ed25519', bytes.subarray(0, 32));
  return rawPublicKey(key).equals(bytes.subarray(32)) ? key : undefined;
}

function keyFromJwk(jwk: JsonWebKey): KeyObject | undefined {
  const key = tryOpen({ key: { x: '', ...jwk }, format: 'jwk' });
  if (key?.asymmetricKeyType !== 'ed25519' || jwk.x === undefined) return key;
  if (rawPublicKey(key).equals(Buffer.from(jwk.x, 'base64'))) return key;
  throw new TechnocoreError(
    'INVALID_FILE',
    'The public half of this JWK does not belong to its private half. Export the key again from the tool that made it.',
  );
}

export const isPem = (value: unknown): value is string => typeof value === 'string' && value.startsWith('-----BEGIN ');

/** The private key, of any type, that one value spells. */
export function decodeKey(value: unknown, label?: string): KeyObject | undefined {
  if (isObject(value)) return keyFromJwk(value);
  if (isPem(value)) return value.includes('ENCRYPTED') ? undefined : tryOpen(value);
  return readingsOf(value, label).map(keyFromBytes).find(Boolean);
}
