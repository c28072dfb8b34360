// Files by path: what a tool may send, and where it saves.

import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join, parse } from 'node:path';
import { describe, expect, it } from 'vitest';
import { circle, draftIn } from './support/circle.js';
import { isPost, messageLines, onPosix, parts, range, seqsIn, useWorld, utf16 } from './support/index.js';
import { foreignPeer, HOUR, messagesOf, moveClock, reachableUser, textsOf } from './support/peers.js';
import { fieldIn, projectOf } from './support/project.js';
import { withStore } from './support/store.js';
import { formTeam, PAIR } from './support/teams.js';

const world = useWorld();
const TEAM = { room: 'team:ops' };
const PATCH = Buffer.from(
  range(1, 6000)
    .map((line) => `+\tconst value${line} = 行(${line});\r\n`)
    .join(''),
);
const postsOf = async (work) => (await world.proxy.during(work)).filter(isPost);

describe('a file', () => {
  it.each([
    ['a team', 'say', TEAM, 'ops', 'team-ops'],
    ['a contact', 'dm', { to: 'ben' }, 'dm:alice', 'dm-alice'],
  ])('goes to %s by its path, and is saved exactly where git ignores it', async (_, tool, to, room, stem) => {
    const { alice, ben } = await circle(world);
    const [a, b] = [await projectOf(alice), await projectOf(ben)];
    await a.call(tool, { ...to, file: a.put('out/fix.patch', PATCH) });
    const inbox = await b.call('inbox');
    const [seq] = seqsIn(inbox);
    expect(messageLines(inbox)).toEqual([
      `${seq} @${tool === 'dm' ? '' : 'ops/'}alice [file fix.patch, ${PATCH.length} bytes]`,
    ]);
    expect(parts(inbox).outside).toContain('technocore_save');
    const path = `.technocore/${stem}-${seq}.patch`;
    for (const _ of [1, 2]) expect(await b.call('save', { room, seq })).toBe(`path: ${path}`);
    expect([readFileSync(join(b.cwd, path)).equals(PATCH), statSync(join(b.cwd, path)).mode & 0o111]).toEqual([
      true,
      0,
    ]);
    if (onPosix) expect(`${execFileSync('sh', ['-c', 'git init -q && git status --short'], { cwd: b.cwd })}`).toBe('');
    await b.call('say', { ...TEAM, file: path });
  });

  it('is never our own key file, whatever its name, and is not saved where git would see it', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    const a = await projectOf(alice);
    const file = a.put('backup/id.txt', readFileSync(join(alice.home, 'identity.pem')));
    const refusal = await a.fail('say', { ...TEAM, file });
    expect([refusal, draftIn(refusal)]).toEqual([expect.stringContaining("this identity's key file"), undefined]);

    for (const text of ['one', 'two']) await bob.agent.say('team:ops', 'the patch', { attach: bob.file('a', text) });
    const inbox = await a.call('inbox');
    expect(inbox).not.toContain('same as');
    a.put('.technocore/.gitignore', '*.log');
    expect(await a.fail('save', { ...TEAM, seq: seqsIn(inbox).at(-1) })).toContain('would let git see');
    expect(readdirSync(join(a.cwd, '.technocore'))).toEqual(['.gitignore']);
  });

  it('is refused outside the project, if hidden, or ours', async () => {
    const [alice] = (await formTeam(world, ['alice'])).members;
    const a = await projectOf(alice);
    const outside = alice.file('outside.txt', 'x');
    const paths = [outside, '../outside.txt', '../absent.txt', a.put('.env', 'x'), a.put('.git/config', 'x'), 'src'];
    paths.push(a.put('src/.cache/a', 'x'), a.put('src/.technocore/a', 'x'), a.put('.technocore/.gitignore', '*'));
    if (onPosix) {
      for (const [target, name] of [
        [outside, 'out'],
        ['.env', 'env'],
        [alice.base, 'up'],
      ])
        symlinkSync(target, join(a.cwd, name));
      execFileSync('mkfifo', [join(a.cwd, 'pipe')]);
      paths.push('out', 'env', 'up/outside.txt', 'pipe');
    }
    const around = await alice.mcp({ env: { TECHNOCORE_PROJECT: alice.base, HOME: a.cwd, USERPROFILE: a.cwd } });
    const wider = await alice.mcp({
      env: { TECHNOCORE_PROJECT: alice.base, HOME: world.folder, USERPROFILE: world.folder },
    });
    const posts = await postsOf(async () => {
      for (const file of paths)
        expect([file, await a.fail('say', { ...TEAM, file })]).toEqual([file, expect.stringMatching(/^INVALID_FILE/)]);
      expect(await wider.fail('say', { ...TEAM, file: 'technocore/state.db' })).toContain("Technocore's own");
      expect(await around.fail('say', { ...TEAM, file: 'outside.txt' })).toContain('TECHNOCORE_PROJECT');
    });
    expect(posts).toEqual([]);
  });

  it("is neither sent nor saved from a drive's root or the user's whole folder", async () => {
    const [alice] = (await formTeam(world, ['alice'])).members;
    const [file, { seq }] = [alice.file('a.txt', 'x'), await alice.agent.say('team:ops', 'hello')];
    for (const cwd of [alice.base, parse(alice.base).root]) {
      const { fail } = await alice.mcp({ cwd });
      for (const text of [await fail('say', { ...TEAM, file }), await fail('save', { ...TEAM, seq })])
        expect(text).toMatch(/^INVALID_SETTING.*TECHNOCORE_PROJECT/);
    }
  });

  it('goes to no outsider, and in no form that a client would misread', async () => {
    const { alice, eve } = await circle(world);
    const a = await projectOf(alice);
    const file = a.put('a.txt', 'plain '.repeat(1000));
    expect(await a.fail('say', { room: 'lobby', file })).toMatch(/^INVALID_ARGUMENT/);
    expect(await a.fail('dm', { to: eve.did, file })).toMatch(/^DESTINATION_DENIED/);
    await alice.agent.addContact(eve.did, 'eve');
    expect([await a.fail('dm', { to: 'eve', file }), eve.received()]).toEqual([
      expect.stringContaining('not known to take files'),
      [],
    ]);

    const lastRelease = foreignPeer(world, { mailbox: `mb-p-${'a'.repeat(24)}` });
    await alice.agent.addContact(lastRelease.did, 'olga');
    expect(await a.fail('dm', { to: 'olga', file: a.put('big.txt', 'x'.repeat(300_000)) })).toContain('256 KiB');
    await a.call('dm', { to: 'olga', file });
    expect(lastRelease.received()[0]).toContain('{"file":{"name":"a.txt","size":6000}}\nplain plain');
  });

  it('counts as one write, and its bytes against 4 MiB an hour', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    const left = async () => (await alice.agent.status()).writing.left;
    const [before, send] = [
      await left(),
      (bytes) => alice.agent.say('team:ops', '', { attach: alice.file('a.log', bytes) }),
    ];
    for (const size of [171_000, 216_000, 8 * 1024 * 1024]) await send(Buffer.alloc(size, 'a line of the log\n'));
    expect([before - (await left()), messagesOf(await bob.agent.inbox()).map(({ file }) => file.size)]).toEqual([
      3,
      [171_000, 216_000, 8 * 1024 * 1024],
    ]);
    for (const bytes of [Buffer.alloc(8 * 1024 * 1024 + 1), randomBytes(1_100_000)])
      await expect(send(bytes)).rejects.toThrow('too large');

    await send(randomBytes(9000));
    withStore(alice, (store) => store.exec(`UPDATE budget SET writes = 4190000 WHERE account LIKE '% bytes'`));
    expect(await postsOf(() => expect(send(randomBytes(9000))).rejects.toThrow('4 MiB an hour'))).toEqual([]);
    await alice.agent.say('team:ops', 'talk goes on');
    moveClock(world, 2 * HOUR);
    await send(randomBytes(9000));
  });

  it('that waits as a draft is sent as it was', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    const a = await projectOf(alice, { env: { TECHNOCORE_CONFIRM: '1' } });
    const id = fieldIn('task', await alice.cli(['task', 'ops', 'add', 'job']).then(({ stdout }) => stdout));
    const draft = draftIn(
      await a.fail('task', { team: 'ops', action: 'done', id, text: 'ok', file: a.put('a.patch', PATCH) }),
    );
    a.put('a.patch', 'changed since');
    await alice.agent.approve(draft);
    expect(messagesOf(await bob.agent.inbox()).at(-1)).toMatchObject({
      event: `task ${id} done`,
      file: { size: PATCH.length },
    });
  });
});

