import { createHash, generateKeyPairSync } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { base58 } from '@scure/base';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parsePlainKey } from '../src/protocol/key-file.ts';
import { makeKey, PASSPHRASE, useWorld, utf16 } from './support/index.js';

const world = useWorld();
const keyOf = (phrase) => makeKey(createHash('sha256').update(phrase).digest());
const [key, other] = [keyOf('a made-up phrase'), keyOf('another')];
const { did, seed } = key;
const [hex, otherHex] = [seed.toString('hex'), other.seed.toString('hex')];
const jwk = key.privateKey.export({ format: 'jwk' });
const pemOf = ({ privateKey }) => privateKey.export({ format: 'pem', type: 'pkcs8' });
const pair = Buffer.concat([seed, Buffer.from(jwk.x, 'base64url')]);
const der = key.privateKey.export({ format: 'der', type: 'pkcs8' });
const x25519 = generateKeyPairSync('x25519');
const json = (value) => JSON.stringify(value, null, 2);

describe('a key file', () => {
  it.each([
    ['a wrapped hex seed', json({ did, private_key_hex: hex })],
    ['a wrapped JWK', json({ warning: 'keep private', did, privateKeyJwk: jwk })],
    ['a trailing comma', `{"seed":"${hex}","url":"https://a/#b,}",}`],
    ['comments in JSON', `// mine\n# "old": ${otherHex}\n${JSON.stringify({ jwk })} /* keep */`],
    ['a JWK as a string', json({ jwk: JSON.stringify(jwk) })],
    ['a key set with an encryption key', json({ keys: [x25519.privateKey.export({ format: 'jwk' }), jwk] })],
    ['a wrapped PEM', json({ did, pem: pemOf(key) })],
    ['one key in two forms', json({ seedHex: hex, privateKeyJwk: jwk })],
    ['an encryption key beside it', json({ x25519: { privateKey: otherHex }, ed25519: { privateKey: hex } })],
    ['a public key beside it', json({ publicKey: jwk.x, privateKey: jwk.d })],
    ['a list of bytes', json([...pair])],
    ['a serialised Buffer', json({ seed })],
    ['a NaCl secret key', json({ secretKey: pair.toString('base64') })],
    ['base58', base58.encode(pair)],
    ['a labelled base58 seed', json({ seed_b58: base58.encode(seed) })],
    ['multibase', json({ privateKeyMultibase: `z${base58.encode(Buffer.from([0x80, 0x26, ...seed]))}` })],
    ['an unknown label and the DID', json({ did, k: hex, digest: otherHex })],
    ['a shell export', `export SIGN_SEED=${hex}\n`],
    ['a quoted value and a comment', `SIGN_SEED="${hex}" # mine\r\n`],
    ['a PowerShell variable', `$env:SIGN_SEED = '${hex}'`],
    ['a batch file', `@echo off\r\nset "SIGN_SEED=${hex}"\r\n`],
    ['PKCS#8 in a .env', `TECHNOCORE_DID=${did}\nTECHNOCORE_PRIVATE_KEY_PKCS8_B64=${der.toString('base64')}`],
    ['a PEM in a .env', `PRIVATE_KEY=${JSON.stringify(pemOf(key))}`],
    ['other secrets', `# SEED=${otherHex}\nWALLET_PRIVATE_KEY=0x${otherHex}\nPEER_DID=${other.did}\nSEED=${hex}`],
    ['what a generator printed', `seed: ${hex}\ndid:  ${did}\n`],
    ['labels above the values', `DID\n${did}\n\nSEED (private, keep safe):\n${seed.toString('base64')}\n`],
    ['a seed under a comment', `# my key\n${hex}\n`],
    ['a padded seed alone', `${seed.toString('base64')}\n`],
    ['a phrase and its DID', `SIGN_SEED="a made-up phrase"\nDID=${did}`],
  ])('gives the DID with %s', (_, text) => {
    expect(parsePlainKey(text).did).toBe(did);
  });

  it.each([
    ["another key's DID", json({ did: other.did, seed: hex }), /does not belong/],
    ["another key's DID in a comment", `# ${other.did}\nSEED=${hex}`, /does not belong/],
    ["another key's DID, and its own elsewhere", json({ did: other.did, seed: hex, note: did }), /does not belong/],
    ["another key's DID in a comment of JSON", `// ${other.did}\n${json({ seed: hex })}`, /does not belong/],
    ['JSON that is cut short', `{"name":"a","seed":"${hex}"`, /not valid JSON/],
    ['another public key', json({ public_key: jwk.x, seed: otherHex }), /does not belong/],
    ['two seeds', `SEED=${hex}\nSEED=${otherHex}`, /several/],
    ['two seeds under one label', `Seeds:\nseed\n${hex}\n${otherHex}`, /several/],
    ['two seeds, although a DID picks one', json({ did, seed: hex, private_key: otherHex }), /several/],
    ['two identities', json([jwk, other.privateKey.export({ format: 'jwk' })]), /several/],
    ['two PEMs', pemOf(key) + pemOf(other), /several/],
    ['a phrase that looks like base64', `SIGN_SEED=${jwk.d}`, /damaged or a phrase/],
    ['a seed cut short', `SIGN_SEED=${hex.slice(1)}`, /damaged or a phrase/],
    ['ciphertext as long as a seed', json({ seed: hex, salt: 'abc', iv: 'def' }), /encrypted/],
    ['a damaged JWK', json({ jwk: { ...jwk, crv: 'ED25519' } }), /JWK in this file is damaged/],
    ['only a public key', json({ did, publicKey: jwk.x }), /no private key/],
    ['only a digest', `SHA256=${hex}`, /no private key/],
    ['only an encryption key', json({ x25519_private_key: hex }), /no private key/],
    ['an encryption key in YAML', `x25519:\n  private_key: ${hex}`, /no private key/],
    ['an encryption key in TOML', `[x25519]\npublic = "a"\nprivate_key = "${hex}"`, /no private key/],
    ['halves that do not match', Buffer.concat([seed, other.seed]).toString('hex'), /no private key/],
  ])('is refused with %s', (_, text, cause) => {
    expect(() => parsePlainKey(text)).toThrow(cause);
  });

  it('that is damaged gives the right key or a refusal that quotes nothing', () => {
    const files = [json({ did, private_key_hex: hex }), json({ did, privateKeyJwk: jwk }), `seed: ${hex}\ndid: ${did}`];
    const outcomes = new Set();
    const damaged = fc.property(fc.constantFrom(...files), fc.nat(), fc.string({ maxLength: 1 }), (file, at, char) => {
      const index = at % file.length;
      let outcome;
      try {
        outcome = parsePlainKey(file.slice(0, index) + char + file.slice(index + 1)).did;
      } catch (error) {
        outcome = error.code;
        expect(error.message).not.toMatch(/[\w-]{20}/);
      }
      outcomes.add(outcome);
    });
    fc.assert(damaged, { seed: 1, numRuns: 500 });
    expect(outcomes).toEqual(new Set([did, 'INVALID_FILE']));
  });
});

describe('import', () => {
  const run = async (content) => {
    const user = world.user({ key: null, env: { TECHNOCORE_PASSPHRASE: PASSPHRASE } });
    const { stdout, stderr } = await user.cli(['import', user.file('key', content)]);
    return { stdout: stdout.trim(), stderr, isSaved: existsSync(join(user.home, 'identity.pem')) };
  };

  it('takes a wrapper saved by PowerShell, and an encrypted PEM in a wrapper', async () => {
    for (const content of [utf16(json({ did, private_key_hex: hex })), json({ did, encrypted_pem: key.pem() })])
      expect(await run(content)).toMatchObject({ stdout: did, isSaved: true });
  });

  it('checks the DID and the number of keys for an encrypted PEM too', async () => {
    for (const [content, cause] of [
      [json({ did: other.did, pem: key.pem() }), 'does not belong'],
      [key.pem() + other.pem(), 'several'],
      [key.pem() + pemOf(other), 'several'],
    ])
      expect(await run(content)).toEqual({ stdout: '', stderr: expect.stringContaining(cause), isSaved: false });
  });
});
