import { describe, expect, it } from 'vitest';
import { makeKey, messageLines, onPosix, range, until, useWorld } from './support/index.js';
import { MINUTE, moveClock, postAs, textsOf } from './support/peers.js';
import { rawHost } from './support/raw-host.js';

const world = useWorld();
const reader = () => world.user({ key: null, write: false });

describe('a restarted numbering is noticed', () => {
  it('by a lower generation, when the record at the cursor is gone', async () => {
    const library = reader().library();
    world.fill('a', 1);
    world.store.room('a').keepNewest(0);
    world.fill('a', 4);
    expect(await library.read('a')).toMatchObject({ generation: 2, lastSeq: 5 });
    world.store.rooms.delete('a');
    world.fill('a', 10);
    world.store.room('a').keepNewest(3);
    expect(await library.read('a', { since: 5 })).toMatchObject({ change: 'restarted', lost: [{ from: 1, to: 7 }] });
  });

  it('by the time alone, when a bot has posted the same words again', async () => {
    const library = reader().library();
    world.fill('a', 5);
    await library.read('a');
    world.store.rooms.delete('a');
    moveClock(world, MINUTE);
    world.fill('a', 8);
    const page = await library.read('a', { since: 5 });
    expect([page.change, page.messages.map(({ seq }) => seq)]).toEqual(['restarted', range(1, 8)]);
  });

  it.each([
    [['read', 'a', '--limit', '3'], 'recreated'],
    [['read', 'a', '--since', '13'], 'recreated'],
    [['whois', 'a', '5'], 'restarted'],
    [['whois', 'a', '14'], 'restarted'],
  ])('by the holder of the old cursor, after %j', async (between, change) => {
    const user = reader();
    world.fill('a', 10);
    await user.json('read', 'a');
    world.store.rooms.delete('a');
    world.fill('a', 15, ' of another life');
    await user.cli(between);
    expect((await user.json('read', 'a', '--since', '10')).change).toBe(change);
    expect((await user.json('read', 'a', '--since', '15')).change).toBeUndefined();
  });

  it('by the holder of the old cursor, after reads that were too far ahead to see it', async () => {
    const user = reader();
    const read = async (...options) => JSON.parse((await user.cli(['read', 'a', '--json', ...options])).stdout);
    world.fill('a', 10);
    await read();
    world.store.rooms.delete('a');
    moveClock(world, MINUTE);
    for (const _ of range(1, 2)) {
      world.fill('a', 250);
      expect((await read()).change).toBeUndefined();
    }
    expect((await read('--since', '250')).change).toBeUndefined();
    const page = await read('--since', '10');
    expect([page.change, page.messages[0].seq]).toEqual(['restarted', 1]);
    expect((await read('--since', '5')).change).toBeUndefined();
  });

  it('in the middle of a backlog, whose saved export is then not used', async () => {
    const user = reader();
    await user.json('watch', 'other');
    world.fill('a', 500);
    await user.json('read', 'a', '--since', '0', '--limit', '10');
    world.store.rooms.delete('a');
    world.fill('a', 510, ' of another life');
    expect(await user.json('read', 'a', '--since', '10', '--limit', '1')).toMatchObject({
      change: 'restarted',
      messages: [{ text: 'message 1 of another life' }],
    });
  });
});

it('applies an offset to the first message only', async () => {
  world.fill('a', 2);
  const { call } = await reader().mcp();
  expect(messageLines(await call('read', { room: 'a', since: 0, offset: 3 }))).toEqual([
    '1 ~bot sage 1',
    '2 ~bot message 2',
  ]);
});

describe('the inbox', () => {
  it('names what is lost on both sides of the mail that it kept, when a watch is moved back', async () => {
    const library = reader().library();
    world.fill('a', 4);
    await library.watch('a', { since: 2 });
    await library.inbox();
    world.fill('a', 2);
    world.store.room('a').keepNewest(1);
    await library.watch('a', { since: 0 });
    expect((await library.inbox()).sections).toMatchObject([
      {
        messages: [{ seq: 3 }, { seq: 4 }, { seq: 6 }],
        lost: [
          { from: 1, to: 2 },
          { from: 5, to: 5 },
        ],
      },
    ]);
  });

  it("keeps a contact's unread message when a flood follows it", async () => {
    const [library, alice] = [reader().library(), makeKey()];
    await library.addContact(alice.did, 'alice');
    await library.watch('a');
    postAs(world, alice, 'a', 'from alice', String(Date.now()));
    await library.inbox({ peek: true });
    world.fill('a', 600);
    const inbox = await library.inbox();
    expect([textsOf(inbox)[0], inbox.sections[0].lost]).toEqual([
      'from alice',
      [{ from: 2, to: 551, reason: 'passed' }],
    ]);
  });

  it.runIf(onPosix)('still counts muted messages that were stored while a result was on its way', async () => {
    const [user, muted] = [reader(), makeKey()];
    const library = user.library();
    await user.json('contact', 'mute', muted.did);
    await library.watch('a');
    // More than a pipe holds, so the command cannot finish until its output is read.
    world.fill('a', 45, '\u{1f600}'.repeat(4000));
    postAs(world, muted, 'a', 'one');
    const run = user.start(['inbox', '--json'], { env: { TECHNOCORE_MAX_OUTPUT_BYTES: '1000000' } });
    run.child.stdout.pause();
    await until(() => run.child.stdout.readableLength > 0);
    for (const text of ['two', 'three']) postAs(world, muted, 'a', text);
    await library.inbox({ peek: true });
    run.child.stdout.resume();
    expect(JSON.parse((await run.done).stdout).sections).toMatchObject([{ omitted: { muted: 1 } }]);
    expect((await library.inbox()).sections).toMatchObject([{ lastSeq: 48, omitted: { muted: 2 } }]);
  });

  it('names the mail after a crossed cancellation from a host whose request ids are strings', async () => {
    const user = reader();
    await user.library().watch('a');
    world.fill('a', 1);
    const host = await rawHost(user, 'legacy');
    const write = (message) => host.run.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
    world.store.delayMs = 2050;
    write({ id: 'first', method: 'tools/call', params: { name: 'technocore_inbox', arguments: {} } });
    expect((await until(() => host.replyTo('first'))).result.content[0].text).toContain('message 1');
    write({ method: 'notifications/cancelled', params: { requestId: 'first' } });
    world.store.delayMs = 0;
    expect(await host.call('inbox')).toContain('read a with since=0');
  });
});
