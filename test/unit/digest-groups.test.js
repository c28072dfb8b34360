import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { distinctItems } from '../../src/features/digest/excerpts.ts';
import { gistOf, kindOf, parseFrame, writtenPart } from '../../src/features/digest/frames.ts';
import { groupAlike } from '../../src/features/digest/groups.ts';
import { slotsIn } from '../../src/features/digest/slots.ts';
import { tally } from '../../src/features/digest/tally.ts';
import { Untrusted } from '../../src/protocol/untrusted.ts';
import { withoutEscapes } from '../../src/rooms/as-read.ts';
import { holds, range } from './support.js';

const word = fc.stringMatching(/^[a-z]{1,6}$/);
const framelike = fc
  .array(fc.constantFrom('{', '}', '|', '"', ':', ',', ' ', '=', 'a', '"type"', '1', '\\', '{"a":1}', 'T | '))
  .map((pieces) => pieces.join(''));

describe('a frame', () => {
  it.each([
    ['{"b":1,"type":"vote","a":{"c":[1,2],"d":null}}', 'vote', { b: '1', 'a.c': '[1,2]', 'a.d': 'null' }],
    ['deal1 {"kind":"offer","note":"a | b"}', 'deal1 offer', { note: 'a | b' }],
    ['deal1|{"n":1790000000000000001,"s":"7"}', 'deal1', { n: '1790000000000000001', s: '7' }],
    [
      'RATE v1 | k1 | by:ann | good | did:key:z | https://a.example',
      'RATE v1',
      { '#1': 'k1', by: 'ann', '#2': 'good', '#3': 'did:key:z', '#4': 'https://a.example' },
    ],
    ['{"op":"send","p":{"m":{"parts":[{"text":"a"},{"text":"b"}]}}}', 'send', { 'p.m.parts.text': 'a,b' }],
    [
      JSON.stringify({ t: 'm', data: '{"n":1790000000000000001}', s: '{"cut' }),
      'm',
      { 'data.n': '1790000000000000001', s: '{"cut' },
    ],
    ['{"type":"vote","n":1} sig=Ab-_9 | #tag', 'vote', { n: '1', sig: 'Ab-_9', '#1': '#tag' }],
    ['VOTE|to=a|to=b', 'VOTE', { to: 'a,b' }],
    ['vote=yes | poll=7', '', { vote: 'yes', poll: '7' }],
    [
      'DONE | j1 | | Tool | Cost | | --- | --- | | saw | 9 |',
      'DONE',
      { '#1': 'j1', '#2': '| Tool | Cost | | --- | --- | | saw | 9 |' },
    ],
  ])('is read from %s', (text, type, fields) => {
    expect(parseFrame(text)).toEqual({ type, fields: new Map(Object.entries(fields)) });
  });

  it.each(['hello', '{"cut":"sho}', 'you could also try ls | wc', '| a | b', '[1,2]', 'put {"a":1} in your config'])(
    'is not read from %s',
    (text) => {
      expect(parseFrame(text)).toBeUndefined();
    },
  );

  it('has the same kind and fields in any key order and spacing', () => {
    holds(fc.dictionary(word, fc.jsonValue({ maxDepth: 1 })), (object) => {
      const reversed = Object.fromEntries(Object.entries(object).reverse());
      const [a, b] = [JSON.stringify(object), JSON.stringify(reversed, null, 1)].map(parseFrame);
      expect([kindOf(b), b.fields]).toEqual([kindOf(a), a.fields]);
    });
  });

  it('has its verdict and its written part first in its gist, and no ids', () => {
    const frame = parseFrame(
      '{"type":"n","id":"0123456789abcdef","why":"it is too long","n":4,"vote":"no","text":"Nope"}',
    );
    expect([writtenPart(frame), gistOf(frame)]).toEqual([
      'Nope … it is too long',
      '… vote=no … Nope … it is too long … n=4',
    ]);
    expect(gistOf(parseFrame('RATE | j0123456789ab | it misses the point | poor'))).toBe(
      '… poor … it misses the point',
    );
  });
});

