import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { atMost, median, ms, time } from './measure.js';

const DAY_MS = 24 * 3600_000;
const CLOCK_SHIM = new URL('../test/support/clock-shim.js', import.meta.url).href;
/** What a service allows one address unless its operator says otherwise. */
const DEFAULT_LIMITS = { rate_read: 120, rate_write: 30, max_waiters_per_ip: 4 };

/** A reachable user, and for each contact who has written to it, a way to write again. */
async function userWithContacts(world, count) {
  const user = world.user();
  const agent = user.library();
  await agent.publishProfile();
  const contacts = [];
  for (let index = 0; index < count; index++) {
    const peer = world.user();
    const contact = peer.library();
    await agent.addContact(peer.did, `peer-${index}`);
    await contact.dm(user.did, 'hello');
    await contact.close();
    contacts.push((text) => contact.dm(user.did, text));
  }
  while ((await agent.inbox()).sections.length > 0);
  return { user, agent, contacts };
}

/** Moves the service's clock, and that of the processes that are started with `options`. */
function clockFor(world, user) {
  let elapsedMs = 0;
  return {
    options: { env: { TECHNOCORE_TEST_CLOCK: user.file('clock', '0') }, nodeArgs: ['--import', CLOCK_SHIM] },
    pass(durationMs) {
      elapsedMs += durationMs;
      user.file('clock', String(elapsedMs));
      world.store.advance(durationMs / 1000);
    },
  };
}

async function untilParked(world) {
  while (world.store.parkedPolls === 0) await sleep(50);
}

export async function ring(world) {
  const { user, agent, contacts } = await userWithContacts(world, 5);
  await contacts[0]('this conversation is the active one');
  await agent.inbox();
  let landedAt;
  world.proxy.intercept = async ({ method }, forward) => {
    await sleep(50);
    const reply = await forward();
    if (method === 'POST') landedAt = performance.now();
    await sleep(50);
    return reply;
  };
  const { child } = user.start(['listen']);
  await untilParked(world);
  const delays = [];
  for (let round = 0; round < 10; round++) {
    // At another moment of the listener's rhythm each time.
    await sleep(500 + round * 37);
    const rung = once(child.stdout, 'data').then(() => performance.now());
    await contacts[0](`message ${round}`);
    delays.push((await rung) - landedAt);
    await agent.inbox();
  }
  atMost(
    "ms from a contact's message to the ring at 100 ms, slowest of 10",
    Math.max(...delays),
    1000,
    `median ${ms(median(delays))}`,
  );
}

export async function neighbours(world) {
  const { user, agent, contacts } = await userWithContacts(world, 10);
  for (let index = 0; index < 5; index++) await agent.watch(`room-${index}`);
  // The contacts are at other addresses, so what they write bypasses the limits.
  const lines = [];
  for (const [index, contact] of contacts.entries()) {
    world.proxy.intercept = ({ method, path, body }) => {
      if (method === 'POST') lines[index] ??= { room: path.slice(3), ...JSON.parse(body) };
      return { status: 400, body: 'held back' };
    };
    await contact('one more').catch(() => {});
  }
  Object.assign(world.store.limits, DEFAULT_LIMITS);
  const clock = clockFor(world, user);
  clock.pass(60_000);
  const counts = { requests: 0, refused: 0, failed: 0, delivered: 0 };
  world.proxy.intercept = async (_, forward) => {
    counts.requests++;
    const reply = await forward();
    if (reply.status === 429 || reply.body.includes('"wait_held":false')) counts.refused++;
    return reply;
  };

  const endsAt = performance.now() + 90_000;
  const secondsLeft = () => Math.floor((endsAt - performance.now()) / 1000);
  const listener = user.start(['listen'], clock.options);
  const waitForMail = async () => {
    const { call } = await user.mcp(clock.options);
    while (secondsLeft() > 0)
      for (const [tool, args] of [
        ['inbox', { wait: Math.min(30, secondsLeft()) }],
        ['read', { room: 'lobby' }],
      ]) {
        const text = await call(tool, args).catch(() => 'could not be read');
        if (text.includes('could not be read')) counts.failed++;
        counts.delivered += text.split(' one more').length - 1;
      }
  };
  const write = async () => {
    for (const { room, did, text, nonce, sig } of lines) {
      await sleep(5000);
      world.store.room(room).append({ from: did, text, nonce, sig });
    }
  };
  await Promise.all([waitForMail(), waitForMail(), waitForMail(), write()]);
  atMost(
    'refusals for three waiting servers and a listener, in 90 s at the default limits',
    counts.refused,
    0,
    `of ${counts.requests} requests`,
  );
  atMost('reads of theirs that failed', counts.failed + (listener.stderr.match(/Still listening/g)?.length ?? 0), 0);
  atMost('messages that were not delivered exactly once', Math.abs(lines.length - counts.delivered), 0);
}

export async function idle(world) {
  const { user } = await userWithContacts(world, 100);
  const clock = clockFor(world, user);
  const { call } = await user.mcp(clock.options);
  const checkFor = async (minutes) => {
    for (let minute = 0; minute < minutes; minute++) {
      await call('inbox');
      clock.pass(60_000);
    }
  };
  // Their messages are confirmed first, ten at each check.
  await checkFor(25);
  for (const [name, days] of [
    ['quiet for two days', 2],
    ['deleted by the service', 6],
  ]) {
    clock.pass(days * DAY_MS);
    // The first checks after the jump read every room once, and ask for the head of each that is gone.
    await checkFor(15);
    const requests = await world.proxy.during(() => checkFor(60));
    atMost(`requests per inbox call, one a minute for an hour, 100 conversations ${name}`, requests.length / 60, 6);
  }
}

export async function listener(world) {
  const { user, agent } = await userWithContacts(world, 10);
  await agent.watch('lobby');
  const { child } = user.start(['listen']);
  const proc = (file) => readFileSync(`/proc/${child.pid}/${file}`, 'utf8');
  const cpuMs = () => {
    const [userTicks, systemTicks] = proc('stat').split(') ')[1].split(' ').slice(11, 13).map(Number);
    return 10 * (userTicks + systemTicks);
  };
  await untilParked(world);
  await sleep(5000);
  const before = cpuMs();
  const elapsedMs = await time(() => sleep(45_000));
  atMost('per cent of a core for an idle listener with 10 conversations', (100 * (cpuMs() - before)) / elapsedMs, 1);
  atMost('its peak MB', Number(/VmHWM:\s*(\d+)/.exec(proc('status'))[1]) / 1024, 100);
}
