import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { eavesdrop, toParts, writeLine } from '../test/support/team-codec.js';
import { formTeam } from '../test/support/teams.js';
import { atMost, ms, race, time, timed } from './measure.js';

const membersOf = (count) => Array.from({ length: count }, (_, index) => `agent-${index}`);
const LIST = { team: 'ops', action: 'list' };

async function requestsToSpeak(world) {
  const servers = [];
  for (const size of [2, 20]) servers.push([size, await (await formTeam(world, membersOf(size))).members[1].mcp()]);
  // For so long a member trusts the key that it last saw.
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

  await sender.call('say', { room: 'team:ops', text: diff });
  const { call } = await members[1].mcp({ env: { TECHNOCORE_MAX_OUTPUT_BYTES: '100000' } });
  const isWhole = (await call('inbox')).includes(JSON.stringify(diff));
  atMost('diffs cut in one inbox call, with an output cap of 100,000 bytes', Number(!isWhole), 0);
}

/** A member's server, for a board on which tasks were added, claimed and done, and ten are open. */
async function boardAfter(world, events) {
  const { members, room, records } = await formTeam(world, membersOf(2));
  const [reader, { key: sender }] = members;
  const { newest } = eavesdrop(sender, room, records());
  let [counter, id] = [Date.now(), undefined];
  for (let index = 0; index < events; index++) {
    const type = index < 10 ? 'add' : ['add', 'claim', 'done'][(index - 10) % 3];
    counter++;
    if (type === 'add') id = `t${hash('sha256', `${sender.did}|${counter}`).slice(0, 6)}`;
    const [part] = toParts({ text: type === 'claim' ? '' : `task ${index}`, event: { type, id } });
    world.store.room(room).append(sender.record(room, writeLine({ room, sender, counter, ...newest }, part)));
  }
  const { call } = await reader.mcp();
  let board;
  const firstMs = await time(async () => (board = await call('task', LIST)));
  assert.match(board, new RegExp(`open tasks: 10\\n.*result: task ${events - 1}\\b`, 's'));
  return { list: () => call('task', LIST), firstMs };
}

async function listing(world) {
  const [small, large] = [await boardAfter(world, 100), await boardAfter(world, 10_000)];
  const [few, many] = await race(41, timed(small.list), timed(large.list));
  const detail = `${ms(many)} against ${ms(few)}, after ${ms(large.firstMs)} to take in the 10,000 once`;
  atMost('listing a board with 10,000 past events, times one with 100', many / few, 2, detail);
  atMost('requests to list a board', (await world.proxy.during(large.list)).length, 1);
}

export async function teams(world) {
  for (const part of [requestsToSpeak, longDiff, listing]) await part(world);
}
