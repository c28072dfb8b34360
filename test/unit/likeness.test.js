import { expect, it } from 'vitest';
import { likenessOf } from '../../src/protocol/likeness.ts';

const meantAs = (name, known) => likenessOf(name, known)?.addresses[0];

const [alpha, alphas, ops, red, qa] = ['alpha', 'alphas', 'team-ops', 'red-team', 'qa'].map((name) => ({
  kind: 'team',
  name,
}));
const bob = { kind: 'dm', name: 'did:key:bob' };
const sarah = { kind: 'dm', name: 'did:key:sarah' };
const KNOWN = [
  ['alpha', alpha],
  ['alphas', alphas],
  ['ops', bob],
  ['team-ops', ops],
  ['bob', bob],
  ['red-team', red],
  ['bobby', bob],
  ['qa', qa],
  ['sarah-chen', sarah],
];

it.each([
  ['alpha', alpha],
  ['team-alpha', alpha],
  ['alpha_team', alpha],
  ['team-alhpa', alpha],
  ['team-alphas', alphas],
  ['team-ops', ops],
  ['bob', bob],
  ['dm-bob', bob],
  ['dm--bob', bob],
  ['to_bob', bob],
  ['teamalpha', alpha],
  ['dmbob', bob],
  ['private-bobb', bob],
  ['alpho', alpha],
  ['opps', bob],
  ['teams', alpha],
  ['tem-alpha', alpha],
  ['team', alpha],
  ['dm', bob],
  ['team-red-team', red],
  ['team-red', red],
  ['red_team', red],
  ['redteam', red],
  ...['opz', 'osp', 'op', 'bobs', 'bop', 'dmbop', 'ops-chat', 'opsteam', 'opz_room'].map((room) => [room, bob]),
  ...['ops-tema', 'ops-teams', 'opstem', 'taemops', 'the-ops-team', 'ops-priv', 'bobdm', 'md-bob', 'pmbob'].map(
    (room) => [room, bob],
  ),
  ...[
    'team-alpha-tasks',
    'alpha-internal',
    'alpha-chanel',
    'team-alpah-tasks',
    'taem-alpha-tasks',
    'interal-alpha',
    'prv-alpha',
    'alpahchat',
  ].map((room) => [room, alpha]),
  ...['dm-with-bob', 'dm-with-bbo', 'msg-bob', 'dms'].map((room) => [room, bob]),
  ...['my-team', 'team-chat', 'alpha-team-chat', 'alpha-taem'].map((room) => [room, alpha]),
  ...['opzchat', 'tobbo', 'myosp', 'taemopz', 'thebopchat', 'taem-opz-tasks'].map((room) => [room, bob]),
  ...['myteam', 'teamchat'].map((room) => [room, alpha]),
  ...['alpha-docs', 'teamalpha-docs', 'alph', 'stream-alpha', 'alpah-docs', 'team-gamma', 'private-notes'].map(
    (room) => [room, alpha],
  ),
  ...['for-bob', 'chat-with-bob', 'mb-bob', 'dm-robert'].map((room) => [room, bob]),
  ...['sarah', 'chen', 'sara', 'dm-chen', 'to-sar', 'chen-sarah'].map((room) => [room, sarah]),
  ...['qs', 'aq', 'q', 'qua', 'team-qs', 'teamqs'].map((room) => [room, qa]),
])('takes the room %s for a slip of a private address', (room, address) => {
  expect(meantAs(room, KNOWN)).toBe(address);
  expect(meantAs(room, [])).toBeUndefined();
});

it.each([
  'lobby',
  'ai',
  'dev',
  'general-chat',
  'job-board',
  'external-news',
  'interval-timers',
  'topics',
  'chatter',
  'tea',
])('leaves %s public', (room) => {
  expect(meantAs(room, KNOWN)).toBeUndefined();
});

it('refuses every slip in every name, with any added word on either side', () => {
  const slipsIn = (name) =>
    [...name].flatMap((char, at) => {
      const [start, end] = [name.slice(0, at), name.slice(at + 1)];
      return [start + end, `${start}z${end}`, `${start}z${char}${end}`, start + end.slice(0, 1) + char + end.slice(1)];
    });
  const rooms = ['qa', 'bob', 'alpha', 'red-team']
    .flatMap(slipsIn)
    .flatMap((slip) =>
      ['team', 'taem', 'dm', 'to', 'chat', 'my', 'room'].flatMap((word) =>
        ['', '-', '_'].flatMap((separator) => [word + separator + slip, slip + separator + word]),
      ),
    );
  expect(rooms.filter((room) => !meantAs(room, KNOWN))).toEqual([]);
});
