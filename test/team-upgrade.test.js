// A version 2 home with a team of two. Bob, the other member, is played by the test in both protocols.
import { hash, randomBytes } from 'node:crypto';
import { beforeEach, describe, expect, it } from 'vitest';
import { sealInvitation } from '../src/protocol/e2e.ts';
import { eavesdrop } from './support/eavesdrop.js';
import { bob, me } from './support/home-v1.js';
import { isPost, makeKey, range, useWorld } from './support/index.js';
import { DAY, HOUR, messagesOf, moveClock, recordsIn, textsOf } from './support/peers.js';
import { decrypt, derivedKey, encrypt } from './support/sealing.js';
import { withStore } from './support/store.js';
import { facts, restore } from './support/stored-homes.js';
import { lifeIn } from './support/team-life.js';
import {
  derive,
  fromParts,
  readLine,
  signOldRoster,
  toParts,
  writeEntry,
  writeLine,
  writeOldLine,
  x25519Of,
} from './support/team-lines.js';
import { boardOf, removeMember, saidIn } from './support/teams.js';

const world = useWorld();
const room = Object.keys(facts(2).rooms).find((name) => /^mb-p-[0-9a-f]{32}$/.test(name));
const tags = [me, bob].map(({ fingerprint }) => fingerprint.slice(0, 8));
const UNREAD = 'team, not read yet';
let [user, agent, epoch, counter, taskId] = [];

/** Only before the home is first opened. */
function changeOldState(change) {
  const key = derivedKey(me, 'storage');
  withStore(user, (database) => {
    const state = JSON.parse(decrypt(key, database.prepare('SELECT sealed FROM teams').get().sealed));
    change(state);
    database.prepare('UPDATE teams SET sealed = ?').run(encrypt(key, Buffer.from(JSON.stringify(state))));
  });
}

const append = (sender, text) => world.store.room(room).append(sender.record(room, text));

/** Returns the counter of its last line. */
function sendOld(content, sender = bob, under = epoch) {
  for (const part of toParts(content))
    append(sender, writeOldLine({ room, sender, counter: ++counter, ...under }, part));
  return counter;
}

const sendNew = async (fields) => append(bob, await writeLine(room, bob, [me, bob], { to: tags, ...fields }));
const entryOf = (stream, content, more) =>
  writeEntry(room, bob, { stream, n: 1, at: Date.now(), to: tags, part: toParts(content)[0], ...more });

/** Bob's first receipt, which shows that he holds nothing. */
function bobUpgrades() {
  const { seq, ts } = recordsIn(world, room).at(-1);
  return sendNew({ receipt: { runs: [], seq, time: Date.parse(ts), mark: '', broke: false, doubt: false } });
}

/** The former release read up to the room's end, and used none of it. */
function passOver() {
  const { seq, ts } = recordsIn(world, room).at(-1);
  withStore(user, (database) =>
    database.prepare('UPDATE places SET seq = ?, ts = ?, mark = NULL WHERE room = ?').run(seq, ts, room),
  );
}

/** The content of the entries that this reader finds in the room after a seq. */
async function postedFor(reader, after = 0) {
  const lines = await Promise.all(
    recordsIn(world, room)
      .slice(after)
      .map((record) => readLine(room, reader, record)),
  );
  const entries = lines.flatMap((line) => line?.entries ?? []).map(({ json }) => JSON.parse(json));
  return entries.map(({ part, old }) => ({ ...fromParts([Buffer.from(part, 'base64')]), old }));
}

async function teamMail(library = agent) {
  moveClock(world, 11_000);
  return textsOf({ sections: (await library.inbox()).sections.filter(({ kind }) => kind === 'team') });
}

beforeEach(() => {
  moveClock(world, facts(2).savedAt - Date.now());
  user = restore(world, 2);
  agent = user.library();
  counter = Date.now();
  changeOldState(({ keys, shared }) => {
    epoch = { label: '2', key: Buffer.from(keys[2], 'hex') };
    taskId = shared.tasks[0].id;
  });
});

