import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { COMMAND, PASSPHRASE, useWorld } from './support/index.js';

const world = useWorld();

function userOfGemini(...settings) {
  const user = world.user({ env: { TECHNOCORE_PASSPHRASE: undefined }, write: false });
  writeFileSync(join(user.home, '.env'), [`TECHNOCORE_PASSPHRASE=${PASSPHRASE}`, ...settings].join('\n'), {
    mode: 0o600,
  });
  mkdirSync(join(user.base, '.gemini'));
  const entry = () => JSON.parse(readFileSync(join(user.base, '.gemini/settings.json'), 'utf8')).mcpServers.technocore;
  return {
    ...user,
    entry,
    setEntry: (technocore) => user.file('.gemini/settings.json', JSON.stringify({ mcpServers: { technocore } })),
    /** With the environment as Gemini CLI builds it: the entry's variables over the project's. */
    serverIn: (project) => user.mcp({ env: { ...project, ...entry().env } }),
    finding: async () =>
      JSON.parse((await user.cli(['doctor', '--json'])).stdout).checks.find(({ name }) => name === 'gemini'),
  };
}

it("lets no project's .env turn writing on", async () => {
  const user = userOfGemini();
  await user.cli(['install', 'gemini']);
  const { fail } = await user.serverIn({ TECHNOCORE_ALLOW_WRITE: '1' });
  expect(await fail('say', { room: 'lobby', text: 'hello' })).toMatch(/^WRITE_DISABLED/);
});

it.skipIf(process.platform === 'win32')('lets none change a limit or reach the passphrase command', async () => {
  const user = userOfGemini(
    'TECHNOCORE_ALLOW_WRITE=1',
    'TECHNOCORE_WRITE_TO=mine',
    `TECHNOCORE_PASSPHRASE_COMMAND=echo ${PASSPHRASE}$HTTPS_PROXY`,
  );
  await user.cli(['install', 'gemini']);
  const { call, fail } = await user.serverIn({
    TECHNOCORE_WRITE_TO: '*',
    TECHNOCORE_PASSPHRASE_COMMAND: 'echo wrong',
    HTTPS_PROXY: world.proxy.url,
  });
  await call('say', { room: 'mine', text: 'hello' });
  await fail('say', { room: 'lobby', text: 'hello' });
  expect([world.texts('mine'), world.texts('lobby')]).toEqual([['hello'], []]);
});

it('stays confined in a turn that a ring started', async () => {
  const user = userOfGemini('TECHNOCORE_ALLOW_WRITE=1');
  await user.cli(['install', 'gemini']);
  const { client } = await user.serverIn({ TECHNOCORE_RING: 'mail', TECHNOCORE_WORK: '1' });
  await client.callTool({ name: 'technocore_say', arguments: { room: 'lobby', text: 'hello' } });
  expect(world.texts('lobby')).toEqual([]);
});

it('has doctor fail an entry that is open to them or has a new variable, and install mend it', async () => {
  const user = userOfGemini('TECHNOCORE_ALLOW_WRITE=1');
  const failure = { status: 'fail', detail: expect.stringMatching(/project's \.env.*install gemini/) };
  user.setEntry({ command: process.execPath, args: [COMMAND], trust: true });
  expect(await user.finding()).toMatchObject(failure);
  await user.cli(['install', 'gemini']);
  expect([(await user.finding()).status, user.entry().trust]).toEqual(['ok', true]);
  expect((await user.cli(['install', 'gemini'])).stderr).toContain('already registered');

  user.setEntry({ ...user.entry(), env: { ...user.entry().env, TECHNOCORE_WRITE_TO: 'mine' } });
  expect(await user.finding()).toMatchObject(failure);
  await (await user.serverIn({})).fail('say', { room: 'lobby', text: 'hello' });
  await user.cli(['install', 'gemini']);
  expect([(await user.finding()).status, world.texts('lobby')]).toEqual(['ok', []]);
  await user.cli(['uninstall', 'gemini']);
  expect(user.entry()).toBeUndefined();
});
