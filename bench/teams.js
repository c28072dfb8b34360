import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { isPost } from '../test/support/proxy.js';
import { readLine, toParts, writeEntry, writeLine } from '../test/support/team-lines.js';
import { formTeam } from '../test/support/teams.js';
import { createWorld, SERVICE_LIMITS } from '../test/support/world.js';
import { atMost, ms, race, time, timed } from './measure.js';

const HOUR_MS = 3_600_000;
const membersOf = (count) => Array.from({ length: count }, (_, index) => `agent-${index}`);
const LIST = { team: 'ops', action: 'list' };

async function requestsToSpeak(world) {
  const servers = [];
  for (const size of [2, 20]) servers.push([size, await (await formTeam(world, membersOf(size))).members[1].mcp()]);
  // For so long a member trusts the roster that it last saw.
  await sleep(10_100);
  for (const [size, { call }] of servers) {
    const count = async (text) => (await world.proxy.during(() => call('say', { room: 'team:ops', text }))).length;
    atMost(`requests for a message to ${size} members, after 10 quiet seconds`, await count('first'), 2);
    atMost(`requests for a message to ${size} members, within 10 seconds of a look`, await count('second'), 1);
  }
}

async function longDiff(world) {
  const { members } = await formTeam(world, membersOf(2));
  const diff = Array.from({ length: 4000 }, (_, line) => `+  const value${line} = next(${line});\n`)
    .join('')
    .slice(0, 64 * 1024);
  const sender = await members[0].mcp();
  const sendMs = await time(() => sender.call('say', { room: 'team:ops', text: diff }));
  let calls = 0;
  const receiveMs = await time(async () => {
    for (let text; text !== diff; calls++) {
      assert(calls < 10, 'the diff never arrives');
      text = (await members[1].agent.inbox()).sections[0]?.messages[0]?.text.reveal();
    }
  });
  atMost('library calls to receive a 64 KiB diff sent in one', calls, 1, `${ms(sendMs)} out, ${ms(receiveMs)} in`);
}

/** A member's server, for a board on which tasks were added, claimed and done, and ten are open. */
async function boardAfter(world, events) {
  const { members, room, records } = await formTeam(world, membersOf(2));
  const [reader, { key: sender }] = members;
  const { to } = await readLine(room, sender, records().at(-1));
  const [entries, counts] = [[], { board: 0, claim: 0 }];
  let id;
  for (let index = 0; index < events; index++) {
    const type = index < 10 ? 'add' : ['add', 'claim', 'done'][(index - 10) % 3];
    const [stream, message] = [type === 'claim' ? type : 'board', index.toString(16).padStart(6, '0').repeat(2)];
    if (type === 'add') id = `t${message.slice(0, 6)}`;
    const [part] = toParts({ text: type === 'claim' ? '' : `task ${index}`, event: { type, id } });
    entries.push(
      writeEntry(room, sender, { stream, n: ++counts[stream], at: Date.now() - events + index, to, message, part }),
    );
  }
  while (entries.length > 0) {
    const text = await writeLine(room, sender, [sender, reader.key], { to, entries: entries.splice(0, 40) });
    world.store.room(room).append(sender.record(room, text));
  }
  const { call } = await reader.mcp();
  let board;
  const firstMs = await time(async () => (board = await call('task', LIST)));
  assert.match(board, new RegExp(`open tasks: 10\\n.*result: task ${events - 1}\\b`, 's'));
  return { list: () => call('task', LIST), read: () => call('read', { room: 'team:ops', limit: 20 }), firstMs };
}

async function listing(world) {
  const [small, large] = [await boardAfter(world, 100), await boardAfter(world, 10_000)];
  const [few, many] = await race(41, timed(small.list), timed(large.list));
  const detail = `${ms(many)} against ${ms(few)}, after ${ms(large.firstMs)} to take in the 10,000 once`;
  atMost('listing a board with 10,000 past events, times one with 100', many / few, 2, detail);
  atMost('requests to list a board', (await world.proxy.during(large.list)).length, 1);
  const [short, long] = await race(41, timed(small.read), timed(large.read));
  atMost(
    'reading a team with 10,000 past events, times one with 100',
    long / short,
    2,
    `${ms(long)} against ${ms(short)}`,
  );
}

