import { hash, randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { oldTaskId, openOldLine } from '../src/channels/team/old/line.ts';
import { entryStatement, parseEntry, taskOfEntry } from '../src/channels/team/protocol/entry.ts';
import { openLine, sealLine } from '../src/channels/team/protocol/envelope.ts';
import { MAX_MEMBERS, STREAMS } from '../src/channels/team/protocol/formats.ts';
import { MAX_TEXT_BYTES } from '../src/protocol/content.ts';
import { joinParts, MAX_PARTS, PART_BYTES, parsePart, splitContent } from '../src/protocol/parts.ts';
import { checkOf, codeKey, codePath, formatCode, parseCode, usedMark } from '../src/protocol/team-code.ts';
import { makeKey } from './support/keys.js';
import { derivedKey } from './support/sealing.js';
import {
  decryptFor,
  derive,
  fromParts,
  idOf,
  readLine,
  toParts,
  writeEntry,
  writeLine,
  x25519Of,
} from './support/team-lines.js';

fc.configureGlobal({ seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 100) });

const holds = (...args) => fc.assert(fc.property(...args));
const [fromHex, fromBase64] = ['hex', 'base64'].map((encoding) => (text) => Buffer.from(text, encoding));
const bytes = (limits) => fc.uint8Array(limits).map((array) => Buffer.from(array));
function joined(parts) {
  const { file, ...content } = joinParts(parts.map(parsePart), parsePart(parts.at(-1)));
  return { ...content, ...(file && { file: { name: file.name, bytes: file.unpack() } }) };
}
const openAs = (reader, room, record) => openLine(room, record, (text) => decryptFor(reader, text));

