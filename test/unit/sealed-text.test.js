import fc from 'fast-check';
import { expect, it } from 'vitest';
import { ciphertextOf, openSealedText, x25519PublicKey } from '../../src/protocol/e2e.ts';
import { privateKeyFrom } from '../../src/protocol/keys.ts';
import { sealedFor } from '../support/peers.js';

const secret = Buffer.alloc(32, 7);
const [privateKey, recipient] = [privateKeyFrom('x25519', secret), { x25519: x25519PublicKey(secret) }];
const RUNS = { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 100) };

it('opens any text exactly', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary', maxLength: 700, size: 'max' }), (text) => {
      expect(openSealedText(privateKey, sealedFor(recipient, text))).toEqual({ text });
    }),
    RUNS,
  );
});

it('knows a changed line that still opens by its ciphertext', () => {
  const line = sealedFor(recipient, 'hi');
  // The last character of the key and of the ciphertext each have bits that mean nothing.
  const places = fc.oneof(fc.nat(line.length), fc.constantFrom(47, line.length - 1, line.length));
  fc.assert(
    fc.property(places, fc.stringMatching(/^[\w= -]$/), (at, character) => {
      const changed = line.slice(0, at) + character + line.slice(at + 1);
      const opened = openSealedText(privateKey, changed);
      if (opened === 'other-key') expect(changed).not.toBe(line);
      else expect([opened, ciphertextOf(changed)]).toEqual([{ text: 'hi' }, ciphertextOf(line)]);
    }),
    RUNS,
  );
});

it('never gives a room key as text, even one that reads as text', () => {
  expect(openSealedText(privateKey, sealedFor(recipient, `${'k'.repeat(32)}p-room`))).toBe('invitation');
});
