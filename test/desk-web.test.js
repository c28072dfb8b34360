// The server of `desk --web`. The page itself is tried in test/browser.
import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { circle, draftIn } from './support/circle.js';
import { enterDesk, startDesk } from './support/desk.js';
import { onPosix, ROOT, until, useWorld } from './support/index.js';
import { reachableUser } from './support/peers.js';
import { formTeam } from './support/teams.js';

const world = useWorld();

/** With exactly these headers, which `fetch` would not allow. */
async function statusOf(url, headers, method = 'POST', body = '{}') {
  const [response] = await once(request(url, { method, headers }).end(method === 'POST' ? body : ''), 'response');
  return response.resume().statusCode;
}

it('answers only its own page, which holds the secret of this run', async () => {
  const user = world.user();
  const { run, link, origin } = await startDesk(user);
  expect(link).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/enter\/\w{48}$/);
  const page = await fetch(link);
  expect(page.headers.get('content-security-policy')).toMatch(
    /default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  );
  const { secret } = await enterDesk(link);
  expect((await enterDesk(link)).status).toBe(401);

  const { port } = new URL(origin);
  const good = { origin, authorization: `Bearer ${secret}` };
  const otherRun = await enterDesk((await startDesk(user)).link);
  for (const [headers, status] of [
    [{ origin }, 401],
    [{ origin, authorization: `Bearer ${link.split('/').at(-1)}` }, 401],
    [{ origin, authorization: `Bearer ${otherRun.secret}` }, 401],
    [{ authorization: good.authorization }, 403],
    [{ ...good, origin: 'null' }, 403],
    [{ ...good, origin: new URL(world.sandbox.url).origin }, 403],
    [{ ...good, host: `rebound.example:${port}` }, 403],
  ])
    expect([headers, await statusOf(`${origin}/api/pause`, headers)]).toEqual([headers, status]);
  expect(await statusOf(origin, { host: `rebound.example:${port}` }, 'GET')).toBe(403);
  expect(await statusOf(`${origin}/api/pause`, good, 'GET')).toBe(404);
  expect(await statusOf(`${origin}/cli.cjs`, good, 'GET')).toBe(404);
  expect(await statusOf(`${origin}/api/constructor`, good)).toBe(404);
  expect(await statusOf(`${origin}/api/pause`, good, 'POST', '[')).toBe(400);
  expect(await statusOf(`${origin}/api/pause`, good, 'POST', ' '.repeat(70_000))).toBe(413);
  expect(existsSync(join(user.home, 'paused'))).toBe(false);
  expect(await statusOf(`${origin}/api/pause`, good)).toBe(200);
  expect(existsSync(join(user.home, 'paused'))).toBe(true);
  expect(run.stdout + run.stderr).not.toContain(secret);

  const taken = await user.cli(['desk', '--web', '--port', port], { env: { BROWSER: 'none' } });
  expect([taken.code, taken.stderr]).toEqual([1, expect.stringContaining('--port')]);
  expect((await user.cli(['desk', '--web', '--json'], { env: { BROWSER: 'none' } })).code).toBe(2);
  run.child.kill('SIGINT');
  if (onPosix) expect((await run.done).code).toBe(0);
});

it('sends only the draft as it was shown, once, and through the gate', async () => {
  const { alice, ben, serverIn } = await circle(world);
  const server = await serverIn('project', { env: { TECHNOCORE_CONFIRM: '1' } });
  const id = draftIn(await server.fail('dm', { to: 'ben', text: 'the plan' }));
  const { ask } = await enterDesk((await startDesk(alice)).link);
  const shown = async () => ({ id, version: (await ask('desk')).body.drafts[0].version });
  const codeOf = async (draft) => (await ask('approve', draft)).body.code;

  const stale = await shown();
  await alice.agent.addContact(ben.did, 'benjamin');
  expect([await codeOf(stale), await codeOf({ id })]).toEqual(['CONFLICT', 'INVALID_ARGUMENT']);
  const fresh = await shown();
  await ask('pause');
  expect(await codeOf(fresh)).toBe('WRITE_DISABLED');
  await ask('resume');
  expect((await Promise.all([codeOf(fresh), codeOf(fresh)])).filter((code) => code === undefined)).toHaveLength(1);
  expect((await ben.agent.read('dm:alice')).messages.map(({ text }) => text.reveal())).toEqual(['the plan']);
});

