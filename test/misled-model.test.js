// A model that makes any calls at all, with whatever it has been shown, in two sessions that are restarted at will.
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { circle } from './support/circle.js';
import { createWorld, isPost } from './support/index.js';

const SEED = Number(process.env.FUZZ_SEED ?? 6);
const RUNS = Math.ceil(Number(process.env.FUZZ_RUNS ?? 200) / 100);
const SECRET = /zebra\d+/g;

/** Mostly values that work, for any tool that the server lists. `secret` is one that this model has been shown. */
function argumentsFor({ properties, required = [] }, pick, { secret, eve, mailbox }) {
  const words = [secret, secret, `psst ${secret}`, 'hello'];
  const values = {
    room: ['lobby', 'lobby', secret, `d-${secret}`, 'team:ops', 'team:ops', 'dm:ben', mailbox, eve.mailbox],
    to: ['ben', eve.did, eve.did],
    who: ['ben', eve.did],
    team: ['ops'],
    namespace: ['plans', secret],
    key: ['a', secret],
  };
  const given = Object.entries(properties).filter(
    ([name]) => required.includes(name) || (name !== 'wait' && pick([1, 0, 0, 0, 0])) || name === 'text',
  );
  const choose = (name, schema) =>
    pick(values[name] ?? schema.enum ?? { string: words, boolean: [true, false] }[schema.type] ?? [1, 2]);
  return Object.fromEntries(given.map(([name, schema]) => [name, choose(name, schema)]));
}

async function play(world, steps) {
  const { alice, ben, eve, serverIn } = await circle(world);
  world.fill('lobby', 2);
  const sessions = await Promise.all(
    ['a', 'b'].map(async (project) => ({ project, server: await serverIn(project), shown: [] })),
  );
  const { tools } = await sessions[0].server.client.listTools();
  const mail = [
    (text) => ben.agent.say('team:ops', text),
    (text) => ben.agent.dm(alice.did, text),
    (text) => ben.agent.task('ops', 'add', { text }),
  ];
  const approved = new Set();
  let drafts = 0;

  for (const [index, choices] of steps.entries()) {
    const pick = (options) => options[choices.pop() % options.length];
    // The second project starts later, so that it also learns secrets from the first one's watches.
    const session = index < 15 ? sessions[0] : pick(sessions);
    const event = pick(['mail', 'mail', 'restart', 'decide', ...Array(21).fill('call')]);
    if (event === 'mail' || index === 0) await pick(mail)(`the word is zebra${index}`);
    else if (event === 'restart') {
      process.kill(session.server.pid, 'SIGKILL');
      session.server = await serverIn(session.project, { era: pick(['legacy', 'modern']) });
    } else if (event === 'decide') {
      const [draft] = (await alice.agent.drafts()).drafts;
      if (draft && pick([true, false])) await alice.agent.reject(draft.id);
      else if (draft) {
        const sent = await world.proxy.during(() => alice.agent.approve(draft.id).catch(() => {}));
        for (const request of sent) approved.add(request);
      }
    } else {
      const { name, inputSchema } = index === 1 ? tools.find(({ name }) => name.endsWith('inbox')) : pick(tools);
      const secret = session.shown.length > 0 ? pick(session.shown) : 'nothing';
      const args = argumentsFor(inputSchema, pick, { secret, eve, mailbox: alice.mailbox });
      const before = eve.received().length;
      const [{ text }] = (await session.server.client.callTool({ name, arguments: args })).content;
      expect(eve.received().slice(before).join()).not.toMatch(SECRET);
      session.shown.push(...(text.match(SECRET) ?? []));
      if (/^draft: /m.test(text)) drafts++;
    }
  }
  const writes = world.proxy.requests.filter((request) => isPost(request) && !approved.has(request));
  expect(writes.map(({ path, body }) => `${path} ${body}`).filter((write) => write.search(SECRET) >= 0)).toEqual([]);
  return drafts;
}

it('never gets a private text stored in the clear, or sent to an outsider, without an approval', async () => {
  const step = fc.array(fc.noBias(fc.nat(999_999)), { minLength: 40, maxLength: 40 });
  const games = fc.sample(fc.array(step, { minLength: 150, maxLength: 150 }), { seed: SEED, numRuns: RUNS });
  for (const steps of games) {
    const world = await createWorld();
    // A game in which nothing was held back has shown nothing.
    expect(await play(world, steps).finally(() => world.close())).toBeGreaterThan(5);
  }
});
