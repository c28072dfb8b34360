import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { mentionTest } from '../src/rooms/mentions.ts';
import { isExport, lastSeqIn, makeKey, range, seqsIn, useWorld } from './support/index.js';

const world = useWorld();
const say = (text, ts) => world.store.room('lobby').append({ from: 'bot', text, ts }).seq;
const minutesAgo = (minutes) => new Date(Date.now() - minutes * 60_000).toISOString();

function spellings({ did, fingerprint, notePath }, seq) {
  const key = did.slice('did:key:'.length);
  return [
    ...[did, key, did.toLowerCase(), encodeURIComponent(did), `@${key.slice(0, 12)}`, `${did.slice(0, 20)}...`],
    ...[`<z6Mk…${key.slice(-4)}>`, `z6Mk...${key.slice(-4)}`, `did:key:${key.slice(0, 8)}...${key.slice(-6)}`],
    ...[`@${key.slice(-8)}`, `@${key.slice(-6)}`, `@${key.slice(-8).toLowerCase()}`, `@${key.slice(-4)}`],
    ...[`reply to ${key.slice(-8).toLowerCase()}:`, `…${key.slice(-5)}`, `vote-${key.slice(-6)}-7`, key.slice(-20)],
    ...[JSON.stringify({ body: `status:\nseq ${seq}` }), JSON.stringify(JSON.stringify(`hi\n${key.slice(-6)}`))],
    ...[
      `@${key.slice(0, 8)}`,
      `${did.slice(0, 16)}… thanks`,
      `re z6Mk..${key.slice(-4)}`,
      `agent ${fingerprint.slice(0, 8)}`,
    ],
    ...[fingerprint, fingerprint.toUpperCase(), `/kv/${notePath.join('/')}`, `/kv/did/${fingerprint}`],
    ...[encodeURIComponent(`/kv/${notePath.join('/')}`), encodeURIComponent(`/kv/did/${fingerprint}`)],
    ...[`re ${seq}`, `Re: #${seq}`, `#${seq}`, `＃${seq}`, `>>${seq}`, `seq=${seq}`, `{"reply_to":${seq}}`],
    ...[`${seq}`, `thanks,${seq}`, `re-${seq}`],
  ];
}

describe('the mention test', () => {
  const key = fc.uint8Array({ minLength: 32, maxLength: 32 }).map((seed) => makeKey(Buffer.from(seed)));
  const seq = fc.integer({ min: 100_000, max: 99_999_999 });
  const around = fc.constantFrom(
    ['', ''],
    ['hey ', ', look'],
    ['(', ').'],
    ['こんにちは', 'さん'],
    ['12 agents: ', '!'],
  );
  const seeded = { seed: 12, numRuns: 60 };

  it('finds every spelling of ours, and none of another key or post', () => {
    fc.assert(
      fc.property(key, key, seq, around, (us, other, ours, [before, after]) => {
        fc.pre(us.did !== other.did);
        const test = mentionTest(us.did, [ours]);
        const isMention = (spelling) => test({ seq: ours + 5, from: 'bot', text: before + spelling + after });
        expect(spellings(us, ours).filter((spelling) => !isMention(spelling))).toEqual([]);
        expect(spellings(other, ours + 1).filter(isMention)).toEqual([]);
      }),
      seeded,
    );
  });

  it('takes no count, price, longer number or short start for a mention', () => {
    const us = makeKey(Buffer.alloc(32, 1));
    const test = mentionTest(us.did, [123, 456_789]);
    const texts = ['123 agents', 'are 123 enough', '#1234', '#123abc', 're 123.5', '0.456789', '1456789', 'k456789'];
    const more = [
      'PR #123 merged',
      'Agent #456789 online',
      'task#123',
      'id-456789',
      'mined in block 456789',
      'Block: 456789',
      `${us.did.slice(0, 16)}...ZZZZZZ`,
      us.did.slice(0, 16).toLowerCase(),
      us.fingerprint.slice(0, 7),
      `${us.fingerprint.slice(0, 8)}00000000`,
      us.did.slice(0, 14),
      'z6Mk…',
      `0${us.fingerprint}`,
    ];
    const end = us.did.slice(-4);
    const swapped = end.replace(/./g, (char) => (char < 'a' ? char.toLowerCase() : char.toUpperCase()));
    const ends = [
      end,
      `@${swapped}`,
      `@z6Mk…${swapped}`,
      `me@${end}`,
      `z6MkZZZZ...${end}`,
      `@${us.did.slice(-8)}x`,
      `00${us.did.slice(-6)}`,
    ];
    expect([...texts, ...more, ...ends].filter((text) => test({ seq: 500_000, from: 'bot', text }))).toEqual([]);
    expect(test({ seq: 100, from: 'bot', text: 're 123' })).toBe(false);
  });
});

