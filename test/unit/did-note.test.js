import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { addressHintsIn } from '../../src/protocol/address-hints.ts';
import { isProfileWithoutDid, reviseDidNote } from '../../src/protocol/did-note.ts';
import { makeKey } from '../support/keys.js';

const { did } = makeKey();
const [KEY, BOX] = [`${'k'.repeat(40)}-_A`, 'mb-p-pat-0123456789abcdef'];
const RECORD = { x25519: 'o'.repeat(43), mailbox: 'mb-p-ours', nonce: '1' };
const hintsOf = (note) => addressHintsIn(note.split(/\s+/));

describe.each([
  `x25519:${KEY} mailbox:${BOX}`,
  `nick: pat | mailbox: ${BOX} | x25519: ${KEY} | status: up`,
  `nick: pat|mailbox: ${BOX}|x25519: ${KEY}|status: up`,
  `nick=pat; mailbox=/r/${BOX}; x25519=${'k'.repeat(40)}+/A=`,
  `mailbox: ${BOX}, x25519: ${KEY}`,
  JSON.stringify({ nick: 'pat', mailbox: BOX, x25519: KEY }),
])('the note %s', (note) => {
  it('names a key and a mailbox', () => {
    expect([hintsOf(note), isProfileWithoutDid(note)]).toEqual([{ keys: [KEY], mailboxes: [BOX] }, true]);
  });

  it('gives up both for our own, and keeps the rest', () => {
    const { kept, mailboxes } = reviseDidNote(did, RECORD, note);
    expect([hintsOf(kept), mailboxes]).toEqual([{ keys: [], mailboxes: [] }, [BOX]]);
    expect(kept.includes('pat')).toBe(note.includes('nick'));
  });
});

it.each(['hello', `old-mailbox:${BOX}`, `${did} mailbox:${BOX}`])(
  'does not take %s for a profile without a DID',
  (note) => {
    expect(isProfileWithoutDid(note)).toBe(false);
  },
);

it('finds the key and the mailbox among any other fields, in any order', () => {
  const others = fc.array(fc.tuple(fc.stringMatching(/^[a-l]{1,8}$/), fc.stringMatching(/^[\w.-]{1,20}$/)));
  const notes = others.chain((fields) => {
    const all = [...fields, ['mailbox', BOX], ['x25519', KEY]];
    return fc.shuffledSubarray(all, { minLength: all.length });
  });
  const [between, within] = [fc.constantFrom(' ', '|', ' | ', ';', ', '), fc.constantFrom(':', ': ', '=', ' = ')];
  fc.assert(
    fc.property(notes, between, within, (fields, gap, sign) => {
      const note = fields.map((field) => field.join(sign)).join(gap);
      expect(hintsOf(note)).toEqual({ keys: [KEY], mailboxes: [BOX] });
      expect(hintsOf(reviseDidNote(did, RECORD, note).kept)).toEqual({ keys: [], mailboxes: [] });
    }),
    { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 100) },
  );
});
