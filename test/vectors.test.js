import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { fingerprintOf, isDid } from '../src/protocol/did.ts';
import { didNotePath, legacyDidNotePath } from '../src/protocol/did-note.ts';
import { openInvitation, unseal, x25519PublicKey } from '../src/protocol/e2e.ts';
import { Identity, privateKeyFrom } from '../src/protocol/keys.ts';
import { verifySignature } from '../src/protocol/signature.ts';
import { sweep } from '../src/protocol/sweep.ts';
import { useWorld, vectors } from './support/index.js';

const fromSeed = (hex) => Identity.fromSeed(Buffer.from(hex, 'hex'));
const text = (codePoints) => String.fromCodePoint(...codePoints);

describe.skipIf(!process.env.TECHNOCORE_VECTORS)("other people's vectors", () => {
  const world = useWorld();

  it('sweeps as the service does', () => {
    const cases = vectors('upstream-conformance').sweep_cases;
    expect(cases.map(({ in_cp }) => sweep(text(in_cp)))).toEqual(cases.map(({ out_cp }) => text(out_cp)));
  });

  it('derives DIDs, fingerprints and note paths', () => {
    const { identities, did_invalid } = vectors('upstream-conformance');
    for (const { seed_hex, did, fingerprint, sharded_write_path, legacy_read_path } of identities) {
      const paths = [didNotePath, legacyDidNotePath].map((path) => `/kv/${Object.values(path(fingerprint)).join('/')}`);
      expect([fromSeed(seed_hex).did, fingerprintOf(did), ...paths]).toEqual([
        did,
        fingerprint,
        sharded_write_path,
        legacy_read_path,
      ]);
    }
    expect(did_invalid.filter(isDid)).toEqual([]);
  });

  it('signs and verifies byte for byte', () => {
    const keyhole = vectors('keyhole-signing');
    const cases = [
      ...vectors('upstream-conformance').signature_cases.map((c) => ({
        ...c,
        text_swept: text(c.text_swept_cp),
        sig: c.sig_canonical,
      })),
      ...keyhole.cases.map((c) => ({ ...keyhole, ...c })),
    ];
    for (const { seed_hex, did, room, nonce, text_swept, sig } of cases) {
      const payload = `${room}|${nonce}|${text_swept}`;
      expect([fromSeed(seed_hex).sign(payload), verifySignature(did, payload, sig)]).toEqual([sig, true]);
    }
  });

  it("decrypts another client's handshake and message", () => {
    const vector = vectors('e2e');
    const secret = Buffer.from(vector.recipient_x25519_private, 'base64url');
    const { room, key } = openInvitation(privateKeyFrom('x25519', secret), vector.handshake_line);
    expect([x25519PublicKey(secret), room, key.toString('base64url')]).toEqual([
      vector.recipient_x25519_public,
      vector.room,
      vector.room_key,
    ]);
    expect(unseal(key, vector.message_line).toString()).toBe(vector.plaintext);
  });

  it("opens the DID starter's key and writes and checks its proofs", async () => {
    const { python_encrypted_pem, pem_passphrase, did, proof } = vectors('starter-compat');
    const user = world.user({ env: { TECHNOCORE_PASSPHRASE: pem_passphrase } });
    writeFileSync(join(user.home, 'identity.pem'), python_encrypted_pem);
    expect((await user.json('did')).did).toBe(did);

    const { stdout } = await user.cli(['proof', proof.artifact_url, proof.commit]);
    expect(stdout).toBe(`${JSON.stringify(proof, Object.keys(proof).sort(), 2)}\n`);
    expect((await user.cli(['verify-proof', user.file('good.json', JSON.stringify(proof))])).code).toBe(0);
    const altered = JSON.stringify({ ...proof, commit: `b${proof.commit.slice(1)}` });
    expect(await user.cli(['verify-proof', user.file('bad.json', altered)])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('INVALID_PROOF'),
    });
  });
});
