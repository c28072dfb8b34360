// An implementation of the wire format that shares no code with the product, to check it against.
import { createHash, createPrivateKey, createPublicKey, randomBytes, sign } from 'node:crypto';
import { base58 } from '@scure/base';

export const PASSPHRASE = 'a passphrase for tests only';

export function makeKey(seed = randomBytes(32)) {
  const privateKey = createPrivateKey({
    key: { kty: 'OKP', crv: 'Ed25519', d: seed.toString('base64url'), x: '' },
    format: 'jwk',
  });
  const publicKey = Buffer.from(createPublicKey(privateKey).export({ format: 'jwk' }).x, 'base64url');
  const did = `did:key:z${base58.encode(Buffer.concat([Buffer.of(0xed, 1), publicKey]))}`;
  const fingerprint = createHash('sha256').update(did).digest('hex').slice(0, 16);
  const signText = (payload) => sign(null, Buffer.from(payload), privateKey).toString('base64url');
  let counter = 1_700_000_000_000_000_001n;
  return {
    seed,
    did,
    fingerprint,
    privateKey,
    notePath: [`did-${fingerprint.slice(0, 2)}`, fingerprint.slice(2)],
    sign: signText,
    /** Node's 2,048 rounds keep tests quick. */
    pem: (passphrase = PASSPHRASE) =>
      privateKey.export({ format: 'pem', type: 'pkcs8', cipher: 'aes-256-cbc', passphrase }),
    record: (room, text, nonce = String(counter++)) => ({
      from: did,
      text,
      nonce,
      sig: signText(`${room}|${nonce}|${text}`),
    }),
  };
}

/** A small seeded generator of numbers in [0, 1). */
export function seededRandom(seed) {
  let counter = 0;
  return () => createHash('sha256').update(`${seed}:${counter++}`).digest().readUInt32BE() / 2 ** 32;
}