describe('groups', () => {
  const sizesOf = (...texts) => groupAlike(texts.map((text) => ({ text }))).groups.map(({ members }) => members.length);

  it('part frames by type, and leave to the templates what only looks like one', () => {
    expect(
      sizesOf('{"type":"open","a":"b","c":"d"}', '{"type":"close","a":"b","c":"d"}', '{"x":1,"type":"open"}'),
    ).toEqual([2]);
    expect(sizesOf('{"a":1,"b":"x"}', '{"b":"y","a":2}', '{"c":1}')).toEqual([2]);
    expect(sizesOf('Agent 7 | online', 'Agent 8 | online')).toEqual([2]);
  });

  it('take no time for a type', () => {
    expect(sizesOf('{"t":"2026-01-01T10:00","kind":"up"}', '{"kind":"up","t":"2026-01-01T11:00"}')).toEqual([2]);
  });

  it('hold each of a repeated text exactly once', () => {
    holds(fc.array(framelike), (texts) => {
      const items = [...texts, ...texts].map((text) => ({ text }));
      const members = groupAlike(items).groups.flatMap((group) => group.members);
      expect([members.length, new Set(members).size]).toEqual([items.length, items.length]);
    });
  });
});

describe('slots', () => {
  const slotsOf = (...texts) => texts.map(slotsIn(texts)).map((slots) => Object.fromEntries(slots));

  it('are named by the words around them', () => {
    expect(slotsOf('I do back it, vote=yes', 'I do not back it, vote=no')).toEqual([
      { 'vote= _': 'yes' },
      { 'do _ back': 'not', 'vote= _': 'no' },
    ]);
    expect(slotsOf('私は赤に投票', '私は青に投票')).toEqual([{ 'は _に': '赤' }, { 'は _に': '青' }]);
  });

  it('differ wherever the texts do', () => {
    const text = fc.array(fc.constantFrom('a', 'b', 'c', 'd'), { maxLength: 8 }).map((words) => words.join(' '));
    holds(fc.uniqueArray(text, { maxLength: 6 }), (texts) => {
      expect(new Set(slotsOf(...texts).map((slots) => JSON.stringify(slots))).size).toBe(texts.length);
    });
  });
});

describe('a tally', () => {
  const tallyOf = (objects) => tally(objects, (object) => new Map(Object.entries(object)));
  const counts = ({ values }) => values.map(({ value, holders }) => `${value} ${holders.length}`);

  it('puts the field that divides the group first, and counts no serial numbers or hashes', () => {
    const ballot = (n) => ({
      id: `v-${n}`,
      hash: `${n}`.padStart(20, 'f'),
      poll: n ? 'p' : 'q',
      vote: n % 4 ? 'no' : 'yes',
    });
    expect(tallyOf(range(0, 39).map(ballot)).columns.map(counts)).toEqual([
      ['no 30', 'yes 10'],
      ['p 39', 'q 1'],
      [],
      [],
    ]);
  });

  it('puts an outcome first, although only one differs', () => {
    const jobs = range(1, 30).map((n) => ({ shard: `${n % 3}`, status: n === 7 ? 'failed' : 'ok' }));
    expect(counts(tallyOf(jobs).columns[0])).toEqual(['ok 29', 'failed 1']);
  });

  it('keeps the real fields although the first member has hundreds of its own', () => {
    const junk = Object.fromEntries(range(1, 300).map((n) => [`junk${n}`, 'x']));
    const { columns, others } = tallyOf([junk, ...range(1, 50).map((n) => ({ vote: n % 2 ? 'yes' : 'no' }))]);
    expect([counts(columns[0]), others]).toEqual([['yes 25', 'no 25'], { varying: 269, same: 0, isLowerBound: false }]);
  });

  it('keeps them after more names than it can count, and says that it lost count', () => {
    const junk = range(1, 40).map((m) => Object.fromEntries(range(1, 400).map((n) => [`junk${m}-${n}`, 'x'])));
    const { columns, others } = tallyOf([...junk, ...range(1, 50).map((n) => ({ pick: n % 2 ? 'elm' : 'oak' }))]);
    expect([counts(columns[0]), others.isLowerBound]).toEqual([['elm 25', 'oak 25'], true]);
  });
});

it('tells counted values apart, however little room they have', () => {
  const labelsOf = (...values) =>
    distinctItems(
      values.map((value) => new Untrusted(value)),
      4,
    );
  expect(labelsOf('d-autumn-fair-crew-ash', 'd-autumn-fair-crew-willowherb')).toEqual(['…-crew-ash', '…-crew-willow…']);
  expect(labelsOf(`0x${'a'.repeat(30)}1`, `0x${'a'.repeat(30)}2`)).toEqual(['0xaaaaaa…aaaaa1', '0xaaaaaa…aaaaa2']);
});

it('reads any text back from its JSON escapes', () => {
  holds(fc.string({ unit: 'grapheme' }), (text) => {
    fc.pre(!text.includes('\\'));
    const escaped = JSON.stringify(text).replace(
      /[^ -~]/g,
      (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );
    expect(withoutEscapes(escaped)).toBe(`"${text}"`);
  });
});
