import { createCipheriv, createPrivateKey, type KeyObject, pbkdf2Sync, randomBytes } from 'node:crypto';
import { requireEd25519, tidyPem } from './key-encodings.js';
import type { Identity } from './keys.js';

export { parsePlainKey } from './key-import.js';

const ROUNDS = 600_000;
const OID = {
  pbes2: '2a864886f70d01050d',
  pbkdf2: '2a864886f70d01050c',
  hmacSha256: '2a864886f70d0209',
  aes256Cbc: '60864801650304012a',
};

// Nothing in this file format is longer than 255 bytes.
function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  return Buffer.concat([body.length < 128 ? Buffer.of(tag, body.length) : Buffer.of(tag, 0x81, body.length), body]);
}
const sequence = (...parts: Buffer[]) => der(0x30, ...parts);
const octets = (bytes: Buffer) => der(0x04, bytes);
const algorithm = (oid: string, parameters: Buffer) => sequence(der(0x06, Buffer.from(oid, 'hex')), parameters);

/** Encrypted PKCS#8 (RFC 8018). Built here because Node's export is fixed at 2,048 rounds. */
export function encryptKey(identity: Identity, passphrase: string): string {
  const salt = randomBytes(16);
  const iv = randomBytes(16);
  const cipher = createCipheriv('aes-256-cbc', pbkdf2Sync(passphrase, salt, ROUNDS, 32, 'sha256'), iv);
  const rounds = der(0x02, Buffer.from(ROUNDS.toString(16).padStart(6, '0'), 'hex'));
  const derivation = algorithm(OID.pbkdf2, sequence(octets(salt), rounds, algorithm(OID.hmacSha256, der(0x05))));
  const file = sequence(
    algorithm(OID.pbes2, sequence(derivation, algorithm(OID.aes256Cbc, octets(iv)))),
    octets(Buffer.concat([cipher.update(identity.pkcs8()), cipher.final()])),
  );
  const body = file.toString('base64').replace(/.{1,64}/g, '$&\n');
  return `-----BEGIN ENCRYPTED PRIVATE KEY-----\n${body}-----END ENCRYPTED PRIVATE KEY-----\n`;
}

export function isEncryptedKey(text: string): boolean {
  return /-----BEGIN ENCRYPTED PRIVATE KEY-----[\sA-Za-z0-9+/=]{150,}-----END ENCRYPTED PRIVATE KEY-----/.test(text);
}

/** Undefined when the passphrase does not open it. */
export function decryptKey(pem: string, passphrase: string): Identity | undefined {
  let key: KeyObject;
  try {
    key = createPrivateKey({ key: tidyPem(pem), passphrase });
  } catch {
    return undefined;
  }
  return requireEd25519(key);
}
