import { describe, expect, it } from 'vitest';
import { afterEffect, anyRequest, useWorld } from './support/index.js';
import { EVENTS, simulateMonth } from './support/month.js';
import { Agent } from './support/month-agent.js';

it('over thirty days, each message reported as sent arrives exactly once or is named as lost', async () => {
  const { problems, counts, story } = await simulateMonth({ seed: 1 });
  expect(problems, story.join('\n')).toEqual([]);
  // A month in which nothing went wrong would prove little.
  const mishaps = ['kills during a call', 'late cancellations', 'failed requests', 'holiday', 'lost ranges'];
  expect(Object.keys(counts).filter((name) => counts[name] > 0)).toEqual(
    expect.arrayContaining([...Object.keys(EVENTS), ...mishaps]),
  );
  expect(counts['reported as sent']).toBeGreaterThan(50);
}, 120_000);

describe('a text that is repeated within an hour of each last try lands once', () => {
  const world = useWorld();
  const post = { room: 'team', text: 'go ahead' };

  async function tryEveryFortyMinutes(secondTry) {
    const agent = new Agent('alice', world.user());
    const killed = (fault) => {
      world.proxy.script(anyRequest, (...request) =>
        Promise.resolve(fault?.(...request))
          .then(() => agent.kill())
          .then(() => 'drop'),
      );
      return agent.call('say', post);
    };
    const tries = [
      () => killed(afterEffect()),
      () => (secondTry === 'killed' ? killed() : agent.call('say', { ...post, wait: 2.6 }, { cancelLate: true })),
      () => agent.call('say', post),
    ];
    for (const [index, attempt] of tries.entries()) {
      agent.setClock(index * 40 * 60_000);
      await attempt();
      world.store.advance(40 * 60);
    }
    return world.texts('team');
  }

  it('if that try was cancelled', async () => {
    expect(await tryEveryFortyMinutes('cancelled')).toEqual([post.text]);
  });

  it('if that try was killed', async () => {
    expect(await tryEveryFortyMinutes('killed')).toEqual([post.text]);
  });
});
