import { hash } from 'node:crypto';
import { brotliCompressSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { packCompressed, packPlainly, unpackContent } from '../../src/protocol/content.ts';

const SEEDED = { seed: 20, numRuns: 150 };
const bytes = fc.uint8Array({ maxLength: 300 }).map((array) => Buffer.from(array));

it.each([packPlainly, packCompressed])('gives back what %o has packed', (pack) => {
  fc.assert(
    fc.property(fc.string({ unit: 'grapheme' }), bytes, (text, content) => {
      const { file, ...rest } = unpackContent(pack({ text, file: { name: 'a.bin', bytes: content } }));
      expect([rest, file.unpack(), file.sha256]).toEqual([{ text }, content, hash('sha256', content)]);
    }),
    SEEDED,
  );
});

it('never yields other bytes, whatever is damaged', () => {
  const content = Buffer.from('the file '.repeat(50));
  const packed = packCompressed({ text: 'hello', file: { name: 'a', bytes: content } });
  fc.assert(
    fc.property(fc.nat(packed.length - 1), fc.nat(255), (at, value) => {
      const damaged = Buffer.from(packed).fill(value, at, at + 1);
      expect(unpackContent(damaged)?.file?.unpack() ?? content).toEqual(content);
    }),
    SEEDED,
  );
});

it('stops unpacking at the size that was claimed, and takes no claim beyond the limits', () => {
  const compress = (size) => brotliCompressSync(Buffer.alloc(size), { params: { 1: 1 } });
  const claiming = (size, textSize = 0) => {
    const header = {
      text: compress(textSize).length,
      file: { name: 'a', size, sha256: hash('sha256', Buffer.alloc(size)) },
    };
    return unpackContent(
      Buffer.concat([Buffer.from(`br ${JSON.stringify(header)}\n`), compress(textSize), compress(9 << 20)]),
    );
  };
  expect([claiming(100).file.unpack(), claiming(9 << 20), claiming(100, 65_537)]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});
