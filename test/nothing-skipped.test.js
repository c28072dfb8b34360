import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { isPost, lastSeqIn, onPosix, parts, range, seqsIn, until, useWorld } from './support/index.js';
import { foreignPeer, textsOf } from './support/peers.js';

const world = useWorld();
const reader = () => world.user({ key: null, write: false });

describe('a read without since that exceeds the output cap', () => {
  async function expectNewest(call, args, { from, to }) {
    const text = await call('read', args);
    const shown = seqsIn(text);
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(4000);
    expect([shown, lastSeqIn(text)]).toEqual([range(shown[0], to), to]);
    expect(parts(text).outside).toContain(`left out: ${from}-${shown[0] - 1} `);
    expect(text).not.toContain('omit since');
    const since = Number(/since=(\d+)/.exec(parts(text).outside)[1]);
    expect(seqsIn(await call('read', { ...args, since }))[0]).toBe(from);
  }
  const env = { TECHNOCORE_MAX_OUTPUT_BYTES: '4000' };

  it.each([
    ['many messages', 300, {}, 51],
    ['messages that fit only one at a time', 2500, { limit: 5 }, 96],
  ])('shows the newest of %s, and names what was left out', async (_, length, args, from) => {
    world.fill('a', 100, 'x'.repeat(length));
    await expectNewest((await reader().mcp({ env })).call, { room: 'a', ...args }, { from, to: 100 });
  });

  it('does the same in a conversation', async () => {
    const [user, peer] = [world.user(), foreignPeer(world)];
    const library = user.library();
    for (const index of range(1, 10)) await library.dm(peer.did, `${index} ${'x'.repeat(1000)}`);
    await expectNewest((await user.mcp({ env })).call, { room: `dm:${peer.key.fingerprint}` }, { from: 1, to: 11 });
  });
});

describe.each([
  ['stays below', 2],
  ['reaches', 5],
  ['passes', 8],
  ['is far past', 300],
])('a numbering that restarts and %s our cursor', (_, count) => {
  function restart() {
    world.store.rooms.delete('a');
    world.fill('a', count, ' of another life');
  }
  const fromTheStart = (page) => [page.change, textsOf(page)[0]];
  const NAMED = ['restarted', 'message 1 of another life'];

  /** Restarts the room while the service holds the first long poll, which it then answers from the new room. */
  function restartDuringPoll() {
    world.proxy.script(
      ({ query }) => query.has('wait'),
      () => void restart(),
    );
  }

  it('is named by the next read, in a new process', async () => {
    const user = reader();
    world.fill('a', 5);
    // A plain read creates no store, and remembers only where there is one.
    await user.json('watch', 'other');
    await user.json('read', 'a');
    restart();
    expect(fromTheStart(await user.library().read('a', { since: 5 }))).toEqual(NAMED);
  });

  it('is named by a read that was waiting, or else by the next', async () => {
    const library = reader().library();
    world.fill('a', 5);
    await library.read('a');
    restartDuringPoll();
    const page = await library.read('a', { since: 5, wait: 1 });
    const hasMoved = page.change || page.lastSeq !== 5;
    expect(fromTheStart(hasMoved ? page : await library.read('a', { since: 5 }))).toEqual(NAMED);
  });

  it('is named by an inbox that was waiting, or else by the next', async () => {
    const library = reader().library();
    await library.watch('a');
    world.fill('a', 5);
    await library.inbox();
    restartDuringPoll();
    const sections = [...(await library.inbox({ wait: 1 })).sections, ...(await library.inbox()).sections];
    expect(fromTheStart(sections[0])).toEqual(NAMED);
  });

  it('is named by the first inbox after the room was watched', async () => {
    const library = reader().library();
    world.fill('a', 5);
    await library.watch('a');
    restart();
    expect((await library.inbox()).sections.map(fromTheStart)).toEqual([NAMED]);
  });
});

describe.runIf(onPosix)('a process that was paused until another took over', () => {
  it.each([
    ['the same text', 'once', ['once']],
    ['another text', 'other', ['other']],
  ])('does not go on with its post, when the other sent %s', async (_, text, expected) => {
    const user = world.user();
    let isPaused = false;
    // Turned away, so that the process would send again if it carried on.
    world.proxy.script(isPost, () => {
      isPaused = run.child.kill('SIGSTOP');
      return { status: 503, body: 'Service Unavailable' };
    });
    const run = user.start(['say', 'a', 'once']);
    await until(() => isPaused);
    await user.json('say', 'a', text);
    const requests = await world.proxy.during(async () => {
      run.child.kill('SIGCONT');
      expect(await run.done).toMatchObject({ code: 1, stderr: expect.stringContaining('paused') });
    });
    expect([requests.filter(isPost), world.texts('a')]).toEqual([[], expected]);
  });

  it('does not append to the archive that it was following', async () => {
    const user = reader();
    const path = user.file('a.jsonl', '');
    const isComplete = () => readFileSync(path, 'utf8') === world.store.room('a').export().toString();
    const follow = () => user.start(['export', 'a', '--output', path, '--follow']);
    world.fill('a', 2);
    const first = follow();
    await until(() => world.store.parkedPolls === 1);
    first.child.kill('SIGSTOP');
    world.fill('a', 2);
    const second = follow();
    await until(isComplete);
    first.child.kill('SIGCONT');
    expect(await first.done).toMatchObject({ code: 1, stderr: expect.stringContaining('paused') });
    expect(isComplete()).toBe(true);

    world.fill('a', 1);
    await until(isComplete);
    expect(second.child.exitCode).toBeNull();
  });
});
