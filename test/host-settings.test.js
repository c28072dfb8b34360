import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { COMMAND, PASSPHRASE, useWorld } from './support/index.js';

const world = useWorld();

function userOfCursor() {
  const user = world.user({ env: { TECHNOCORE_PASSPHRASE: undefined, TECHNOCORE_URL: undefined }, write: false });
  mkdirSync(join(user.base, '.cursor'));
  return {
    ...user,
    writeEnv: (...lines) => writeFileSync(join(user.home, '.env'), lines.join('\n'), { mode: 0o600 }),
    entryEnv: () => JSON.parse(readFileSync(join(user.base, '.cursor/mcp.json'), 'utf8')).mcpServers.technocore.env,
    async finding(env) {
      const { stdout } = await user.cli(['doctor', '--json'], { env });
      return JSON.parse(stdout).checks.find(({ name }) => name === 'cursor');
    },
  };
}

it.each([
  ['install', 'cursor'],
  ['setup', '--hosts', 'cursor'],
])('%s drops a rehearsal address from the entry once the .env names the service', async (...command) => {
  const user = userOfCursor();
  await user.cli(command, { env: { TECHNOCORE_URL: world.sandbox.url } });
  user.writeEnv(`TECHNOCORE_URL=${world.proxy.url}`);
  expect(await user.finding()).toMatchObject({
    status: 'fail',
    detail: expect.stringMatching(/TECHNOCORE_URL.*install cursor/),
  });
  await user.cli(command);
  expect([user.entryEnv(), (await user.finding()).status]).toEqual([{ TECHNOCORE_HOME: user.home }, 'ok']);
});

it('drops a key and a passphrase file that the .env has since replaced', async () => {
  const user = userOfCursor();
  const service = `TECHNOCORE_URL=${world.proxy.url}`;
  user.writeEnv(service);
  const env = {
    TECHNOCORE_IDENTITY: user.file('old.pem', user.key.pem()),
    TECHNOCORE_PASSPHRASE_FILE: user.file('old', PASSPHRASE),
  };
  await user.cli(['install', 'cursor'], { env });
  expect(user.entryEnv()).toMatchObject(env);
  user.writeEnv(service, 'TECHNOCORE_IDENTITY=identity.pem', `TECHNOCORE_PASSPHRASE_COMMAND=echo ${PASSPHRASE}`);
  await user.cli(['install', 'cursor']);
  expect(user.entryEnv()).toEqual({ TECHNOCORE_HOME: user.home });
});

it('keeps an address that no .env replaces, and doctor says which the host will use', async () => {
  const user = userOfCursor();
  await user.cli(['install', 'cursor'], { env: { TECHNOCORE_URL: world.sandbox.url } });
  await user.cli(['install', 'cursor']);
  expect(user.entryEnv().TECHNOCORE_URL).toBe(world.sandbox.url);
  expect(await user.finding({ TECHNOCORE_URL: world.proxy.url })).toMatchObject({
    status: 'note',
    detail: expect.stringContaining(`uses the service ${world.sandbox.url}`),
  });
});

it('leaves to the host the placeholders that it fills in', async () => {
  const user = userOfCursor();
  user.writeEnv(`TECHNOCORE_URL=${world.proxy.url}`);
  const env = { TECHNOCORE_HOME: user.home, TECHNOCORE_IDENTITY: `\${workspaceFolder}/key.pem` };
  const technocore = { command: process.execPath, args: [COMMAND], env };
  user.file('.cursor/mcp.json', JSON.stringify({ mcpServers: { technocore } }));
  const { code } = await user.cli(['install', 'cursor']);
  expect([code, user.entryEnv(), (await user.finding()).status]).toEqual([0, env, 'ok']);
});