describe('a member who has not upgraded', () => {
  it('is still read, with long messages and files, and is sent no old line', async () => {
    expect(await teamMail()).toEqual([UNREAD]);
    sendOld({ text: 'short' });
    sendOld({ text: 'long', file: { name: 'a.bin', bytes: randomBytes(6000) } });
    const { sections } = await agent.inbox();
    expect(messagesOf({ sections }).map(({ text, file }) => [text.reveal(), file?.size])).toEqual([
      ['short', undefined],
      ['long', 6000],
    ]);
    await agent.say('team:ops', 'an answer');
    expect(world.proxy.requests.filter((request) => isPost(request) && request.body.includes('team1 '))).toEqual([]);
  });

  it('is named, and gets what it missed once it has', async () => {
    await agent.say('team:ops', 'while you were away');
    expect((await agent.read('team:ops')).notices.join()).toMatch(/Not upgraded.*@ops\/bob/);
    const { head } = world.store.room(room);
    await bobUpgrades();
    await teamMail();
    expect((await postedFor(bob, head)).map(({ event, text }) => event?.type ?? text).sort()).toEqual([
      'add',
      'add',
      'admit',
      'admit',
      'while you were away',
    ]);
    expect((await agent.read('team:ops')).notices.join()).not.toContain('Not upgraded');
  });

  it('is shown once, though it posts its lines again as entries', async () => {
    await teamMail();
    const old = sendOld({ text: 'seen' });
    expect(await teamMail()).toEqual(['seen']);
    const entries = [
      entryOf('talk', { text: 'seen' }, { old }),
      entryOf('talk', { text: 'missed' }, { n: 2, old: old + 1 }),
      entryOf('board', { text: 'a missed task', event: { type: 'add', id: 't000001' } }, { old: old + 2 }),
    ];
    await sendNew({ entries });
    expect(await teamMail()).toEqual(['missed', 'a missed task']);
  });

  it('still adds, releases, claims and finishes tasks', async () => {
    await teamMail();
    const id = `t${hash('sha256', `${bob.did}|${sendOld({ text: 'second', event: { type: 'add' } })}`).slice(0, 6)}`;
    sendOld({ event: { type: 'release', id: taskId } });
    sendOld({ event: { type: 'claim', id } });
    expect(await boardOf(agent)).toEqual(['a task open', 'second claimed ops/bob']);
    sendOld({ text: 'a result', event: { type: 'done', id } });
    expect([await teamMail(), await boardOf(agent)]).toEqual([
      ['second', 'a result'],
      ['a task open', 'second done ops/bob a result'],
    ]);
  });

  it('wins a task whose claim it could not see, and we are told', async () => {
    sendOld({ event: { type: 'release', id: taskId } });
    await agent.task('ops', 'claim', { id: taskId });
    sendOld({ event: { type: 'claim', id: taskId } });
    expect((await agent.inbox()).notices.join()).toContain('It goes to @ops/bob');
  });

  it('can leave', async () => {
    await teamMail();
    sendOld({ event: { type: 'leave' } });
    await teamMail();
    expect((await agent.status()).teams).toMatchObject([{ members: 1 }]);
  });

  it('is not read once it is removed', async () => {
    await teamMail();
    await removeMember(agent, 'bob', (ms) => moveClock(world, ms));
    sendOld({ text: 'from outside' });
    expect(await teamMail()).not.toContain('from outside');
  });

  it('is admitted with a code from before the upgrade', async () => {
    const [carol, secret] = [makeKey(), randomBytes(16).toString('hex')];
    changeOldState((state) => state.codes.push({ secret, expiresAt: Date.now() + DAY }));
    const event = { type: 'join', name: 'carol', x25519: x25519Of(carol) };
    sendOld({ event }, carol, { label: 'join', key: derive(secret, 'code') });
    await teamMail();
    expect((await postedFor(carol)).map(({ event }) => event?.name)).toEqual(expect.arrayContaining(['bob', 'carol']));
  });
});

