import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { expect, it } from 'vitest';
import { notImportedFrom, parsePlainKey } from '../../src/protocol/key-import.ts';
import { makeKey } from '../support/keys.js';

const { seed, did, privateKey } = makeKey();
const [hex, other] = [seed.toString('hex'), randomBytes(32).toString('hex')];
const pemOf = (key) => key.export({ format: 'pem', type: 'pkcs8' });
const x25519 = generateKeyPairSync('x25519').privateKey;
const NOTHING = { hasEncryptionKey: false, hasOtherKey: false, mailbox: undefined };

it.each([
  ['a seed alone', hex, {}],
  ['the same key twice', JSON.stringify({ did, seed: hex, pem: pemOf(privateKey) }), {}],
  ['a public encryption key', JSON.stringify({ seed: hex, x25519_public_key: other }), {}],
  ["a peer's mailbox", JSON.stringify({ seed: hex, peers: [{ mailbox: 'mb-p-theirs' }] }), {}],
  ['a mailbox that is no name', JSON.stringify({ seed: hex, mailbox: 'mb-p-a; rm x' }), {}],
  ['a mailbox', `SEED=${hex}\nTECHNOCORE_MAILBOX=/r/mb-p-mine`, { mailbox: 'mb-p-mine' }],
  ['a labelled encryption key', `SEED=${hex}\nX25519_SECRET=${other}`, { hasEncryptionKey: true }],
  ['a second PEM', pemOf(privateKey) + pemOf(x25519), { hasEncryptionKey: true }],
  ['a JWK', JSON.stringify({ seed: hex, box: x25519.export({ format: 'jwk' }) }), { hasEncryptionKey: true }],
  ["a wallet's key", JSON.stringify({ seed: hex, wallet: { private_key: `0x${other}` } }), { hasOtherKey: true }],
])('knows what is not imported from a file with %s', (_, text, expected) => {
  expect(notImportedFrom(text, parsePlainKey(text))).toEqual({ ...NOTHING, ...expected });
});

it.each([
  { type: 'secp256k1', privateKey: other },
  { key: { curve: 'X25519', private_key: other } },
  { seed_sha256: other },
])('takes no key from %j', (file) => {
  expect(() => parsePlainKey(JSON.stringify(file))).toThrow(/no private key in a known form/);
  expect(parsePlainKey(JSON.stringify({ other: file, mine: { type: 'Ed25519', seed: hex } })).did).toBe(did);
});

it.each([{ agent_type: 'conversational' }, { algorithm: 'Ed25519', kex_algorithm: 'X25519' }])(
  'takes the key beside %j',
  (fields) => {
    expect(parsePlainKey(JSON.stringify({ ...fields, seed: hex })).did).toBe(did);
  },
);
