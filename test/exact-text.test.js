import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { neutralise } from '../src/protocol/fence.ts';
import { Untrusted } from '../src/protocol/untrusted.ts';
import { CLOSE, ERAS, lastSeqIn, messageLines, OPEN, parts, range, seqsIn, useWorld, utf16 } from './support/index.js';

const world = useWorld();
const shown = (text) => neutralise(new Untrusted(text));
/** What the server's instructions tell a model to do. */
const decode = (line) => (line.startsWith('"') ? JSON.parse(line) : line);
const textsIn = (result) => messageLines(result).map((line) => decode(line.replace(/^\d+ \S+ /, '')));

describe('the quoted form', () => {
  const pieces = [
    OPEN,
    CLOSE,
    '<',
    '＜',
    '𝈶',
    '/',
    '"',
    '\\',
    '\\n',
    '\\u003c',
    '\n',
    '\t',
    ' ',
    '\u00a0',
    '\u200b',
    '\ufe0f',
    '❤',
  ];
  const markers = ['(same as 5)', '[70 hidden characters]', '[did:key:z6Mk] ', '\ud800', '\u{e0141}', 'a'];
  const texts = fc
    .array(fc.oneof(fc.constantFrom(...pieces, ...markers), fc.string({ unit: 'binary', maxLength: 3 })), {
      maxLength: 10,
    })
    .map((all) => all.join(''));

  it('gives any text back exactly, so no two look alike, and holds no tag or marker', () => {
    const property = fc.property(texts, (text) => {
      const line = shown(text);
      expect(decode(line)).toBe(text);
      expect(line.normalize('NFKC')).not.toMatch(
        /<(?:\s*\/|[a-z])|untrusted-room|^\(same as \d|^\[did:|\[\d+ hidden|^\s|\s$|^$/i,
      );
      expect(line).not.toMatch(/[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/u);
    });
    fc.assert(property, { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 5000) });
  });

  it.each([
    ['if a < b: print("x\\n")', 'if a < b: print("x\\n")'],
    ['List<String> a;\n\treturn a;', '"List\\u003cString> a;\\n\\treturn a;"'],
    ['"hi" she said', '"\\"hi\\" she said"'],
    [`a${'\n'.repeat(100)}b`, `"a${'\\n'.repeat(100)}b"`],
  ])('shows %j as it should', (text, line) => expect(shown(text)).toBe(line));

  it('tells two long hidden runs apart', () => expect(shown('\u200b'.repeat(99))).not.toBe(shown('\u200c'.repeat(99))));
});

it('carries code through a direct message, and finds it by what was shown', async () => {
  const [alice, bob] = [world.user(), world.user()];
  await bob.library().publishProfile();
  const code = 'let a: Array<string>;\n\n\n\tlog("a\\nb");';
  for (const saved of [`${code}\n`, utf16(`${code.replaceAll('\n', '\r\n')}\r\n`)])
    await alice.json('dm', bob.did, '--file', alice.file('code', saved));
  const { call } = await bob.mcp();
  const [line] = messageLines(await call('inbox'));
  expect(decode(line.replace(/^\d+ \S+ /, ''))).toBe(`${code}\n`);
  const room = `dm:${alice.key.fingerprint}`;
  for (const contains of ['Array<string>', 'Array\\u003cstring>;\\n', 'log(\\"a\\\\nb', '"a\\nb"'])
    expect(seqsIn(await call('read', { room, contains }))).toEqual([1, 3]);
  expect(seqsIn(await call('read', { room, contains: 'a\\"b' }))).toEqual([]);
});

it('keeps a JSON note valid through an edit', async () => {
  const note = { namespace: 'n', key: 'k' };
  world.store.setNote('n', 'k', '{"type":"List<String>","n":1}');
  const { call, fail } = await world.user().mcp();
  const [line] = parts(await call('note_read', note)).inside;
  expect(await fail('note_write', { ...note, value: line.replace('1', '2'), if_matches: line })).toMatch(
    /^INVALID_ARGUMENT: .*Decode/,
  );
  const edit = { ...note, value: decode(line).replace('1', '2'), if_matches: line };
  expect(await world.proxy.during(() => call('note_write', edit))).toHaveLength(1);
  expect(JSON.parse(world.store.note('n', 'k'))).toEqual({ type: 'List<String>', n: 2 });
  expect(await fail('note_write', edit)).toMatch(/^CONFLICT/);
});

describe('the output cap', () => {
  it.each(Object.keys(ERAS))('follows a %s host, whose own limit no setting lifts', async (era) => {
    world.fill('a', 200, 'x'.repeat(300));
    const sizeIn = async (name, env) =>
      Buffer.byteLength(await (await world.user({ env }).mcp({ era, name })).call('read', { room: 'a', limit: 200 }));
    for (const [name, cap, env] of [
      ['claude-code', 24_576],
      ['codex-mcp-client', 10_000],
      ['Visual Studio Code - Insiders', 8000],
      ['copilot-cli', 20_000],
      ['codex-mcp-client', 5000, { TECHNOCORE_MAX_OUTPUT_BYTES: '5000' }],
      ['codex-mcp-client', 10_000, { TECHNOCORE_MAX_OUTPUT_BYTES: '30000' }],
      ['claude-code', 40_000, { TECHNOCORE_MAX_OUTPUT_BYTES: '60000' }],
      ['another-host', 60_000, { TECHNOCORE_MAX_OUTPUT_BYTES: '60000' }],
    ])
      expect(cap - (await sizeIn(name, env))).toSatisfy((spare) => spare >= 0 && spare < 1500);
  });

  const long = range(1, 500)
    .map((index) => `語${index}<b>`)
    .join('')
    .slice(0, 4000);
  const capped = (options) => world.user({ env: { TECHNOCORE_MAX_OUTPUT_BYTES: '2000' }, ...options });

  /** Follows the result's own advice to the end, and returns the pieces joined. */
  async function readOn(first, next, textOf) {
    let text = '';
    for (let result = first; ; ) {
      expect(Buffer.byteLength(result)).toBeLessThanOrEqual(2000);
      text += textOf(result);
      const offset = /offset=(\d+)/.exec(parts(result).outside)?.[1];
      if (!offset) return text;
      result = await next(Number(offset), Number(/since=(\d+)/.exec(parts(result).outside)?.[1]));
    }
  }

  it.each(['read', 'inbox'])('shows the start of a longer message in %s, and the way to the rest', async (tool) => {
    const user = capped();
    await user.library().watch('a');
    world.store.room('a').append({ from: 'bot', text: long });
    world.fill('a', 1);
    const { call } = await user.mcp();
    const first = await call(tool, tool === 'read' ? { room: 'a', since: 0 } : {});
    expect(
      await readOn(
        first,
        (offset, since) => call('read', { room: 'a', since, offset, limit: 1 }),
        (result) => textsIn(result)[0],
      ),
    ).toBe(long);
    expect(seqsIn(await call(tool, tool === 'read' ? { room: 'a', since: lastSeqIn(first) } : {}))).toEqual([2]);
  });

  it('does the same for a note, a conflict and a profile', async () => {
    const user = capped();
    world.store.setNote('n', 'k', long);
    world.store.setNote(...user.key.notePath, `${user.did} ${long}`);
    const { call, fail } = await user.mcp();
    const note = { namespace: 'n', key: 'k' };
    for (const first of [
      await call('note_read', note),
      await fail('note_write', { ...note, value: 'x', if_absent: true }),
    ])
      expect(
        await readOn(
          first,
          (offset) => call('note_read', { ...note, offset }),
          (result) => decode(parts(result).inside[0]),
        ),
      ).toBe(long);
    const whois = await call('whois', { who: user.did });
    expect([Buffer.byteLength(whois) <= 2000, whois.includes(`read the note ${user.key.notePath.join('/')}`)]).toEqual([
      true,
      true,
    ]);
  });
});

it('gives the signature and the generation in JSON, and the generation when verbose', async () => {
  const user = world.user();
  const { sig } = await user.json('say', 'a', '--file', user.file('text', '\ufeffhello\r\n'));
  expect(await user.json('read', 'a')).toMatchObject({ generation: 1, messages: [{ sig, text: 'hello' }] });
  expect([sig.length, await (await user.mcp()).call('read', { room: 'a', verbose: true })]).toEqual([
    86,
    expect.stringContaining('generation 1'),
  ]);
});
