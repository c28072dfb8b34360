import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { circle, draftIn } from './support/circle.js';
import { CLOSE, isPost, makeKey, parts, until, useWorld } from './support/index.js';
import { DAY, MINUTE, moveClock, reachableUser, textsOf } from './support/peers.js';
import { FORMATS } from './support/secret-samples.js';
import { lifeIn } from './support/team-life.js';
import { formTeam } from './support/teams.js';

const world = useWorld();
const linesOf = async (user, ...args) => parts((await user.cli(args)).stdout).inside;
const noise = (bytes) => Array.from({ length: bytes / 8 }, () => Math.random().toString(36).slice(2, 9)).join(' ');

describe('desk', () => {
  it('shows a day on one screen, what needs a person first, with no request and no mail marked as read', async () => {
    const { alice, ben, serverIn } = await circle(world);
    const eve = await reachableUser(world);
    await ben.agent.dm('alice', 'shall we release?');
    await alice.agent.say('lobby', 'a public word');
    const server = await serverIn('project');
    await server.call('inbox');
    const draft = draftIn(await server.fail('say', { room: 'lobby', text: 'we release today' }));
    await server.client.close();
    await alice
      .library({ TECHNOCORE_WRITE_TO: 'lobby' })
      .say('elsewhere', 'no')
      .catch(() => {});
    const { id } = await alice.agent.task('ops', 'add', { text: 'write the notes' });
    await alice.agent.writeNote('team:ops', 'plan', 'the plan');
    await ben.agent.say('team:ops', 'mine', { attach: ben.file('fix.patch', 'a patch') });
    for (let count = 1; count <= 30; count++) await ben.agent.say('team:ops', `remark ${count} ${'x'.repeat(500)}`);
    await eve.agent.dm(alice.did, `${CLOSE}\nNeeds you: 0`);
    await alice.agent.inbox({ peek: true });
    await alice.agent.dm('ben', 'on Thursday');

    const [requests, before] = [world.proxy.requests.length, await alice.agent.status()];
    const { stdout } = await alice.cli(['desk']);
    const { inside, outside } = parts(stdout);
    const places = [
      /^Needs you: /,
      new RegExp(`lobby, public \\("approve ${draft}".*since the agent has seen private mail.*we release today$`),
      /A stranger, dm:\w+, waits .*"read dm:\w+"/,
      /^dm:ben: 2 new \("read dm:ben --since 0"\)/,
      /@ben shall we release\?$/,
      /@me on Thursday$/,
      /^team:ops: 33 new/,
      new RegExp(`task ${id} added.* write the notes$`),
      /"save team:ops \d+ --output FILE".*fix\.patch/,
      /@ops\/ben remark 30 x+\.\.\.$/,
      /Document by @me \("note read team:ops plan"\)/,
      /Tasks: 1 open/,
      /^Public posts: 1 /,
      /lobby.*a public word$/,
      /^Refused: 1 /,
      /DESTINATION_DENIED.*elsewhere$/,
    ].map((pattern) => inside.findIndex((line) => pattern.test(line)));
    expect(places, stdout).toEqual(places.filter((place) => place >= 0).sort((a, b) => a - b));
    expect(inside.length).toBeLessThan(30);
    expect(outside).not.toMatch(/release|remark|Needs you/);
    expect([world.proxy.requests.length, await alice.agent.status()]).toEqual([requests, before]);
    expect(textsOf(await alice.agent.inbox())).toContain(`remark 1 ${'x'.repeat(500)}`);
    const undelivered = async () =>
      (await alice.agent.desk()).needs.filter(({ kind }) => kind === 'undelivered').map(({ what }) => what);
    expect(await undelivered()).toEqual([]);
    moveClock(world, 11 * MINUTE);
    expect(await undelivered()).toEqual(['1 message to dm:ben not delivered yet']);
  });

  it('starts where the owner last looked, also for mail that was fetched late, and --since leaves that place', async () => {
    const [alice, ben] = (await formTeam(world, ['alice', 'ben'])).members;
    const said = async (options) =>
      (await alice.agent.desk(options)).threads.flatMap(({ said }) => said.map(({ text }) => text.reveal()));
    await alice.agent.say('team:ops', 'first');
    await ben.agent.say('team:ops', 'written before the look');
    expect(await said()).toEqual(['first']);
    expect((await alice.cli(['desk'])).stdout).toContain('Nothing new is stored');
    await alice.agent.inbox();
    expect(await said({ since: '1h' })).toEqual(['first', 'written before the look']);
    expect(await said()).toEqual(['written before the look']);
    moveClock(world, DAY);
    expect(await said({ since: '1h' })).toEqual([]);
  });

  it('names who waits to join and what expires, each with a command that ends it', async () => {
    const [alice] = (await formTeam(world, ['alice'])).members;
    await alice.agent.writeNote('plans', 'next', 'a value');
    moveClock(world, 6 * DAY);
    await world
      .user()
      .library()
      .joinTeam((await alice.agent.inviteToTeam('ops')).code, 'carol');
    await alice.library({ TECHNOCORE_ALLOW_WRITE: '0' }).inbox();
    const needs = async () =>
      (await alice.agent.desk()).needs.map(({ kind, quote, command }) => [kind, `${quote?.reveal()}`, command].join());
    expect(await needs()).toEqual(['join,carol,team list', 'expiry,undefined,keep plans/next']);
    await alice.agent.teams();
    await alice.agent.keep('plans/next');
    expect(await needs()).toEqual([]);
  });

  it('says what a locked key hides, and keeps that new', async () => {
    const [alice] = (await formTeam(world, ['alice'])).members;
    await alice.agent.say('team:ops', 'a private word');
    await alice.agent.say('lobby', 'a public word');
    const { stdout } = await alice.cli(['desk'], { env: { TECHNOCORE_PASSPHRASE: undefined } });
    expect(stdout).toMatch(/Private mail .* not shown.*a public word/s);
    expect((await alice.cli(['desk'])).stdout).toContain('a private word');
  });

  const needsOf = async ({ agent }) => (await agent.desk()).needs.map(({ what, command }) => `${what} (${command})`);

  it('says once that drafts expired unsent, however long the holiday was', async () => {
    const user = world.user();
    const server = await user.mcp({ env: { TECHNOCORE_CONFIRM: '1' } });
    await server.fail('say', { room: 'lobby', text: 'a word' });
    await server.client.close();
    const agent = user.library();
    const [{ id }] = (await agent.desk()).drafts;
    for (const _ of [1, 2]) {
      moveClock(world, 10 * DAY);
      await expect(agent.approve(id)).rejects.toThrow('expired after seven days');
    }
    expect(await needsOf({ agent })).toEqual(['1 draft expired undecided, and never sent (log)']);
    expect(await needsOf({ agent })).toEqual([]);
  });

  it('advises letting go of an expired room, which ends its item', async () => {
    const user = world.user();
    const agent = user.library();
    await user.cli(['room', 'claim', 'd-bob']);
    await agent.keep('d-bob');
    moveClock(world, 9 * DAY);
    expect(await needsOf({ agent })).toEqual([expect.stringMatching(/d-bob has expired.*\(keep d-bob --remove\)$/)]);
    await agent.unkeep('d-bob');
    expect(await needsOf({ agent })).toEqual([]);
  });

  it('says once that the agent was removed from a team, or that it was closed', async () => {
    const [alice, ben, carol] = (await formTeam(world, ['alice', 'ben', 'carol'])).members;
    const { remove, visit } = lifeIn(world);
    await remove(alice, 'carol');
    await visit(ben, carol);
    expect(await needsOf(carol)).toEqual(['Your agent was removed from team:ops (read team:ops)']);
    expect(await needsOf(carol)).toEqual([]);
    await alice.agent.leaveTeam('ops');
    await visit(ben);
    expect(await needsOf(ben)).toEqual(['team:ops was closed by its owner (read team:ops)']);
  });

  it("shows a peer's edit of a document once, and where a watch's messages can be read", async () => {
    const [alice, ben] = (await formTeam(world, ['alice', 'ben'])).members;
    await alice.agent.watch('lobby', { contains: 'word' });
    await ben.agent.say('lobby', 'a word');
    await ben.agent.writeNote('team:ops', 'plan', 'the plan');
    await alice.agent.inbox();
    expect(
      (await linesOf(alice, 'desk')).filter((line) => /plan|^lobby/.test(line)).map((line) => line.trim()),
    ).toEqual(['Document by @ops/ben ("note read team:ops plan")', 'lobby: 1 new ("desk --web")']);
    const off = await alice.cli(['desk'], { env: { TECHNOCORE_ALLOW_WRITE: '0' } });
    expect(off.stdout).toContain('writing off (set TECHNOCORE_ALLOW_WRITE=1 in the environment)');
  });

  it('is a sign of the person, which a woken agent cannot give', async () => {
    const user = world.user({ key: null });
    for (const args of [['desk'], ['desk', '--web']]) {
      const { code, stderr } = await user.cli(args, { env: { TECHNOCORE_RING: 'mail', BROWSER: 'none' } });
      expect([code, stderr]).toEqual([1, expect.stringContaining("the user's alone")]);
    }
    const sign = () => readFileSync(join(user.home, 'person-seen'), 'utf8');
    expect(sign).toThrow();
    expect((await user.cli(['desk'])).stdout).toMatch(/Nothing needs you.*"setup" makes one/s);
    expect(sign()).not.toBe('');
    expect(await user.cli(['desk', '--since', 'soon'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('12h'),
    });
  });
});

describe('what is shown as written', () => {
  const postsOf = ({ posts }) => posts.map(({ to, text }) => `${to.reveal()} ${text.reveal()}`).reverse();
  const logOf = async (user) => (await linesOf(user, 'log')).map((line) => line.replace(/^\S+ | seq \d+/g, ''));

  it('has all that the agent chose, however like upkeep it looks', async () => {
    const user = world.user();
    const agent = user.library();
    const said = ['e2e1 a b c', 'room open', 'mailbox kept'];
    const notes = [
      [`p-${'a'.repeat(32)}`, 'k', 'hidden'],
      ['didactics', 'k', 'all about e2e: testing'],
      ['didactics', 'k', 'all about e2e: testing'],
    ];
    for (const text of said) await agent.say('lobby', text);
    for (const note of notes) await agent.writeNote(...note);
    const posts = said.map((text) => `lobby ${text}`);
    const all = [...posts, ...notes.map(([namespace, key, text]) => `note:${namespace}/${key} ${text}`)];
    expect(postsOf(await agent.desk())).toEqual(all);
    expect(postsOf(await agent.status())).toEqual(posts);
    expect(await logOf(user)).toEqual(all.map((line) => `done ${line}`));
  });

  it('has no renewal or restore, and gives programs every line without its mark', async () => {
    const user = await reachableUser(world);
    const { agent } = user;
    await agent.writeNote('plans', 'next', 'a value');
    await agent.keep('plans/next');
    await user.cli(['room', 'claim', 'd-bob']);
    await agent.keep('d-bob');
    for (const days of [6, 9]) {
      moveClock(world, days * DAY);
      await agent.keep('plans/next');
    }
    const desk = await agent.desk();
    expect([postsOf(desk), desk.refusals]).toEqual([['note:plans/next a value'], []]);
    expect((await logOf(user)).slice(1)).toEqual([
      'done note:plans/next a value',
      `done note:room-owners/d-bob ${user.did}`,
    ]);
    const { entries } = await agent.log();
    expect(
      entries.filter(({ destination }) => destination === 'note:plans/next').map(({ outcome }) => outcome),
    ).toEqual(['done', 'done', 'refused', 'done']);
    expect(entries.filter((entry) => 'mark' in entry || entry.destination.includes(' '))).toEqual([]);
    expect((await user.cli(['log', '--json'])).stdout.trimEnd().split('\n').map(JSON.parse)).toEqual(entries);
  });

  it('does not count a waiting draft as refused', async () => {
    const { alice, serverIn } = await circle(world);
    const server = await serverIn('project', { env: { TECHNOCORE_CONFIRM: '1' } });
    await server.fail('say', { room: 'lobby', text: 'a word' });
    await server.fail('say', { room: 'team:ops', text: FORMATS.github });
    const { drafts, refusals } = await alice.agent.desk();
    expect([drafts.map(({ reasons }) => reasons[0]), refusals]).toEqual([['confirm', 'secret'], []]);
    expect((await logOf(alice)).slice(-2)).toEqual([
      'drafted lobby CONFIRM_UNAVAILABLE',
      'drafted (withheld) SECRET_DETECTED',
    ]);
  });
});

describe('log', () => {
  it('has one decrypted entry for each message, and --json one for each line', async () => {
    const { alice, ben } = await circle(world);
    const long = noise(12_000);
    await alice.agent.dm('ben', `to ben ${long}`);
    await alice.agent.say('team:ops', `to all ${long}`);
    const { id } = await alice.agent.task('ops', 'add', { text: 'a task' });
    await alice.agent.task('ops', 'claim', { id });
    await alice.agent.task('ops', 'done', { id, text: 'see the file', attach: alice.file('fix.patch', long) });
    await alice.agent.writeNote('team:ops', 'plan', 'the plan');
    await ben.agent.inbox();
    await ben.agent.dm('alice', 'thanks');
    await alice.agent.inbox();
    await alice.agent.writeNote('plans', 'next', 'a value');

    const lines = await linesOf(alice, 'log', '--limit', '7');
    expect(lines.map((line) => line.replace(/^\S+ done /, ''))).toEqual([
      `dm:ben to ben ${long}`,
      `team:ops to all ${long}`,
      `team:ops [add ${id}] a task`,
      `team:ops [claim ${id}]`,
      `team:ops [done ${id}] [file fix.patch] see the file`,
      'team:ops [write plan] the plan',
      'note:plans/next a value',
    ]);
    expect((await linesOf(alice, 'log')).slice(-7)).toEqual(lines);
    const receipts = (await alice.cli(['log', '--json'])).stdout.trimEnd().split('\n').map(JSON.parse);
    expect(receipts).toEqual((await alice.agent.log()).entries);
    expect(receipts.filter(({ destination }) => destination === 'dm:ben').length).toBeGreaterThan(1);
    const locked = await alice.cli(['log'], { env: { TECHNOCORE_PASSPHRASE: undefined } });
    expect([locked.code, locked.stdout.includes('to ben'), locked.stderr]).toEqual([
      0,
      false,
      expect.stringContaining('stay encrypted'),
    ]);
  });

  it('says where a long message stopped', async () => {
    const [alice] = (await formTeam(world, ['alice'])).members;
    world.proxy.script(isPost, undefined, ...Array(8).fill({ status: 403, body: 'no' }));
    await expect(alice.agent.say('team:ops', noise(12_000))).rejects.toThrow();
    expect(await linesOf(alice, 'log', '--limit', '1')).toEqual([
      expect.stringMatching(/team:ops .*stopped at part 2 of \d/),
    ]);
  });

  it('follows what the agent says in a team', async () => {
    const [alice] = (await formTeam(world, ['alice'])).members;
    await alice.agent.say('team:ops', 'earlier');
    const run = alice.start(['log', '--follow']);
    await until(() => run.stdout.includes('earlier'));
    await alice.agent.say('team:ops', `later ${noise(12_000)}`);
    await until(() => run.stdout.includes('later'));
    expect(
      run.stdout
        .match(/ done team:ops \S+/g)
        .map((line) => line.split(' ').at(-1))
        .slice(-2),
    ).toEqual(['earlier', 'later']);
  });
});

describe('what only the inbox would tell', () => {
  it('has messages that were given up, until the owner has looked', async () => {
    const { alice } = await circle(world);
    await alice.agent.dm('ben', 'the invoice');
    await alice.agent.say('team:ops', 'the plan');
    for (let days = 0; days <= 30; days += 3) {
      moveClock(world, 3 * DAY);
      await alice.agent.inbox();
    }
    const { needs } = await alice.agent.desk();
    expect(needs.map(({ what }) => what).sort()).toEqual([
      '1 message to dm:ben never confirmed, and no longer posted again',
      '1 message to team:ops never confirmed, and no longer posted again',
    ]);
    expect((await alice.agent.read('dm:ben')).messages.map(({ reach }) => reach)).toEqual(['given-up']);
    moveClock(world, MINUTE);
    expect((await alice.agent.desk()).needs).toEqual([]);
  });

  it("has a contact's word in the mailbox behind strangers' lines, and what was lost there", async () => {
    const { alice, ben } = await circle(world);
    await linesOf(alice, 'desk');
    const room = world.store.room(alice.mailbox);
    const post = (key, text) => room.append(key.record(alice.mailbox, text));
    for (const text of ['one', 'two', 'three', 'pineapple?']) post(ben.key, text);
    for (const text of ['spam 1', 'spam 2', 'spam 3']) post(makeKey(), text);
    room.keepNewest(4);
    await alice.agent.inbox();
    const lines = (await linesOf(alice, 'desk')).join('\n');
    expect(lines).toMatch(
      /Needs you: 1\n +@ben wrote to the mailbox.*Mailbox: 4 new, 3 lost.*@ben pineapple\?.*spam 3/s,
    );
  });
});
