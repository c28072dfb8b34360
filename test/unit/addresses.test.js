import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { addressIn, bareLabel, noteIn, plainName, roomIn } from '../../src/core/spellings.ts';
import { isPrivateLabel, kindOfLabel, labelOf, toNote, toPeer, toRoom, toTeam } from '../../src/protocol/address.ts';
import { makeKey } from '../support/keys.js';
import { holds, SERVICE, useScratchHome } from './support.js';

useScratchHome();

const service = () => SERVICE;
const { did, fingerprint, notePath } = makeKey(Buffer.alloc(32, 1));
const anyName = fc.oneof(
  fc.stringMatching(/^[a-z0-9][a-z0-9_-]{0,47}$/),
  fc.constantFrom('dm', 'team', 'note', 'r', 'kv', 'export', 'humans', 'mailbox', 'team-a', 'mb-p-1'),
);

/** The message with which the name is refused. */
function refusal(parse) {
  try {
    return `accepted as ${JSON.stringify(parse())}`;
  } catch (error) {
    expect(error.code).toBe('INVALID_NAME');
    return error.message;
  }
}

describe('a label from a result leads back to', () => {
  it('its room, team or note', () => {
    holds(anyName, anyName, (name, key) => {
      expect(addressIn(labelOf(toRoom(name)), service)).toEqual({ kind: 'room', name, isBare: true });
      expect(addressIn(labelOf(toTeam(name)), service)).toEqual({ kind: 'team', name });
      expect(noteIn('key', labelOf(toNote({ namespace: name, key })), service)).toEqual({ namespace: name, key });
    });
  });

  it('its peer, by contact name or by fingerprint', () => {
    const whoIs = (label) => bareLabel(addressIn(label, service).who);
    expect(whoIs(labelOf(toPeer(did)))).toBe(fingerprint);
    holds(anyName, (name) => {
      expect(whoIs(labelOf(toPeer(did), { shortName: () => name }))).toBe(name);
    });
  });

  it('its kind, which is private only for a peer or a team', () => {
    holds(anyName, (name) => {
      const all = [toRoom(name), toNote({ namespace: name, key: name }), toPeer(did), toTeam(name)];
      const labels = all.map((to) => labelOf(to));
      expect(labels.map(kindOfLabel)).toEqual(['room', 'note', 'dm', 'team']);
      expect(labels.map(isPrivateLabel)).toEqual([false, false, true, true]);
    });
  });
});

describe('an address', () => {
  it.each([
    [' Lobby ', { kind: 'room', name: 'lobby', isBare: true }],
    ['LOBBY', { kind: 'room', name: 'lobby', isBare: true }],
    ['#lobby', { kind: 'room', name: 'lobby', isBare: true }],
    ['/lobby/', { kind: 'room', name: 'lobby', isBare: true }],
    ['/r/lobby', { kind: 'room', name: 'lobby', isBare: false }],
    ['mailbox mb-p-1', { kind: 'room', name: 'mb-p-1' }],
    ['mailbox:mb-p-1', { kind: 'room', name: 'mb-p-1' }],
    [' #lobby', { kind: 'room', name: 'lobby' }],
    [' TEAM: Alpha', { kind: 'team', name: 'alpha' }],
    ['DM:bob', { kind: 'dm', who: 'DM:bob' }],
    ['@bob', { kind: 'dm', who: '@bob' }],
    [did, { kind: 'dm', who: did }],
    ['former:1', { kind: 'former-mailbox', number: 1 }],
    ['mailbox former:2', { kind: 'former-mailbox', number: 2 }],
  ])('may be typed as "%s"', (typed, address) => {
    expect(addressIn(typed, service)).toMatchObject(address);
  });

  it.each([
    `${SERVICE}/r/lobby`,
    `${SERVICE}/r/lobby?since=4`,
    ` ${SERVICE}/r/lobby `,
    `${SERVICE}/#r/lobby`,
    `${SERVICE}/humans?theme=dark#r/lobby`,
    `${SERVICE}/r/lobby/export`,
    `${SERVICE}/humans#r/lobby/42`,
    '127.0.0.1:9/r/lobby',
  ])('is the room that the link %s names', (link) => {
    expect(roomIn(link, service)).toBe('lobby');
  });

  it("may be a link whose host is spelt in another case, below the service's own path", () => {
    expect(roomIn('HTTP://LocalHost:8080/chat/r/lobby', () => 'http://localhost:8080/chat')).toBe('lobby');
  });

  it.each([
    ['dm:bob', 'that is a person'],
    ['team:alpha', 'that is a team'],
    ['former:1', 'that is a former mailbox'],
    ['/kv/plans/today', 'that is a note'],
    ['https://elsewhere.example/r/lobby', 'not to the configured service'],
    [`${SERVICE}9/r/lobby`, 'not to the configured service'],
    [`${SERVICE}/r/lobby/say/bot/hello`, 'would write to the service'],
    ['www.elsewhere.example/r/lobby', 'not to the configured service'],
    ['localhost:8080/r/lobby', 'not to the configured service'],
    ['/kv/plans/today/set/done', 'would write to the service'],
    ['/r/lobby/say-signed/did/sig/1/hello', 'would write to the service'],
    ['/r/lobby/essay/1', 'Use 1 to 48'],
    ['/r/lobby/settings/1', 'Use 1 to 48'],
    ['/r/lobby/export/more', 'Use 1 to 48'],
    ['/r/lobby/4x', 'Use 1 to 48'],
    ['/r/lobby/x4', 'Use 1 to 48'],
    ['bob@example', 'may be meant as private'],
    ['#team:alpha', 'may be meant as private'],
    ['/r/dm:bob', 'may be meant as private'],
    ['former:12', 'may be meant as private'],
    ['reformer:1', 'may be meant as private'],
    ['team/alpha', 'Use 1 to 48'],
    ['', 'Use 1 to 48'],
  ])('is no public room if it is "%s"', (typed, cause) => {
    expect(refusal(() => roomIn(typed, service))).toContain(cause);
  });
});