describe('an owner who has not upgraded', () => {
  beforeEach(() => changeOldState((state) => Object.assign(state, { owner: bob.did })));

  function changeRoster(...people) {
    const key = randomBytes(32);
    const members = people.map((each, at) => ({ name: `m${at}`, did: each.did, x25519: x25519Of(each) }));
    const roster = signOldRoster(room, bob, JSON.stringify({ epoch: 3, key: hash('sha256', key), members }));
    const wraps = members.map(({ x25519 }) => sealInvitation(x25519, { room, key }));
    sendOld({ event: { type: 'roster', roster, wraps } });
    return { label: '3', key };
  }

  it('still admits, and we follow its new key', async () => {
    const carol = makeKey();
    sendOld({ text: 'from carol' }, carol, changeRoster(bob, me, carol));
    expect(await teamMail()).toContain('from carol');
    await agent.say('team:ops', 'to carol');
    expect(await postedFor(carol)).toContainEqual({ text: 'to carol' });
  });

  it('still removes, whatever our own recovery note says', async () => {
    await teamMail();
    changeRoster(bob);
    await teamMail();
    moveClock(world, 2 * HOUR);
    await teamMail();
    await expect(agent.say('team:ops', 'hello')).rejects.toMatchObject({ code: 'NOT_A_MEMBER' });
  });

  it('does not end a new request to join by the roster that followed our leave', async () => {
    changeOldState((state) => {
      state.shared.leaving.push(me.did);
      state.joining = { secret: 'ab'.repeat(16), name: 'me', expiresAt: Date.now() + DAY };
    });
    changeRoster(bob);
    await teamMail();
    expect((await agent.teams())[0].standing).toBe('joining');
  });
});

describe('a home that upgrades late', () => {
  it('reads what the former release passed over, also with writing off', async () => {
    await sendNew({ entries: [entryOf('talk', { text: 'passed over' })] });
    passOver();
    const reader = user.library({ TECHNOCORE_ALLOW_WRITE: '0' });
    expect([await teamMail(reader), await teamMail(reader)]).toEqual([[UNREAD, 'passed over'], []]);
  });

  it('reads on if it was behind', async () => {
    changeOldState((state) => Object.assign(state, { doubt: { since: Date.now(), after: 9 } }));
    sendOld({ text: 'held back' });
    passOver();
    expect(await teamMail()).toContain('held back');
  });

  it('keeps the board through an expiry, and posts it again', async () => {
    moveClock(world, 9 * DAY);
    // Its claim has lapsed meanwhile.
    expect([await teamMail(), await boardOf(agent)]).toEqual([[UNREAD, 'a task'], ['a task open']]);
    await bobUpgrades();
    await teamMail();
    expect(await postedFor(bob)).toContainEqual({ text: 'a task', event: { type: 'add', id: taskId } });
  });

  it('keeps a task finished that another member imports as open', async () => {
    sendOld({ text: 'a result', event: { type: 'done', id: taskId } });
    await sendNew({ entries: [entryOf('board', { text: 'a task', event: { type: 'add', id: taskId } })] });
    expect(await boardOf(agent)).toEqual(['a task done ops/bob a result']);
  });
});

it("keeps out a member of the former protocol whose removal is lost with its owner's store", async () => {
  const { admit, visit, remove } = lifeIn(world);
  const founder = { agent };
  await visit(founder, founder);
  const heir = await admit(founder, 'dave');
  await heir.agent.publishProfile();
  await visit(founder, heir, founder, heir);
  await agent.handOverTeam('ops', 'dave');
  await visit(heir, founder, heir);
  await remove(heir, 'bob');
  await visit(heir);
  world.store.room(room).keepNewest(0);
  const restored = { agent: world.user({ key: heir.key }).library() };
  await restored.agent.publishProfile();
  for (const _ of range(1, 4)) {
    await visit(restored, founder);
    moveClock(world, HOUR);
  }
  await agent.say('team:ops', 'secret');
  expect([saidIn(await visit(restored)), (await eavesdrop(bob, recordsIn(world, room))).texts]).toEqual([
    ['secret'],
    [],
  ]);
});

it('decrypts in the log what was written to the team before the upgrade', async () => {
  const lines = (await user.cli(['log'])).stdout.split('\n').filter((line) => / done team:/.test(line));
  expect(lines.map((line) => line.replace(/^.* done team:\S+ /, ''))).toEqual([
    '[keep]',
    '[key for a member]',
    '[roster]',
    '[key for a member]',
    '[add] a task',
  ]);
});