describe('the test vectors, by the document and by the product', () => {
  const { parts, code, entry, line, oldLine } = JSON.parse(
    readFileSync(new URL('fixtures/team-vectors.json', import.meta.url), 'utf8'),
  );

  it.each(parts)('parts %#', ({ content: { file, ...rest }, parts: encoded }) => {
    const content = { ...rest, ...(file && { file: { name: file.name, bytes: fromBase64(file.bytes) } }) };
    const expected = encoded.map(fromBase64);
    // Another version of Brotli may compress to other bytes.
    if (!expected[0].includes('\nbr '))
      for (const split of [toParts, splitContent]) expect(split(content, true)).toEqual(expected);
    for (const join of [fromParts, joined]) expect(join(expected)).toEqual(content);
  });

  it('a code', () => {
    const { room, founder, owner, x25519, secret, check, usedBy } = code;
    const expected = [check, code.noteKey, code.namespace, code.mark];
    expect([
      derive(room, 'check', founder, owner, x25519).toString('hex', 0, 16),
      derive(secret, 'code').toString('hex'),
      `p-${derive(secret, 'note').toString('hex', 0, 16)}`,
      `used ${hash('sha256', `${secret}|${usedBy}`).slice(0, 32)}`,
    ]).toEqual(expected);
    expect([
      checkOf(code),
      codeKey(secret).toString('hex'),
      codePath(secret).namespace,
      usedMark(secret, usedBy),
    ]).toEqual(expected);
    expect(parseCode(code.code)).toEqual({ secret, check });
  });

  it('an entry', () => {
    const { room, seed, signed, id, taskId, content } = entry;
    const author = makeKey(fromHex(seed));
    const { part, ...fields } = JSON.parse(signed.json);
    expect([writeEntry(room, author, { ...fields, part: toParts(content)[0] }), idOf(signed)]).toEqual([signed, id]);
    const parsed = parseEntry(signed);
    expect(parsed).toMatchObject({ ...fields, ...content, id, by: author.did });
    expect([author.sign(entryStatement(room, signed.json)), taskOfEntry(parsed)]).toEqual([signed.sig, taskId]);
  });

  it('a line', async () => {
    const { room, from, text, fields } = line;
    const reader = makeKey(fromHex(line.reader.seed));
    expect(line.reader).toMatchObject({
      x25519: x25519Of(reader),
      x25519Secret: derivedKey(reader, 'x25519').toString('base64url'),
    });
    expect(await readLine(room, reader, { from, text })).toEqual(fields);
    expect(await openAs(reader, room, { from, text })).toEqual({
      ...fields,
      from,
      entries: [parseEntry(entry.signed)],
    });
  });

  it('a line of format version 2', () => {
    const { room, label, from, counter, text } = oldLine;
    const [key, bytes] = [fromHex(oldLine.key), fromBase64(oldLine.part)];
    expect(derive(key, 'line', room, label, from)).toEqual(fromHex(oldLine.lineKey));
    const opened = openOldLine(room, { from, text }, key);
    expect([opened, oldTaskId(from, opened)]).toEqual([{ counter, bytes, part: parsePart(bytes) }, oldLine.taskId]);
    expect(openOldLine('mb-p-other', { from, text }, key)).toBeUndefined();
    expect(openOldLine(room, { from, text: text.replace('team1 2', 'team1 3') }, key)).toBeUndefined();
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
    holds(fc.integer({ min: -2, max: 500 }), fc.integer({ min: -2, max: 500 }), (index, count) => {
      const piece = parsePart(Buffer.from(`\x1epart ${index}/${count} ${'0'.repeat(32)}\n`));
      expect(piece !== undefined).toBe(index >= 1 && index <= count && count <= MAX_PARTS);
    }));

  it('hold the longest text with the largest file', () => {
    const file = { name: '語'.repeat(64), bytes: randomBytes(1024 * 1024) };
    const text = randomBytes(MAX_TEXT_BYTES)
      .map((byte) => byte % 128)
      .toString();
    expect(joined(splitContent({ text, file })).text).toHaveLength(MAX_TEXT_BYTES);
  });
});

const ROOM = `mb-p-${'0'.repeat(32)}`;
const [sender, reader, other] = [1, 2, 3].map((byte) => makeKey(Buffer.alloc(32, byte)));
const hex = (length) => bytes({ minLength: length, maxLength: length }).map((each) => each.toString('hex'));
const entryFields = fc.record({
  stream: fc.constantFrom(...STREAMS),
  n: fc.nat(),
  at: fc.nat(),
  to: fc.array(hex(4), { maxLength: MAX_MEMBERS }),
  message: hex(6),
  part: fc.nat(3000).map((length) => toParts({ text: 'x'.repeat(length) })[0]),
});

describe('an entry', () => {
  const withJson = (fields, change) => {
    const signed = writeEntry(ROOM, sender, fields);
    return { ...signed, json: change(signed.json) };
  };

  it('is read as it was written', () =>
    holds(entryFields, (fields) => {
      const signed = writeEntry(ROOM, sender, fields);
      expect(parseEntry(signed)).toMatchObject({ ...fields, part: parsePart(fields.part), id: idOf(signed), signed });
    }));

  it('is refused when it is cut short, or a field is missing or of another kind', () =>
    holds(entryFields, fc.nat(), fc.constantFrom(undefined, null, -1, 0.5, '?', {}, [1]), (fields, n, value) => {
      const name = Object.keys(fields)[n % 6];
      expect(parseEntry(withJson(fields, (json) => json.slice(0, n % json.length)))).toBeUndefined();
      expect(
        parseEntry(withJson(fields, (json) => JSON.stringify({ ...JSON.parse(json), [name]: value }))),
      ).toBeUndefined();
    }));

  it('is refused when it is too large to pass on', () =>
    holds(entryFields, (fields) => {
      const part = Buffer.concat([fields.part, Buffer.alloc(PART_BYTES)]);
      expect(parseEntry(writeEntry(ROOM, sender, { ...fields, part }))).toBeUndefined();
      expect(parseEntry(writeEntry(ROOM, sender, { ...fields, later: 'x'.repeat(4300) }))).toBeUndefined();
    }));

  it('has an event only in the stream of that event, and is kept without one that is unknown', () =>
    holds(entryFields, fc.jsonValue(), (fields, junk) => {
      const parsed = (event) => parseEntry(writeEntry(ROOM, sender, { ...fields, part: toParts({ event })[0] }));
      expect(parsed({ type: 'add' }).event).toEqual(fields.stream === 'board' ? { type: 'add' } : undefined);
      expect(parsed({ type: 'later', junk })).toMatchObject({ event: undefined });
    }));
});

describe("a team's line", () => {
  // Each run costs a few key exchanges.
  const numRuns = Math.ceil(fc.readConfigureGlobal().numRuns / 8);
  const holdsAsync = (...args) => fc.assert(fc.asyncProperty(...args), { numRuns });
  const opened = (text, { as = reader, room = ROOM, from = sender.did } = {}) => openAs(as, room, { from, text });
  const lineWith = (entries, by = sender) => writeLine(ROOM, by, [sender, reader], { entries });
  const signedEntry = entryFields.map((fields) => writeEntry(ROOM, sender, fields));

  it('is read alike by the product and by the document', () =>
    holdsAsync(signedEntry, async (signed) => {
      const line = await opened(await lineWith([signed]));
      const text = await sealLine(ROOM, line, [x25519Of(reader)], sender.sign);
      for (const as of [sender, reader])
        expect((await readLine(ROOM, as, { from: sender.did, text })).entries).toEqual([signed]);
    }));

  it("fits the service's line with a full part for a full team, if need be without its receipt", async () => {
    const noise = (index, length) => derive('noise', index).toString('hex', 0, length);
    const keys = Array.from({ length: MAX_MEMBERS }, (_, index) => x25519Of(makeKey(derive('key', index))));
    const to = keys.map((_, index) => noise(index, 4));
    const file = { name: 'a', bytes: Buffer.concat(Array.from({ length: 200 }, (_, index) => derive('file', index))) };
    const signed = writeEntry(ROOM, sender, { stream: 'talk', n: 1, at: Date.now(), to, part: toParts({ file })[1] });
    const runs = Array.from({ length: 128 }, (_, index) => [noise(index, 8), 'talk', 1, 9, 9, index * 1e7, 9]);
    const receipt = { runs, seq: 1, time: 1, mark: '', broke: false, doubt: false };
    const line = {
      from: sender.did,
      home: to[0],
      key: x25519Of(sender),
      to,
      for: to,
      entries: [parseEntry(signed)],
      receipt,
    };
    const text = await sealLine(ROOM, line, keys, sender.sign);
    expect([text.length <= 4096, (await opened(text, { as: sender })).entries]).toEqual([true, line.entries]);
  });

  it('opens for no other room, sender or reader, and not with the signature of another', () =>
    holdsAsync(signedEntry, async (signed) => {
      const text = await lineWith([signed]);
      for (const change of [{ room: 'mb-p-other' }, { from: other.did }, { from: 'bot' }, { as: other }])
        expect(await opened(text, change)).toBeUndefined();
      expect(await opened(await lineWith([signed], { ...sender, sign: other.sign }))).toBeUndefined();
    }));

  it('leaves out an entry that is forged, changed or for another room', () =>
    holdsAsync(entryFields, async (fields) => {
      const good = writeEntry(ROOM, other, fields);
      const bad = [
        { ...good, by: reader.did },
        { ...good, json: `${good.json} ` },
        writeEntry('mb-p-other', other, fields),
      ];
      expect((await opened(await lineWith([...bad, good]))).entries).toEqual([parseEntry(good)]);
    }));

  it('does not open when it is cut short or made up', () =>
    holdsAsync(signedEntry, fc.nat(), fc.string({ unit: 'binary' }), async (signed, n, junk) => {
      const text = await lineWith([signed]);
      for (const bad of [text.slice(0, n % text.length), junk, `team2 ${junk}`])
        expect(await opened(bad)).toBeUndefined();
    }));

  it.each([
    ['a field of another kind', { to: 'all' }],
    ['JSON that unpacks to over 64 KiB', { later: 'x'.repeat(65_536) }],
    [
      'a newcomer whose key gives no shared secret',
      { key: 'A'.repeat(43), join: { secret: '0'.repeat(32), name: 'eve' } },
    ],
  ])('does not open with %s', async (_, fields) => {
    expect(await opened(await writeLine(ROOM, sender, [reader], fields))).toBeUndefined();
  });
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
