import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { taskIdOf } from '../src/channels/team/history.ts';
import {
  joinParts,
  MAX_FILE_BYTES,
  MAX_PARTS,
  MAX_TEXT_BYTES,
  parsePart,
  splitContent,
} from '../src/protocol/parts.ts';
import { checkOf, codeKey, codePath, formatCode, parseCode, usedMark } from '../src/protocol/team-code.ts';
import { MAX_COUNTER, openKey, openTeamLine, parseTeamLine, sealTeamLine } from '../src/protocol/team-line.ts';
import { makeKey } from './support/keys.js';
import { derive, fromParts, readLine, toParts, writeLine } from './support/team-codec.js';

fc.configureGlobal({ seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 100) });

const holds = (...args) => fc.assert(fc.property(...args));
const [fromHex, fromBase64] = ['hex', 'base64'].map((encoding) => (text) => Buffer.from(text, encoding));
const bytes = (limits) => fc.uint8Array(limits).map((array) => Buffer.from(array));
const joined = (parts) => joinParts(parts.map(parsePart), parsePart(parts.at(-1)));

describe('the test vectors, by the document and by the product', () => {
  const { parts, code, line } = JSON.parse(
    readFileSync(new URL('fixtures/team-vectors.json', import.meta.url), 'utf8'),
  );

  it.each(parts)('parts %#', ({ content: { file, ...rest }, parts: encoded }) => {
    const content = { ...rest, ...(file && { file: { name: file.name, bytes: fromBase64(file.bytes) } }) };
    const expected = encoded.map(fromBase64);
    for (const split of [toParts, splitContent]) expect(split(content)).toEqual(expected);
    for (const join of [fromParts, joined]) expect(join(expected)).toEqual(content);
  });

  it('a code', () => {
    const { room, owner, secret, check, usedBy } = code;
    const expected = [check, code.joinKey, code.namespace, code.mark, code.openKey];
    expect([
      derive(room, 'check', owner).toString('hex', 0, 16),
      derive(secret, 'code').toString('hex'),
      `p-${derive(secret, 'note').toString('hex', 0, 16)}`,
      `used ${hash('sha256', `${secret}|${usedBy}`).slice(0, 32)}`,
      derive(room, 'open').toString('hex'),
    ]).toEqual(expected);
    expect([
      checkOf(room, owner),
      codeKey(secret).toString('hex'),
      codePath(secret).namespace,
      usedMark(secret, usedBy),
      openKey(room).toString('hex'),
    ]).toEqual(expected);
    expect(parseCode(code.code)).toEqual({ secret, check });
  });

  it('a line', () => {
    const { room, label, from, counter, text } = line;
    const [key, part, signature] = [fromHex(line.key), fromBase64(line.part), fromHex(line.signature)];
    const binding = { room, label, from, key };
    const ours = sealTeamLine(binding, { counter, part }, makeKey(fromHex(line.seed)).sign);
    expect(derive(key, 'line', room, label, from)).toEqual(fromHex(line.lineKey));
    for (const each of [text, ours])
      expect(readLine(room, key, { from, text: each })).toEqual({ label, counter, part, signature });
    const opened = openTeamLine(binding, parseTeamLine(text).sealed);
    expect([opened, taskIdOf(from, opened)]).toEqual([{ counter, part: parsePart(part) }, line.taskId]);
  });
});