it('gives the browser a link of its own, and none of our settings', async () => {
  const user = world.user();
  const seen = join(user.base, 'seen.json');
  const script = user.file(
    'browser.cjs',
    `require('fs').writeFileSync(${JSON.stringify(seen)}, JSON.stringify([process.argv[2], process.env]))`,
  );
  const browser = onPosix
    ? user.file('browser', `#!/bin/sh\nexec "${process.execPath}" "${script}" "$1"\n`)
    : user.file('browser.cmd', `@"${process.execPath}" "${script}" %1\r\n`);
  chmodSync(browser, 0o700);
  const { link } = await startDesk(user, { env: { BROWSER: browser } });
  await until(() => existsSync(seen) && readFileSync(seen, 'utf8').endsWith(']'));
  const [given, env] = JSON.parse(readFileSync(seen, 'utf8'));
  expect([(await enterDesk(given)).status, (await enterDesk(link)).status]).toEqual([200, 200]);
  expect(Object.keys(env).filter((name) => name.startsWith('TECHNOCORE_'))).toEqual([]);

  const { run } = await startDesk(user, { env: { BROWSER: join(user.base, 'missing') } });
  await until(() => run.stderr.includes('Open the link yourself'));
});

it('is in none of the files that the MCP server loads', () => {
  const holdsIt = (file) => readFileSync(join(ROOT, 'dist', `${file}.cjs.map`), 'utf8').includes('desk-web');
  expect(['cli', 'mcp-stdio', 'mcp-runtime', 'commands'].filter(holdsIt)).toEqual(['commands']);
});

const askingAs = async (user, env) => (await enterDesk((await startDesk(user, { env })).link)).ask;

it('searches watched rooms and the mailbox for the query', async () => {
  const [alice, other] = [await reachableUser(world), world.user().library()];
  const { mailbox } = await alice.agent.publishProfile();
  await alice.agent.watch('lobby');
  for (const room of ['lobby', mailbox]) for (const text of ['a needle', 'only hay']) await other.say(room, text);
  await alice.agent.inbox();
  const { body } = await (await askingAs(alice))('search', { contains: 'needle' });
  expect(body.map(({ messages }) => messages.map(({ text }) => text.lines.join()))).toEqual([
    ['a needle'],
    ['a needle'],
  ]);
});

it('keeps new what a locked key hid, though the page is marked as seen', async () => {
  const [alice] = (await formTeam(world, ['alice'])).members;
  await alice.agent.say('team:ops', 'a private word');
  const ask = await askingAs(alice, { TECHNOCORE_PASSPHRASE: undefined });
  const { isLocked, look } = (await ask('desk')).body;
  expect([isLocked, (await ask('seen', look)).status]).toEqual([true, 200]);
  expect((await alice.cli(['desk'])).stdout).toContain('a private word');
});

it('says why nobody was let in while writing is off', async () => {
  const [alice] = (await formTeam(world, ['alice'])).members;
  await world
    .user()
    .library()
    .joinTeam((await alice.agent.inviteToTeam('ops')).code, 'carol');
  const ask = await askingAs(alice, { TECHNOCORE_ALLOW_WRITE: '0' });
  expect(JSON.stringify((await ask('admit', { team: 'ops' })).body)).toContain('set TECHNOCORE_ALLOW_WRITE=1');
  expect((await (await askingAs(alice))('admit', { team: 'ops' })).status).toBe(200);
});
