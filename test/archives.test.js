import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { copy, makeKey, ROOT, seededRandom, until, useWorld, utf16 } from './support/index.js';

const world = useWorld();
const key = makeKey();
const sign = (count, room = 'a') => {
  for (let index = 0; index < count; index++) world.store.room(room).append(key.record(room, `é "${index}" \\ 🚀`));
};
const served = () => world.store.room('a').export().toString();

describe('export', () => {
  it('is byte-exact, and resumes after a cut at any byte', async () => {
    sign(300);
    const user = world.user();
    const whole = Buffer.from(served());
    const random = seededRandom(1);
    for (const cut of [
      0,
      3,
      whole.indexOf('\n'),
      whole.length - 1,
      whole.length,
      ...[1, 2, 3, 4].map(() => Math.floor(random() * whole.length)),
    ]) {
      const path = user.file('a.jsonl', whole.subarray(0, cut));
      expect((await user.library().export('a', path)).lastSeq).toBe(300);
      expect(readFileSync(path, 'utf8')).toBe(served());
    }
  });

  it('follows, survives a kill, and reports a gap', async () => {
    sign(5);
    const user = world.user();
    const path = user.file('a.jsonl', '');
    const run = user.start(['export', 'a', '--output', path, '--follow']);
    await until(() => world.store.parkedPolls === 1);
    sign(2);
    await until(() => readFileSync(path, 'utf8') === served());
    const kept = served();
    run.child.kill('SIGKILL');
    sign(10);
    world.store.room('a').keepNewest(4);
    expect(await user.cli(['export', 'a', '--output', path])).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/^lost: 8-13 /),
    });
    expect(readFileSync(path, 'utf8')).toBe(kept + served());
  });

  it('continues in a room that was reaped', async () => {
    sign(3);
    const user = world.user();
    const path = user.file('a.jsonl', served());
    world.store.room('a').keepNewest(0);
    expect(await user.library().export('a', path)).toMatchObject({ added: 0, lastSeq: 3, lost: [] });
  });

  it("leaves alone a file that is not this room's archive", async () => {
    sign(3);
    sign(2, 'b');
    world.fill('c', 2);
    const user = world.user();
    const others = ['b', 'c'].map((room) => world.store.room(room).export());
    for (const content of ['my notes', 'my notes\n', utf16(served()), ...others]) {
      const path = user.file('other', content);
      await expect(user.library().export('a', path)).rejects.toMatchObject({ code: 'INVALID_FILE' });
      expect(readFileSync(path)).toEqual(Buffer.from(content));
    }
  });
});

describe('verify', () => {
  function mixedArchive(signed) {
    sign(signed);
    const room = world.store.room('a');
    const original = key.record('a', 'once');
    const weak = {
      from: 'did:key:z6MkeXATEjyXENzBXBxgC5EHk2JE5aqd7qMGGtDpLUH1e2Sj',
      text: 'x',
      nonce: '1',
      sig: `AQ${'A'.repeat(84)}`,
    };
    for (const record of [
      original,
      original,
      { from: 'bot', text: 'x' },
      { from: key.did, text: 'x', nonce: '1' },
      { ...original, text: 'x' },
      weak,
    ])
      room.append(record);
    const counts = {
      verified: signed + 1,
      replayed: 1,
      unsigned: 1,
      uncheckable: 1,
      failed: 2,
      unparsable: 2,
      other: 0,
      missing: 0,
      elsewhere: 0,
      rounded: 0,
      rooms: [{ records: signed + 6, missing: [] }],
    };
    return {
      text: `${served()}{"seq":9,"torn\n${'x'.repeat(300_000)}\n`,
      report: { ...counts, failedLines: [signed + 5, signed + 6], unparsableLines: [signed + 7, signed + 8] },
    };
  }
  const verify = async (user, content, options) => {
    const { code, stdout } = await user.cli(
      ['verify', user.file('a.jsonl', content), '--room', 'a', '--json'],
      options,
    );
    return { code, report: JSON.parse(stdout) };
  };

  it('gives the same counts however the file was saved, and with or without the native addon', async () => {
    const { text, report } = mixedArchive(3000);
    const user = world.user();
    const crlf = text.replaceAll('\n', '\r\n');
    for (const content of [text, `\ufeff${crlf}`, utf16(crlf), `${text}\n\n`])
      expect(await verify(user, content)).toEqual({ code: 1, report });

    copy(join(ROOT, 'dist'), join(user.base, 'dist'));
    user.file('package.json', '{"type":"module"}');
    expect(await verify(user, text, { command: join(user.base, 'dist', 'cli.cjs') })).toEqual({ code: 1, report });
    expect(world.proxy.requests).toEqual([]);
  });

  it('passes a clean archive, and names the room when it is missing or wrong', async () => {
    sign(3);
    const user = world.user();
    const path = user.file('a.jsonl', served());
    expect(await user.cli(['verify', path, '--room', 'a'])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('verified: 3'),
    });
    expect(await user.cli(['verify', path, '--room', 'b'])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('failed: 3 (lines 1, 2, 3)'),
    });
    expect(await user.cli(['verify', path])).toMatchObject({ code: 2, stderr: expect.stringContaining('--room') });
  });
});
