// A listener and its contacts, for the tests of an agent that is left alone.
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { until } from './index.js';
import { reachableUser } from './peers.js';

/** Longer than the bell takes to ring for stored mail. */
export const quietSpell = () => sleep(900);
export const linesOf = (text) => text.split('\n').filter(Boolean);

/** Two reachable users who have named each other. */
export async function acquainted(world, options) {
  const [alice, bob] = [await reachableUser(world, options), await reachableUser(world)];
  await alice.agent.addContact(bob.did, 'bob');
  await bob.agent.addContact(alice.did, 'alice');
  return { alice, bob };
}

/** A library's listener, which follows this process's clock. `rings` grows as it rings. */
export function listening(user, options, settings) {
  const stop = new AbortController();
  const rings = [];
  const ended = (async () => {
    for await (const ring of user.library(settings).listen({ ...options, signal: stop.signal })) rings.push(ring);
  })();
  const end = () => {
    stop.abort();
    return ended;
  };
  onTestFinished(end);
  return { rings, end, rung: (count) => until(() => rings.length >= count) };
}

/** Resolves once the store holds this many unread messages, without fetching any. */
export const stored = ({ agent }, count) =>
  until(async () => {
    const { profile, conversations, strangers, watches } = await agent.status();
    return (
      [profile ?? [], conversations, strangers, watches].flat().reduce((sum, { unread }) => sum + unread, 0) >= count
    );
  });
