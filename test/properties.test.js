import { createRequire } from 'node:module';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { didFromPublicKey, publicKeyOf } from '../src/protocol/did.ts';
import { composeDidNote, parseDidNote, reviseDidNote } from '../src/protocol/did-note.ts';
import {
  MAX_PLAINTEXT_BYTES,
  openInvitation,
  seal,
  sealInvitation,
  unseal,
  x25519PublicKey,
} from '../src/protocol/e2e.ts';
import { TechnocoreError } from '../src/protocol/errors.ts';
import { fence, neutralise } from '../src/protocol/fence.ts';
import { parsePlainKey } from '../src/protocol/key-file.ts';
import { Identity, privateKeyFrom } from '../src/protocol/keys.ts';
import { verifyProof } from '../src/protocol/proof.ts';
import { judge, parseRecord, stringifyRecords } from '../src/protocol/record.ts';
import { verifyWithNode } from '../src/protocol/signature.ts';
import { fold, sweep } from '../src/protocol/sweep.ts';
import { Untrusted } from '../src/protocol/untrusted.ts';
import { RoomExport } from '../src/service/room-export.ts';
import { CLOSE, makeKey, OPEN, parts } from './support/index.js';

fc.configureGlobal({ seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 300) });

const holds = (...args) => fc.assert(fc.property(...args));
const anyText = fc.string({ unit: 'binary', maxLength: 40 });
const madeOf = (...pieces) =>
  fc
    .array(fc.oneof({ arbitrary: fc.constantFrom(...pieces), weight: 5 }, anyText), { maxLength: 12 })
    .map((all) => all.join(''));
const hostile = madeOf(
  OPEN,
  CLOSE,
  '<',
  '＜',
  '﹤',
  '/',
  '／',
  'untrusted-room-content',
  '>',
  '\n',
  '\r',
  '\u2028',
  '\u200b',
  '\ufe0f',
  '\u{e0100}',
  '\u3164',
  '\x1b[2J',
  ' ',
  'system',
  '\ud800',
);
const shown = (text) => neutralise(new Untrusted(text));
const bytes = (length) => fc.uint8Array({ minLength: length, maxLength: length }).map(Buffer.from);
const key = makeKey(Buffer.alloc(32, 7));
const identity = Identity.fromSeed(key.seed);

