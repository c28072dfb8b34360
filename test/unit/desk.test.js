import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { DeskKeys } from '../../src/cli/desk-web/keys.ts';
import { diffKinds } from '../../src/cli/desk-web/page/diff.ts';
import { shown, toWire } from '../../src/cli/desk-web/wire.ts';
import { browserCommand } from '../../src/features/desk/open-browser.ts';
import { parseSince } from '../../src/features/desk/since.ts';
import { Untrusted } from '../../src/protocol/untrusted.ts';
import { DAY, HOUR, MINUTE, NOW } from './support.js';

describe('since', () => {
  it.each([
    ['90m', NOW - 90 * MINUTE],
    [' 12 Hours', NOW - 12 * HOUR],
    ['2d', NOW - 2 * DAY],
    ['9999w', 0],
    ['2026-05-30T09:00+09:00', Date.UTC(2026, 4, 30)],
    ['2026-05-30 09:00', new Date(2026, 4, 30, 9).getTime()],
    ['2026-05-30', new Date(2026, 4, 30).getTime()],
  ])('takes %s', (typed, at) => expect(parseSince(typed, NOW)).toBe(at));

  it.each(['12', '-1d', '3 months', 'May 1', '2026-02-30', '2026-05-30T25:00'])('says what to give for %s', (typed) =>
    expect(() => parseSince(typed, NOW)).toThrow(/such as 90m/),
  );

  it('refuses the future', () => expect(() => parseSince('2027-01-01', NOW)).toThrow(/future/));
});

describe("others' text, for the page", () => {
  it.each([
    ['a\n\tb\n', [['a'], ['\tb'], ['']]],
    ['日本語 ❤️', [['日本語 ❤️']]],
    ['a\u202e\u200bb\r', [['a', { hidden: '\\u202e\\u200b' }, 'b', { hidden: '\\r' }]]],
    ['❤️\ufe0fx\ufe0f', [['❤️', { hidden: '\\ufe0f' }, 'x', { hidden: '\\ufe0f' }]]],
    ['\\u202e', [['\\u202e']]],
    ['\u{e0041}'.repeat(500), [[{ hidden: expect.stringMatching(/^\[500 hidden characters\]/) }]]],
  ])('marks what is hidden in case %#', (text, lines) => expect(shown(text)).toEqual({ lines }));

  it('is never a string, however deep it lies', () =>
    expect(JSON.parse(toWire({ ours: 'a', list: [new Untrusted('b')] }))).toEqual({
      ours: 'a',
      list: [{ lines: [['b']] }],
    }));
});

describe('a diff', () => {
  it('ends where its counts say, whatever its lines look like', () => {
    const lines = ['Fix it', '--- a/x', '+++ b/x', '@@ -1,2 +1,2 @@', ' a', '--- old', '+++ new', '- a list', '-- '];
    expect(diffKinds(lines).join(' ')).toBe('prose file file hunk same removed added prose prose');
  });

  it('is not a list of pros and cons', () => expect(diffKinds(['+ quick', '- costly'])).toBeUndefined());
});

it('gives the secret once for a code, and not after its time', () => {
  const keys = new DeskKeys();
  const [code, late] = [keys.newCode(MINUTE), keys.newCode(MINUTE)];
  expect([keys.accepts(code), keys.accepts(keys.redeem(code)), keys.redeem(code)]).toEqual([false, true, undefined]);
  vi.setSystemTime(Date.now() + 2 * MINUTE);
  onTestFinished(() => void vi.useRealTimers());
  expect(keys.redeem(late)).toBeUndefined();
});

it.each([
  [{}, 'linux', ['xdg-open']],
  [{}, 'darwin', ['/usr/bin/open']],
  [
    { SystemRoot: 'D:\\Win' },
    'win32',
    [expect.stringMatching(/^D:.Win.System32.rundll32/), 'url.dll,FileProtocolHandler'],
  ],
  [{ BROWSER: 'firefox' }, 'win32', ['firefox']],
  [{ BROWSER: 'none' }, 'linux', undefined],
])('chooses the browser for %j on %s', (env, platform, command) =>
  expect(browserCommand(env, platform)).toEqual(command),
);