describe('parts', () => {
  const text = fc.tuple(fc.string({ unit: 'binary', maxLength: 12 }), fc.nat(400)).map(([unit, n]) => unit.repeat(n));
  const file = fc.record({ name: fc.constant('a.bin'), bytes: bytes({ maxLength: 3000, size: 'max' }) });
  const content = fc.record({ text, file }, { requiredKeys: ['text'], noNullPrototype: true });
  const hexOf = ({ text, file }) => [text, file?.bytes.toString('hex')];

  it('give back the content in any order, with copies and among those of other content', () =>
    holds(content, content, (wanted, other) => {
      const parts = splitContent(wanted);
      const mixed = [...parts.toReversed(), ...splitContent(other), parts[0]];
      expect([joined(mixed), fromParts(parts)].map(hexOf)).toEqual([wanted, wanted].map(hexOf));
    }));

  it('name the one that is missing', () =>
    holds(content, fc.nat(), (wanted, n) => {
      const pieces = splitContent(wanted).map(parsePart);
      const at = n % pieces.length;
      expect(joinParts(pieces.toSpliced(at, 1), pieces[at])).toEqual({ missing: [at + 1] });
    }));

  it('give no content once a byte has changed', () =>
    holds(content, fc.nat(), fc.nat(), fc.integer({ min: 1, max: 255 }), (wanted, which, where, flip) => {
      const parts = splitContent(wanted);
      const part = parts[which % parts.length];
      part[where % part.length] ^= flip;
      const pieces = parts.flatMap((each) => parsePart(each) ?? []);
      for (const piece of pieces) expect(joinParts(pieces, piece)?.text).toBeUndefined();
    }));

  it('are taken only with a number and a count within bounds', () =>
    holds(fc.integer({ min: -2, max: 200 }), fc.integer({ min: -2, max: 200 }), (index, count) => {
      const piece = parsePart(Buffer.from(`\x1epart ${index}/${count} ${'0'.repeat(32)}\n`));
      expect(piece !== undefined).toBe(index >= 1 && index <= count && count <= MAX_PARTS);
    }));

  it('hold the longest text with the largest file', () => {
    const file = { name: '語'.repeat(64), bytes: Buffer.alloc(MAX_FILE_BYTES) };
    expect(joined(splitContent({ text: 'x'.repeat(MAX_TEXT_BYTES), file })).text).toHaveLength(MAX_TEXT_BYTES);
  });
});

describe("a team's line", () => {
  const [sender, other] = [makeKey(Buffer.alloc(32, 1)), makeKey(Buffer.alloc(32, 2))];
  const line = fc.record({
    room: fc.stringMatching(/^mb-p-[0-9a-f]{32}$/),
    label: fc.constantFrom('1', '27', 'join', 'open', `to-${other.fingerprint}`),
    key: bytes({ minLength: 32, maxLength: 32 }),
    counter: fc.integer({ min: 0, max: MAX_COUNTER }),
    part: fc.nat(3000).map((length) => splitContent({ text: 'x'.repeat(length) })[0]),
  });
  const opened = (binding, text) => openTeamLine({ from: sender.did, ...binding }, parseTeamLine(text)?.sealed ?? '');

  it("fits the service's line, and is read alike by the product and by the document", () =>
    holds(line, (given) => {
      const { room, key, counter, part } = given;
      const sealedKey = `e2e1 ${'k'.repeat(43)} ${'n'.repeat(16)} ${'s'.repeat(128)}`;
      const text = sealTeamLine({ ...given, from: sender.did }, { counter, part, sealedKey }, sender.sign);
      expect(text.length).toBeLessThanOrEqual(4096);
      expect(readLine(room, key, { from: sender.did, text }).part.equals(part)).toBe(true);
      expect(opened(given, writeLine({ ...given, sender }, part)).counter).toBe(counter);
    }));

  it('opens for no other room, label, sender or key, and not with the signature of another', () =>
    holds(line, (given) => {
      const text = writeLine({ ...given, sender }, given.part);
      for (const change of [
        { room: 'mb-p-other' },
        { label: '2' },
        { from: other.did },
        { key: derive(given.key, 'x') },
      ])
        expect(opened({ ...given, ...change }, text)).toBeUndefined();
      const impostor = { did: sender.did, sign: other.sign };
      expect(opened(given, writeLine({ ...given, sender: impostor }, given.part))).toBeUndefined();
    }));

  it('does not open when it is cut short or made up', () =>
    holds(line, fc.nat(), fc.string({ unit: 'binary' }), (given, n, junk) => {
      const text = writeLine({ ...given, sender }, given.part);
      for (const bad of [text.slice(0, n % text.length), junk, `team1 1 ${junk}`])
        expect(opened(given, bad)).toBeUndefined();
    }));
});

describe('a code', () => {
  const half = fc.stringMatching(/^[0-9a-f]{32}$/);
  const code = fc.record({ secret: half, check: half }, { noNullPrototype: true });

  it('is found among other words, in capitals and across a line break', () =>
    holds(code, fc.string(), fc.string(), fc.nat(72), (given, before, after, at) => {
      const text = formatCode(given).toUpperCase();
      expect(parseCode(`${before}${text.slice(0, at)}\r\n ${text.slice(at)}${after}`)).toEqual(given);
    }));

  it('is not found with a character missing', () =>
    holds(code, fc.nat(72), (given, at) => {
      expect(parseCode([...formatCode(given)].toSpliced(at, 1).join(''))).toBeUndefined();
    }));
});
