import { hash, randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { isPost, messageLines, PASSPHRASE, parts, useWorld, utf16 } from './support/index.js';
import { textOfParts } from './support/long-text.js';
import { foreignPeer, messagesOf, reachableUser, textsOf } from './support/peers.js';
import { formTeam } from './support/teams.js';

const world = useWorld();
const DIFF = textOfParts(10);

const WAYS = {
  'a direct message': async () => {
    const [alice, bob] = [await reachableUser(world), await reachableUser(world)];
    await bob.agent.addContact(alice.did, 'alice');
    await alice.agent.dm(bob.did, 'hello');
    await bob.agent.inbox();
    const send = (text, options, agent = alice.agent) => agent.dm(bob.did, text, options);
    return { alice, bob, label: 'dm:alice', send, command: ['dm', bob.did] };
  },
  "a team's message": async () => {
    const [alice, bob] = (await formTeam(world, ['alice', 'bob'])).members;
    const send = (text, options, agent = alice.agent) => agent.say('team:ops', text, options);
    return { alice, bob, label: 'team:ops', send, command: ['say', 'team:ops'] };
  },
};

/** Cancels the call when this many posts have landed. */
async function cancelAfter(count, write) {
  const cancel = new AbortController();
  let posts = 0;
  world.proxy.intercept = async (seen, forward) => {
    if (!isPost(seen) || ++posts < count) return undefined;
    await forward();
    cancel.abort();
    return 'stall';
  };
  await expect(write({ signal: cancel.signal })).rejects.toMatchObject({ code: 'CANCELLED' });
  world.proxy.intercept = undefined;
}

describe.each(Object.keys(WAYS))('%s', (way) => {
  it('of 64 KiB arrives as one exact message, and no longer one is sent', async () => {
    const { bob, send } = await WAYS[way]();
    const text = DIFF + 'x'.repeat(65_536 - Buffer.byteLength(DIFF));
    await expect(send(`${text}x`)).rejects.toMatchObject({ code: 'TEXT_TOO_LONG' });
    const { seq } = await send(text);
    const inbox = await bob.agent.inbox();
    expect([textsOf(inbox), messagesOf(inbox)[0].seq]).toEqual([[text], seq]);
  });

  it('is paged with offset under the output cap', async () => {
    const { bob, label, send } = await WAYS[way]();
    const { seq } = await send(DIFF);
    const { call } = await bob.mcp();
    let text = '';
    for (let result = await call('inbox'); result; ) {
      text += JSON.parse(/^\d+ \S+ (.*)$/.exec(messageLines(result)[0])[1]);
      const offset = /offset=(\d+)/.exec(parts(result).outside)?.[1];
      result = offset && (await call('read', { room: label, since: seq - 1, limit: 1, offset }));
    }
    expect(text).toBe(DIFF);
  });

  it('names the parts that have not come, and a repeat sends only those', async () => {
    const { alice, bob, label, send } = await WAYS[way]();
    await cancelAfter(5, (options) => send(DIFF, options));
    const { call } = await bob.mcp();
    if (label === 'team:ops') expect(await call('read', { room: label })).toContain('5 of 10 parts are here');
    else expect(await call('inbox')).toMatch(/^incomplete: \d+ lacks part 6-10 of 10 /m);
    const requests = await world.proxy.during(() => send(DIFF, {}, alice.library()));
    expect(requests.filter(({ path, method }) => method === 'POST' && path.startsWith('/r/'))).toHaveLength(5);
    expect(textsOf(await bob.agent.inbox())).toEqual([DIFF]);
  });

  it('sent a second time is not shown whole until its own parts have come', async () => {
    const { bob, label, send } = await WAYS[way]();
    const text = textOfParts(3);
    await send(text);
    expect(textsOf(await bob.agent.inbox())).toEqual([text]);
    await cancelAfter(1, (options) => send(text, options));
    expect(messagesOf(await bob.agent.inbox())).toMatchObject(
      label === 'team:ops' ? [] : [{ incomplete: { missing: [2, 3] } }],
    );
    await send(text);
    expect(textsOf(await bob.agent.inbox())).toEqual([text]);
  });

  // A team's message has no seq until it is whole.
  it.runIf(way === 'a direct message')('cannot be saved without its last parts, which the error names', async () => {
    const { bob, label, send } = await WAYS[way]();
    await cancelAfter(1, (options) => send(textOfParts(3), options));
    const [{ seq }] = messagesOf(await bob.agent.inbox());
    await expect(bob.agent.save(label, seq, join(bob.base, 'out.txt'))).rejects.toThrow('lacks parts 2-3');
  });

  it('is confirmed once, and counts as one write', async () => {
    const { alice, send } = await WAYS[way]();
    const used = 1_000_000 - (await alice.agent.status()).writing.left;
    const tight = alice.library({ TECHNOCORE_WRITES_PER_HOUR: String(used) });
    const requests = await world.proxy.during(() =>
      expect(send(DIFF, {}, tight)).rejects.toMatchObject({ code: 'WRITE_BUDGET_SPENT' }),
    );
    expect(requests.filter(isPost)).toEqual([]);
    const asked = [];
    const careful = alice.library({ TECHNOCORE_CONFIRM: '1' }, { approve: async ({ text }) => asked.push(text) > 0 });
    await send(DIFF, {}, careful);
    expect([asked, 1_000_000 - (await alice.agent.status()).writing.left - used]).toEqual([[DIFF], 1]);
  });

  it('carries a file of 256 KiB, which only save writes, and never over another', async () => {
    const { alice, bob, label, command } = await WAYS[way]();
    const bytes = randomBytes(256 * 1024);
    const { seq } = await alice.json(...command, 'the build', '--attach', alice.file('my [build].bin', bytes));
    const shown = await (await bob.mcp()).call('inbox');
    expect(messageLines(shown)[0]).toContain(`[file my__build_.bin, 262144 bytes] the build`);
    const path = join(bob.base, 'out.bin');
    expect(existsSync(path)).toBe(false);
    expect((await bob.cli(['read', label, '--verbose'])).stdout).toContain(`sha256 ${hash('sha256', bytes)}`);
    await bob.json('save', label, String(seq), '--output', path);
    expect(readFileSync(path).equals(bytes)).toBe(true);
    const taken = bob.file('taken', 'mine');
    expect(await bob.cli(['save', label, String(seq), '--output', taken])).toMatchObject({ code: 1 });
    expect(readFileSync(taken, 'utf8')).toBe('mine');
  });

  it('refuses a file that is too large or holds a secret, and a secret across two parts', async () => {
    const { alice, send } = await WAYS[way]();
    const requests = await world.proxy.during(async () => {
      await expect(send('x', { attach: alice.file('big', Buffer.alloc(8 * 1024 * 1024 + 1)) })).rejects.toMatchObject({
        code: 'INVALID_FILE',
      });
      for (const content of [`pass ${PASSPHRASE}`, utf16(`pass ${PASSPHRASE}`)])
        await expect(send('x', { attach: alice.file('notes.txt', content) })).rejects.toMatchObject({
          code: 'SECRET_DETECTED',
        });
      await expect(send(`${'. '.repeat(1295)}${PASSPHRASE}${' .'.repeat(1000)}`)).rejects.toMatchObject({
        code: 'SECRET_DETECTED',
      });
    });
    expect(requests.filter(isPost)).toEqual([]);
  });
});

it('a short direct message stays as other clients read it, unless it would pass for a part', async () => {
  const [alice, peer] = [world.user().library(), foreignPeer(world)];
  await alice.dm(peer.did, 'x'.repeat(3043));
  expect(peer.received()).toEqual(['x'.repeat(3043)]);
  const { bob, send } = await WAYS['a direct message']();
  const lookalike = `\x1epart 1/2 ${'0'.repeat(32)}\nhello`;
  await send(lookalike);
  expect(textsOf(await bob.agent.inbox())).toEqual([lookalike]);
});

it("a peer's claims of size and count are bounded, and parts that do not add up are not shown", async () => {
  const [alice, peer] = [world.user().library(), foreignPeer(world)];
  await alice.dm(peer.did, 'hello');
  const [channel] = peer.channels();
  const write = (text) => world.store.room(channel.room).append(peer.key.record(channel.room, channel.line(text)));
  const content = '{"file":{"name":"a","size":999999999}}\n';
  write(`\x1epart 1/1 ${hash('sha256', content).slice(0, 32)}\n${content}`);
  write(`\x1epart 1/1 ${'0'.repeat(32)}\n{}\nforged`);
  write(`\x1epart 128/128 ${'1'.repeat(32)}\nlast`);
  const [{ messages, omitted }] = (await alice.inbox()).sections;
  expect([omitted.undecryptable, messages.map(({ incomplete }) => incomplete.missing.length)]).toEqual([2, [127]]);
});

it('a public room takes no file', async () => {
  const user = world.user();
  await expect(user.library().say('lobby', 'x', { attach: user.file('a', 'a') })).rejects.toMatchObject({
    code: 'INVALID_ARGUMENT',
  });
});

it.each([
  ['--- a\n+++ b\n-old\r\n+new\r\n', '--- a\n+++ b\n-old\r\n+new\r\n'],
  ['-old\r\n+new\r\n', '-old\n+new\n'],
  ['one line\r\n', 'one line'],
])('--file gives %j as %j', async (saved, sent) => {
  const { alice, bob, command } = await WAYS['a direct message']();
  await alice.json(...command, '--file', alice.file('patch', saved));
  expect(textsOf(await bob.agent.inbox())).toEqual([sent]);
});