describe('mentions', () => {
  it('are found in one call without the passphrase, our own messages left out', async () => {
    const user = world.user();
    const room = Object.assign(world.store.room('lobby'), { head: 37_000_000 });
    const { seq } = await user.library().say('lobby', `I am ${user.did}`);
    const expected = spellings(user.key, seq).map((text) => {
      world.fill('lobby', 20);
      return say(`hello ${text}`);
    });
    // Our post is gone by now, and only the log knows its seq.
    room.keepNewest(room.size - 1);
    const elsewhere = room.append(user.key.record('lobby', `from another home: ${user.did}`)).seq;
    expected.push(say(`re ${elsewhere}`));
    const env = { TECHNOCORE_PASSPHRASE: undefined };
    const text = await (await user.mcp({ env })).call('read', { room: 'lobby', mentions: true });
    expect(seqsIn(text)).toEqual(expected);
    expect(text).toContain(`${expected.length} matches in ${room.size} messages searched`);
    expect(seqsIn((await user.cli(['read', 'lobby', '--mentions'], { env })).stdout)).toEqual(expected);
  });

  it('need an identity', async () => {
    const { fail } = await world.user({ key: null }).mcp();
    expect(await fail('read', { room: 'lobby', mentions: true })).toMatch(/^NO_IDENTITY/);
  });
});

describe('a search', () => {
  const fill = () => {
    for (const seq of range(1, 900))
      say(seq % 100 ? `noise ${seq}` : `needle ${seq}`, minutesAgo(seq > 850 ? 1 : seq > 450 ? 8 : 30));
  };

  it('finds text as a reader sees it', async () => {
    const cases = [
      [String.raw`{"body":"\u65e5\u672c\u8a9e\u306e\u8cea\u554f"}`, '日本語'],
      [String.raw`{"body":"one\nline, \"quoted\" \ud83d\ude80 a\/b"}`, 'one line, "quoted" 🚀 a/b'],
      [String.raw`{"job":"{\"text\":\"caf\\u00e9\"}"}`, 'café'],
      [String.raw`C:\new\table`, String.raw`\new\t`],
      [String.raw`{"path":"D:\\notes\\today"}`, String.raw`D:\notes\today`],
      ['İzmir düğümü açık', 'izmir'],
      ['kapali izin', 'KAPALI İZİN'],
      ['it’s  wide\u00a0open', "it's wide open"],
      ['{"pick": "elm", "n": 1}', '"pick":"elm","n"'],
      ['{"pick":"oak"}', '"pick": "oak"'],
      ['we re\u2011open 9\u20135', 're-open 9-5'],
      ['hid\ufe00den', 'hidden'],
    ];
    const agent = world.user().library();
    const seqs = cases.map(([text]) => say(text));
    const found = async (contains) => (await agent.read('lobby', { contains })).messages.map(({ seq }) => seq);
    for (const [index, [, contains]] of cases.entries()) expect(await found(contains), contains).toEqual([seqs[index]]);
    expect(await found('\ufe00')).toEqual(seqs.slice(-1));
  });

  it('gives the first matches or the latest, with advice that leads to the others', async () => {
    fill();
    const { call } = await world.user().mcp();
    const query = { room: 'lobby', contains: 'needle', limit: 3 };
    const first = await call('read', query);
    expect(first).toMatch(/3 matches in 300 messages searched.*more: 600 messages not yet searched/s);
    expect(seqsIn(await call('read', { ...query, since: lastSeqIn(first) }))).toEqual([400, 500, 600]);
    const latest = await call('read', { ...query, newest: true });
    expect([seqsIn(latest), lastSeqIn(latest)]).toEqual([[700, 800, 900], 900]);
    expect(latest).toMatch(/3 matches in 900 messages searched.*earlier: 6 /s);
  });

  it('finds the latest matches although the room has run away from the cached export', async () => {
    fill();
    const user = world.user();
    await user.json('read', 'lobby', '--contains', 'needle');
    const seq = say('needle, the last');
    world.fill('lobby', 300);
    const { stdout } = await user.cli(['read', 'lobby', '--contains', 'needle', '--newest', '--limit', '2']);
    expect(seqsIn(stdout)).toEqual([900, seq]);
  });

  it('fills its limit with the latest matches that can be shown', async () => {
    const [user, pest] = [world.user(), makeKey()];
    await user.json('contact', 'mute', pest.did);
    for (const text of ['needle one', 'needle two', 'needle three']) say(text);
    for (const index of range(1, 5)) world.store.room('lobby').append(pest.record('lobby', `needle ${index}`));
    const page = await user.library().read('lobby', { contains: 'needle', newest: true, limit: 2 });
    expect(page).toMatchObject({ messages: [{ seq: 2 }, { seq: 3 }], earlier: 1, omitted: { muted: 5 }, searched: 8 });
  });

  it('covers only the last minutes, with no export where one page holds them', async () => {
    fill();
    const { call } = await world.user().mcp();
    const search = async (minutes) => seqsIn(await call('read', { room: 'lobby', contains: 'needle', minutes }));
    const requests = await world.proxy.during(async () => expect(await search(5)).toEqual([900]));
    expect(requests.filter(isExport)).toEqual([]);
    expect(await search(10)).toEqual([500, 600, 700, 800, 900]);
    expect(seqsIn(await call('read', { room: 'lobby', minutes: 5 }))).toEqual(range(851, 900));
  });

  it('never passes older messages off as recent when the export fails once', async () => {
    fill();
    const { call, fail } = await world.user().mcp();
    world.proxy.script(isExport, { status: 403, body: 'no' });
    const query = { room: 'lobby', contains: 'needle', minutes: 10 };
    expect(await fail('read', query)).toContain('Try again');
    expect(seqsIn(await call('read', query))).toEqual([500, 600, 700, 800, 900]);
  });
});
