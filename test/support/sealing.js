// The encrypted formats, written without the product's code, to see what it really sent and stored.
import {
  createCipheriv,
  createDecipheriv,
  createPrivateKey,
  createPublicKey,
  diffieHellman,
  hkdfSync,
  randomBytes,
} from 'node:crypto';

const hkdf = (secret, label) => Buffer.from(hkdfSync('sha256', secret, '', label, 32));

/** `purpose` is `storage` or `x25519`. */
export const derivedKey = ({ seed }, purpose) => hkdf(seed, `technocore-mcp/${purpose}/v1`);

export function encrypt(key, plaintext) {
  const nonce = randomBytes(12);
  const cipher = createCipheriv('aes-256-gcm', key, nonce);
  const sealed = Buffer.concat([cipher.update(plaintext), cipher.final(), cipher.getAuthTag()]);
  return `${nonce.toString('base64url')}.${sealed.toString('base64url')}`;
}

export function decrypt(key, line) {
  const [nonce, sealed] = line.split('.').map((part) => Buffer.from(part, 'base64url'));
  const decipher = createDecipheriv('aes-256-gcm', key, nonce).setAuthTag(sealed.subarray(-16));
  return Buffer.concat([decipher.update(sealed.subarray(0, -16)), decipher.final()]);
}

/** The room and key in an invitation to the owner of `key`. */
export function readInvitation(key, line) {
  const [, x, nonce, sealed] = line.split(' ');
  const okp = { kty: 'OKP', crv: 'X25519' };
  const d = derivedKey(key, 'x25519').toString('base64url');
  const secret = diffieHellman({
    privateKey: createPrivateKey({ format: 'jwk', key: { ...okp, d, x: '' } }),
    publicKey: createPublicKey({ format: 'jwk', key: { ...okp, x } }),
  });
  const content = decrypt(hkdf(secret, 'technocore-e2e-v1'), `${nonce}.${sealed}`);
  return { key: content.subarray(0, 32), room: content.subarray(32).toString() };
}