describe('saving', () => {
  it('chooses the name, overwrites nothing and follows no link', async () => {
    const [alice, bob] = (await formTeam(world, PAIR)).members;
    await alice.agent.say('team:ops', '', { attach: alice.file('run.exe', Buffer.from([0xff, 0])) });
    await alice.agent.say('team:ops', 'exact\r\ntext');
    const b = await projectOf(bob);
    const [program, text] = seqsIn(await b.call('inbox'));
    const save = async (seq) => fieldIn('path', await b.call('save', { ...TEAM, seq }));
    expect(await save(program)).toBe(`.technocore/team-ops-${program}.bin`);
    b.put(`.technocore/team-ops-${text}.txt`, 'mine');
    if (onPosix) symlinkSync(join(bob.base, 'target'), join(b.cwd, `.technocore/team-ops-${text}_2.txt`));
    expect(readFileSync(join(b.cwd, await save(text)), 'utf8')).toBe('exact\r\ntext');
    expect([
      readFileSync(join(b.cwd, `.technocore/team-ops-${text}.txt`), 'utf8'),
      existsSync(join(bob.base, 'target')),
    ]).toEqual(['mine', false]);
  });

  it.runIf(onPosix)('refuses a folder that is a link', async () => {
    const [alice] = (await formTeam(world, ['alice'])).members;
    const [a, elsewhere] = [await projectOf(alice), join(alice.base, 'elsewhere')];
    mkdirSync(elsewhere);
    symlinkSync(elsewhere, join(a.cwd, '.technocore'));
    const { seq } = await alice.agent.say('team:ops', 'hello');
    expect([await a.fail('save', { ...TEAM, seq }), readdirSync(elsewhere)]).toEqual([
      expect.stringContaining('is a link'),
      [],
    ]);
  });

  it('takes nothing from an outsider, and marks the project', async () => {
    const { alice, ben } = await circle(world);
    const stranger = await reachableUser(world);
    await stranger.agent.dm(alice.did, '', { attach: stranger.file('a.txt', 'x') });
    const { seq } = await ben.agent.dm('alice', 'private');
    world.fill('lobby', 1);
    const a = await projectOf(alice);
    for (const room of [stranger.did, 'lobby'])
      expect(await a.fail('save', { room, seq: 1 })).toMatch(/^DESTINATION_DENIED/);
    expect(readdirSync(a.cwd)).toEqual([]);
    await a.call('save', { room: 'ben', seq });
    expect(await a.fail('say', { room: 'lobby', text: 'hello' })).toMatch(/^AWAITS_APPROVAL/);
  });
});

