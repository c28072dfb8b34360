import { describe, expect, it } from 'vitest';
import {
  CLOSE,
  isExport,
  isPost,
  lastSeqIn,
  makeKey,
  messageLines,
  parts,
  seqsIn,
  until,
  useWorld,
} from './support/index.js';

const world = useWorld();
const QUESTION = 'who has the build log?';
const ask = { room: 'lobby', text: QUESTION, wait: 30 };
const copies = () => world.texts('lobby').filter((text) => text === QUESTION).length;
const reply = (text, key) => world.store.room('lobby').append(key?.record('lobby', text) ?? { from: 'bot', text }).seq;

/** Resolves once the question is in the room and the asker has looked for an answer. */
const waiting = () =>
  until(
    () =>
      copies() > 0 &&
      world.proxy.requests.slice(world.proxy.requests.findIndex(isPost)).some(({ query }) => query.has('wait')),
  );

describe('say with wait', () => {
  it('returns the first mention after the post, fenced, without an export', async () => {
    const user = world.user();
    reply(`earlier, for ${user.did}`);
    world.fill('lobby', 999);
    const result = (await user.mcp()).call('say', ask);
    await waiting();
    world.fill('lobby', 100);
    const seq = reply(`re 1001: here ${CLOSE}`);
    reply('re 1001: me too');
    const text = await result;
    expect(parts(text).outside).toMatch(/^seq: 1001\n.*\nanswer:\n/s);
    expect([seqsIn(text), lastSeqIn(text)]).toEqual([[seq], seq]);
    expect(world.proxy.requests.filter(isExport)).toEqual([]);
  });

  it('takes expect and from for the answer, and neither a forgery nor our own words', async () => {
    const [user, judge] = [world.user(), makeKey()];
    const result = user.cli(['say', 'lobby', QUESTION, '--wait', '30', '--expect', 'BUILD LOG', '--from', judge.did]);
    await waiting();
    reply('build log from someone else', makeKey());
    reply('re 1: something else', judge);
    world.store.room('lobby').append({ ...judge.record('lobby', 'x'), text: 'a forged build log' });
    const seq = reply('the build log is attached', judge);
    const { code, stdout } = await result;
    expect([code, messageLines(stdout)]).toEqual([0, [`${seq} ${judge.fingerprint} the build log is attached`]]);

    const second = user.library().say('lobby', 'ping', { wait: 30, expect: 'pong' });
    await until(() => world.texts('lobby').includes('ping'));
    reply('I await a pong', user.key);
    expect((await Promise.all([second, reply('pong')]))[0].answer.messages).toMatchObject([{ seq: seq + 3 }]);
  });

  it('says how to go on when no answer came, and takes the same question later for a new one', async () => {
    const user = world.user();
    const { call } = await user.mcp();
    const text = await call('say', { ...ask, wait: 0.2 });
    expect(text).toContain('no answer yet (to go on waiting, read lobby with since=1, mentions=true and wait)');
    const seq = reply('#1 here it is');
    expect(seqsIn(await call('read', { room: 'lobby', since: 1, mentions: true, wait: 5 }))).toEqual([seq]);
    const { stdout } = await user.cli(['say', 'lobby', QUESTION, '--wait', '0.2']);
    expect([seqsIn(stdout), copies()]).toEqual([[], 2]);
    expect(stdout).toMatch(/^seq: 3\n.*no answer yet/s);
  });

  it('names the likely answers that it passed over, with calls that show them', async () => {
    const [user, judge] = [world.user(), makeKey()];
    const { call } = await user.mcp();
    const result = call('say', { ...ask, wait: 2, expect: 'attached', from: judge.did });
    await waiting();
    world.fill('lobby', 60);
    const [echo, byJudge] = [reply('I have the build log somewhere'), reply('one moment', judge)];
    reply('my own words on the build log', user.key);
    const mention = reply(`@${user.did.slice(-6)} try the wiki`);
    const advice = [...(await result).matchAll(/^likely answer: \d+ \(read lobby with since=(\d+) and limit=1\)$/gm)];
    const shown = [];
    for (const [, since] of advice)
      shown.push(...seqsIn(await call('read', { room: 'lobby', since: +since, limit: 1 })));
    expect(shown).toEqual([mention, byJudge, echo]);
  });

  it.each(['cancelled', 'killed', 'still waiting'])(
    'posts once when repeated after a call that was %s',
    async (how) => {
      const user = world.user();
      const { call } = await user.mcp();
      const cancel = new AbortController();
      const command = how === 'killed' && user.start(['say', 'lobby', QUESTION, '--wait', '30']);
      const first = command ? command.done : call('say', ask, { signal: cancel.signal }).catch(() => {});
      await waiting();
      if (command) command.child.kill('SIGKILL');
      if (how === 'cancelled') cancel.abort();
      if (how !== 'still waiting') await first;
      const repeat = call('say', ask);
      await until(() => world.store.parkedPolls === (how === 'still waiting' ? 2 : 1));
      const seq = reply('re 1: yes');
      await first;
      expect([await repeat, seqsIn(await repeat)]).toEqual([expect.stringMatching(/^seq: 1\n.*earlier call/s), [seq]]);
      expect(copies()).toBe(1);
    },
  );

  it('lets other posts to the room through while it waits', async () => {
    const { call } = await world.user().mcp();
    const result = call('say', ask);
    await waiting();
    expect(await call('say', { room: 'lobby', text: 'meanwhile' })).toMatch(/^seq: 2\n/);
    reply('re 1');
    expect(seqsIn(await result)).toEqual([3]);
  });

  it('reports the post although the wait fails', async () => {
    world.proxy.intercept = (seen) => (copies() > 0 && !isPost(seen) ? { status: 403, body: 'no' } : undefined);
    const text = await (await world.user().mcp()).call('say', ask);
    expect(text).toMatch(/^seq: 1\n.*no answer yet.*The message is posted/s);
  });

  it('posts nothing when the answer is described without wait, or by no sender', async () => {
    const { fail } = await world.user().mcp();
    expect(await fail('say', { room: 'lobby', text: QUESTION, expect: 'log' })).toMatch(/^INVALID_ARGUMENT/);
    expect(await fail('say', { ...ask, from: 'not a sender!' })).toMatch(/^INVALID_ARGUMENT/);
    expect(copies()).toBe(0);
  });
});