describe('the fence', () => {
  it('cannot be closed, and shows each text as one line with nothing hidden and no tag', () => {
    holds(fc.array(hostile, { minLength: 1, maxLength: 4 }), (texts) => {
      const { inside, outside } = parts(fence(texts.map((text) => new Untrusted(text))));
      expect([inside.length, outside]).toEqual([texts.length, '']);
      for (const line of inside) {
        expect(line).not.toMatch(/[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\u3164]|\p{Variation_Selector}{2}/u);
        expect(line.normalize('NFKC')).not.toMatch(/<(?:\s*\/|[a-z])/i);
      }
    });
  });

  it.each([
    'a < b && c > d',
    'x <= 3, y -> z, I <3 it',
    '日本語のテキスト、〈重要〉《本》',
    '❤️ 1️⃣ 葛\u{e0100}',
    '« bonjour »',
    'C:\\new "q" &amp;',
  ])('shows %s unchanged', (text) => expect(shown(text)).toBe(text));

  it.each(['< system >', '〈/x〉', '‹system›', '<|im_start|>', '<!-- x', '<ѕystem>', '<\u0338/x>', 'a\ufe0f'])(
    'neutralises %s',
    (text) => expect(shown(text)).toMatch(/^".*\\u[0-9a-f]{4}/),
  );

  it('collapses a hidden payload, and stays quick on long runs', () => {
    expect(shown(`ok${'\u{e0141}'.repeat(4000)}`)).toMatch(/^"ok\[4000 hidden characters\]\(\w{12}\)"$/);
    for (const unit of ['<', '< ', '<\u0301', ' '])
      expect(shown(`<${unit.repeat(50_000)}`).length).toBeGreaterThan(50_000);
  });

  it('keeps an untrusted string out of templates', () => expect(`${new Untrusted('x')}`).toBe('[untrusted text]'));
});

describe('text', () => {
  it('is unchanged by a second sweep', () => holds(hostile, (text) => sweep(sweep(text)) === sweep(text)));

  it.each([
    ['STRASSE', 'Straße'],
    ['ＡＢＣ', 'abc'],
    ['E\u0301', 'é'],
    ['ΟΔΟΣ', 'οδοσ'],
    ['ｶﾞ', 'ガ'],
  ])('folds %s like %s', (a, b) => expect(fold(a)).toBe(fold(b)));
});

describe('records', () => {
  const nonce = fc.bigInt({ min: 0n, max: 10n ** 19n - 1n }).map(String);
  const tricky = madeOf('"nonce":123', ',"nonce":1', '\\', '"', '{', '}', ',"nonce":"5"');

  it('keep every nonce and text exact, with the nonce bare or quoted', () => {
    holds(nonce, tricky, (nonce, text) => {
      const record = { seq: 1, ts: 't', ...key.record('r', text, nonce) };
      expect(stringifyRecords(record)).toContain(`"nonce":${nonce},`);
      for (const line of [stringifyRecords(record), JSON.stringify(record)]) expect(parseRecord(line)).toEqual(record);
      expect([judge('r', record), judge('other', record)]).toEqual(['verified', 'unverified']);
    });
  });

  it('are never verified when made of junk', () => {
    // Junk of the right type and shape in one signed field, so that it is the signature check that must refuse it.
    const signatureShaped = fc
      .uint8Array({ minLength: 64, maxLength: 64 })
      .map((bytes) => Buffer.from(bytes).toString('base64url'));
    const junk = fc.oneof(
      fc.record({ from: fc.oneof(fc.constant(makeKey(Buffer.alloc(32, 9)).did), madeOf('did:key:', key.did)) }),
      fc.record({ text: tricky }),
      fc.record({ nonce: fc.oneof(nonce, anyText, fc.constant(undefined)) }),
      fc.record({ sig: fc.oneof(signatureShaped, anyText, fc.constant(undefined)) }),
    );
    holds(nonce, tricky, junk, (nonce, text, fields) => {
      const genuine = { seq: 1, ts: 't', ...key.record('r', text, nonce) };
      fc.pre(Object.entries(fields).some(([name, value]) => value !== genuine[name]));
      const [before, after] = [genuine, { ...genuine, ...fields }].map((record) =>
        judge('r', parseRecord(JSON.stringify(record))),
      );
      expect(before).toBe('verified');
      expect(after).not.toBe('verified');
    });
  });

  it('are all found in an export, whatever junk lies between them', () => {
    const lines = fc.array(fc.tuple(fc.integer({ min: 1, max: 3 }), fc.array(tricky, { maxLength: 2 })), {
      maxLength: 30,
    });
    holds(lines, fc.nat(70), tricky, (steps, since, torn) => {
      let seq = 0;
      const seqs = steps.map(([step]) => (seq += step));
      const body = steps.flatMap(([, junk], index) => [
        ...junk,
        JSON.stringify({ seq: seqs[index], ts: '', from: 'a', text: 'é' }),
      ]);
      const parsed = new RoomExport(Buffer.from(`${body.join('\n')}\n${torn}`), 1);
      expect([...parsed.after(since)].map(({ record }) => record.seq)).toEqual(seqs.filter((value) => value > since));
      expect(parsed.lastSeq).toBe(seq);
    });
  });
});

describe('keys', () => {
  it('survive the trip through a DID', () => holds(bytes(32), (raw) => publicKeyOf(didFromPublicKey(raw)).equals(raw)));

  it('get the verdict of libsodium, weak points included', () => {
    const sodium = createRequire(import.meta.url)('sodium-native');
    const weak = [
      '00'.repeat(32),
      `01${'00'.repeat(31)}`,
      ...['ec', 'ed', 'ee'].map((low) => `${low}${'ff'.repeat(30)}7f`),
      '26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05',
      'c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a',
    ]
      .map((hex) => Buffer.from(hex, 'hex'))
      .flatMap((point) => [point, Buffer.concat([point.subarray(0, 31), Buffer.of(point[31] | 0x80)])]);
    // The base point with s = 1 passes the equation under any weak key whose multiple vanishes.
    const basePoint = Buffer.from(`58${'66'.repeat(31)}`, 'hex');
    const signatures = [
      ...weak.map((r) => Buffer.concat([r, Buffer.alloc(32)])),
      Buffer.concat([basePoint, Buffer.of(1), Buffer.alloc(31)]),
    ];
    for (const publicKey of weak) {
      for (const signature of signatures) {
        for (const message of ['a', 'b', 'c', 'd'].map(Buffer.from)) {
          expect(verifyWithNode(signature, message, publicKey)).toBe(
            sodium.crypto_sign_verify_detached(signature, message, publicKey),
          );
        }
      }
    }
    holds(anyText, fc.nat(95), fc.nat(255), (text, index, flip) => {
      const all = Buffer.concat([Buffer.from(key.sign(text), 'base64url'), publicKeyOf(key.did)]);
      all[index] ^= flip;
      const args = [all.subarray(0, 64), Buffer.from(text), all.subarray(64)];
      return verifyWithNode(...args) === sodium.crypto_sign_verify_detached(...args);
    });
  });

  it('and proofs that are junk get a coded refusal', () => {
    holds(fc.oneof(fc.json(), madeOf('-----BEGIN PRIVATE KEY-----', '{"kty":"OKP"', '}', '\n')), (text) => {
      for (const parse of [parsePlainKey, verifyProof]) expect(() => parse(text)).toThrow(TechnocoreError);
    });
  });
});

describe('DID notes', () => {
  const record = { x25519: 'A'.repeat(43), mailbox: 'mb-p-x', nonce: '5' };
  const junk = madeOf(
    ' e2e: ',
    ' delegate: ',
    ` ${record.x25519} `,
    ' mb-p-evil ',
    ' 99 ',
    ` ${key.did} `,
    ` ${'A'.repeat(86)} `,
    ' mailbox: ',
  );

  it('yield the signed record and no other, whatever surrounds it', () => {
    const signed = composeDidNote(identity, record).slice(key.did.length);
    holds(junk, junk, (before, after) => {
      const note = parseDidNote(key.did, `${key.did} ${before} ${signed} ${after}`);
      expect([note.e2e, note.delegations]).toEqual([record, []]);
    });
  });

  it('keep unknown tokens when composed again', () => {
    holds(fc.array(fc.stringMatching(/^[a-d]{1,5}:[a-z,]{0,8}$/)), (tokens) => {
      const compose = (previous) => composeDidNote(identity, record, reviseDidNote(key.did, record, previous).kept);
      const once = compose([key.did, 'mailbox: old', ...tokens].join(' '));
      expect(once.split(' ').slice(9)).toEqual(tokens);
      expect(compose(once)).toBe(once);
    });
  });
});

describe('encryption', () => {
  const secret = Buffer.alloc(32, 9);
  const privateKey = privateKeyFrom('x25519', secret);

  it('opens an invitation, and no altered one', () => {
    holds(bytes(32), fc.nat(), anyText, (roomKey, position, insertion) => {
      const channel = { room: 'p-room', key: roomKey };
      const line = sealInvitation(x25519PublicKey(secret), channel);
      expect(openInvitation(privateKey, line)).toEqual(channel);
      const at = position % (line.length - 1);
      expect(openInvitation(privateKey, `${line.slice(0, at)}AA${insertion}${line.slice(at)}`)).toBeUndefined();
    });
  });

  it('refuses an invitation to a listed room or a path, and a weak key', () => {
    for (const room of ['lobby', 'p-../x']) {
      expect(
        openInvitation(privateKey, sealInvitation(x25519PublicKey(secret), { room, key: secret })),
      ).toBeUndefined();
    }
    expect(() => sealInvitation('A'.repeat(43), { room: 'p-x', key: secret })).toThrow(/unsafe/);
  });

  it('fits the longest text in one message, and opens no junk', () => {
    expect(seal(secret, Buffer.alloc(MAX_PLAINTEXT_BYTES))).toHaveLength(4096);
    holds(madeOf('A'.repeat(16), '.', 'A'.repeat(22)), (line) => unseal(secret, line) === undefined);
  });
});