it('shows a model only the start of a long text, and a script all of it', async () => {
  const [alice, bob] = (await formTeam(world, PAIR)).members;
  const text = `${'text, '.repeat(900)}end`;
  const { seq } = await alice.agent.say('team:ops', text);
  expect(textsOf(await bob.agent.inbox({ peek: true }))).toEqual([text]);
  const inbox = await (await bob.mcp()).call('inbox');
  expect([inbox.length < 1500, inbox]).toEqual([
    true,
    expect.stringMatching(/for the rest, read team:ops .*offset=\d+/),
  ]);
  await bob.json('save', 'ops', String(seq), '--output', join(bob.base, 'out'));
});

it('--file says what it changed in a private text, and --attach needs no text', async () => {
  const [alice, bob] = (await formTeam(world, PAIR)).members;
  const remarkOn = async (content, room = 'team:ops') =>
    (await alice.cli(['say', room, '--file', alice.file('a', content)])).stderr;
  expect(await remarkOn('\ufeffa\nb\n')).toMatch(/no byte order mark; --attach/);
  expect(await remarkOn(utf16('c\r\nd\r\n'))).toMatch(/UTF-8 .*, with LF for its CRLF/);
  expect(await remarkOn('one line\n')).toMatch(/without its last line break; --attach/);
  expect([await remarkOn('e\nf\n'), await remarkOn('in public\n', 'lobby')]).toEqual(['', '']);
  await alice.json('say', 'team:ops', '--attach', alice.file('b', 'one line\r\n'));
  expect(messagesOf(await bob.agent.inbox()).at(-1).file.size).toBe(10);
  expect(await alice.cli(['say', 'team:ops'])).toMatchObject({ code: 2 });
});

it('a question and its answer take three calls, and the answer comes once', async () => {
  const { alice, ben } = await circle(world);
  const [a, b] = [await alice.mcp(), await ben.mcp()];
  const asking = a.call('dm', { to: 'ben', text: 'which port?', wait: 30 });
  expect(await b.call('inbox', { wait: 30 })).not.toMatch(/mb-p-|of your own|nothing to do/);
  await b.call('dm', { to: 'alice', text: '8080' });
  expect(messageLines(await asking)).toEqual([expect.stringMatching(/^\d+ @ben 8080$/)]);
  expect(messageLines(await a.call('inbox'))).toEqual([]);
  expect(await a.call('dm', { to: 'ben', text: 'sure?', wait: 1 })).toMatch(
    /no answer yet .*read dm:ben with since=\d+/,
  );
});