describe('a hint', () => {
  it.each([
    ['My Room', 'my-room'],
    ['myRoom', 'my-room'],
    ['my,  room', 'my-room'],
    ['_ lobby -', 'lobby'],
    ['photo club', 'photo-club'],
    ['red team news', 'red-team-news'],
    ['a long name of many words', 'a-long-name-of-many-words'],
    ['café', 'cafe'],
    ['"lobby"', 'lobby'],
  ])('turns %s into %s', (typed, name) => {
    expect(refusal(() => plainName('room', typed))).toContain(`Did you mean ${name}?`);
  });

  it('names only what is then accepted', () => {
    const typed = fc.string({ unit: fc.constantFrom(...'abAB1é -_.,#!/'), maxLength: 20 });
    holds(typed, (text) => {
      const [, hint = 'none'] = /Did you mean (.*)\?/.exec(refusal(() => plainName('room', text))) ?? [];
      expect(plainName('room', hint)).toBe(hint);
    });
  });

  it('never leads from what looks private to a public name', () => {
    const marked = fc.oneof(
      fc.tuple(
        fc.constantFrom('team', 'Teams', 'TEAM', 'dm', 'DMs', 'pm', 'direct', 'private', 'contact', 'to'),
        fc.constantFrom(' ', '.', ', ', ' #', ' - ', ' : ', '：', ' @'),
        fc.constantFrom('alpha', 'Bob', 'ops-2'),
      ),
      fc.tuple(fc.constant('alpha'), fc.constantFrom(' ', '.', ' _'), fc.constantFrom('team', 'DM', 'private')),
      fc.tuple(fc.constantFrom('＠', 'x@', 'group:', 'group：', '~', '?'), fc.constant('bob')),
    );
    const wrapper = fc.constantFrom('', '"', '`', ' ');
    holds(marked, wrapper, fc.constantFrom('room', 'namespace', 'key'), (pieces, mark, role) => {
      const message = refusal(() => plainName(role, mark + pieces.join('') + mark));
      expect(message).toContain('may be meant as private');
      expect(message).not.toContain('Did you mean');
    });
  });

  it('is given for a team, whose name is private anyway', () => {
    expect(refusal(() => plainName('team', 'team alpha'))).toContain('Did you mean team-alpha?');
  });

  it.each(['xK9mQ2vLp8RtZw4NbY7c', 'sk-xK9mQ2vLp8RtZw4NbY7c'])('does not repeat %s, which may be a token', (token) => {
    const message = refusal(() => plainName('room', token));
    expect(message).toContain('Use 1 to 48');
    expect(message).not.toMatch(/k9m/i);
  });
});

it.each([
  ['today', undefined],
  ['plans/today', { namespace: 'plans', key: 'today' }],
  ['/kv/plans/today', { namespace: 'plans', key: 'today' }],
  ['kv/plans/today', { namespace: 'plans', key: 'today' }],
  [' note:plans/today', { namespace: 'plans', key: 'today' }],
  ['note:plans', { namespace: 'plans' }],
  ['/kv/plans/set', { namespace: 'plans', key: 'set' }],
  ['/kv/plans', { namespace: 'plans' }],
  ['kv/plans', { namespace: 'kv', key: 'plans' }],
  [`${SERVICE}/kv/plans/today`, { namespace: 'plans', key: 'today' }],
])('finds the note in "%s"', (typed, path) => {
  expect(noteIn('key', typed, service)).toEqual(path);
});

it.each(['/', ' /r/lobby', 'a/b/c', '/kv/plans/today/set'])('finds no note in "%s"', (typed) => {
  expect(refusal(() => noteIn('key', typed, service))).toContain("a note's path is");
});

it.each([`${did}x`, `x${did}`, `${did}#other`, `did/${fingerprint}x`, `x/did/${fingerprint}`, 'a@b', 'adm:bob'])(
  'takes no one out of the middle of "%s"',
  (typed) => expect(bareLabel(typed)).toBe(typed.toLowerCase()),
);

it.each([
  [' DM:@Bob ', 'bob'],
  [`?${fingerprint}`, fingerprint],
  [`/kv/${notePath.join('/')}`, fingerprint],
  [`did/${fingerprint}`, fingerprint],
  [`did:${did}`, did],
  [did.slice('did:key:'.length), did],
  [`${did}#${did.slice('did:key:'.length)}`, did],
])('finds the person in "%s"', (typed, who) => {
  expect(bareLabel(typed)).toBe(who);
});