/** `work` gets a function that moves this process's clock on. The sandbox and the libraries all follow it. */
async function withClock(world, work) {
  const RealDate = Date;
  let skipped = 0;
  const now = () => RealDate.now() + skipped;
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [now()], newTarget),
    get: (target, name) => (name === 'now' ? now : target[name]),
  });
  const skip = (more) => {
    skipped += more;
    world.store.advance(0);
  };
  await work(skip).finally(() => (globalThis.Date = RealDate));
}

const postsIn = async (world, room, work) =>
  (await world.proxy.during(work)).filter((request) => isPost(request) && request.path.endsWith(room)).length;

const mailOf = async ({ agent }) => (await agent.inbox()).sections.flatMap(({ messages }) => messages);

async function quietTeam(world, skip) {
  const { members, room } = await formTeam(world, membersOf(5));
  const looksFor = async (hours) => {
    for (let hour = 0; hour < hours; hour += 6) {
      skip(6 * HOUR_MS);
      for (const member of members) await mailOf(member);
    }
  };
  await looksFor(12);
  const posts = await postsIn(world, room, () => members[1].agent.say('team:ops', 'a short message'));
  atMost('posts for a short message to five members', posts, 1);
  await looksFor(12);
  // Each member speaks once in two weeks, so one week alone could miss that.
  const weeks = [];
  while (weeks.length < 3) weeks.push(await postsIn(world, room, () => looksFor(7 * 24)));
  atMost('lines of a quiet team of five, in the busiest of three weeks', Math.max(...weeks), 10, weeks.join(', '));
}

async function fullTeam(world, skip) {
  const { members, room } = await formTeam(world, membersOf(1));
  const [sender] = members;
  // One inbox check each is enough here, and `formTeam` makes two.
  for (const name of membersOf(32).slice(1)) {
    const agent = world.user().library();
    await agent.joinTeam((await sender.agent.inviteToTeam('ops')).code, name);
    members.push({ agent });
  }
  for (const member of members) await mailOf(member);
  for (let index = 0; index < 100; index++) await sender.agent.say('team:ops', `message ${index}, on what was done`);
  skip(8 * 24 * HOUR_MS);
  const texts = new Map(members.map((member) => [member, []]));
  const round = async () => {
    skip(HOUR_MS / 4);
    for (const member of members) texts.get(member).push(...(await mailOf(member)).map(({ text }) => text.reveal()));
  };
  let [posts, rounds] = [0, 0];
  // Until the room is quiet, so that the last receipts count too.
  for (let more = 1; more > 0 && rounds < 10; rounds++) {
    more = await postsIn(world, room, round);
    posts += more;
  }
  for (const reader of members.slice(1))
    assert.equal(texts.get(reader).filter((text) => text.startsWith('message')).length, 100);
  atMost('posts for a team of 32 to catch up on 100 messages', posts, 150, `in ${rounds} inbox checks each`);
}

async function slowLink() {
  const world = await createWorld({ limits: SERVICE_LIMITS });
  try {
    const [sender, reader] = (await formTeam(world, membersOf(2))).members;
    const size = 100 * 1024;
    await sender.agent.say('team:ops', 'a file', { attach: sender.file('build.bin', randomBytes(size)) });
    world.store.reset();
    world.proxy.intercept = () => sleep(400);
    let checks = 0;
    const tookMs = await time(async () => {
      for (let mail = []; !mail.some(({ file }) => file?.size === size) && checks <= 10; checks++) {
        await mailOf(sender);
        mail = await mailOf(reader);
      }
    });
    const name = "inbox checks each to catch up on 100 KB, at 400 ms a request and the service's limits";
    atMost(name, checks, 10, `${(tookMs / 1000).toFixed(0)} s`);
  } finally {
    await world.close();
  }
}

export async function teams(world) {
  for (const part of [requestsToSpeak, longDiff, listing]) await part(world);
}

export const quiet = (world) => withClock(world, (skip) => quietTeam(world, skip));

export async function catchUp(world) {
  await slowLink();
  await withClock(world, (skip) => fullTeam(world, skip));
}
