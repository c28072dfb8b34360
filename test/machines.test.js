import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { PASSPHRASE, useWorld } from './support/index.js';

const world = useWorld();
const CREATE = ['setup', '--identity', 'create', '--allow-write', '--hosts', 'none'];
const read = (path) => readFileSync(path, 'utf8');

it('says in setup and doctor that writing does not work on a Node with no SQLite', async () => {
  const user = world.user();
  const hiding = user.file(
    'no-sqlite.cjs',
    `const [Module, { getBuiltinModule }] = [require('node:module'), process];
     process.getBuiltinModule = (name) => (name === 'node:sqlite' ? undefined : getBuiltinModule(name));
     const { _load } = Module;
     Module._load = (name, ...rest) => _load(name === '@photostructure/sqlite' ? 'not-installed' : name, ...rest);`,
  );
  const cli = (...args) => user.cli(args, { nodeArgs: ['--require', hiding] });
  const [setup, doctor] = [await cli('setup', '--hosts', 'none'), await cli('doctor')];
  expect(setup.stdout).toMatch(/^Writing +not working.*has no SQLite/ms);
  expect(doctor.stdout).toMatch(/store.*has no SQLite/);
  expect([doctor.code, (await cli('say', 'a', 'x')).code, (await cli('read', 'a')).code]).toEqual([1, 1, 0]);
});

describe('a new passphrase', () => {
  const NEXT = 'a second passphrase';
  const change = (user, ...more) => user.cli(['passphrase', '--new-passphrase-file', user.file('new', NEXT), ...more]);
  function userWithFile() {
    const user = world.user({ env: { TECHNOCORE_PASSPHRASE: undefined } });
    const file = user.file('secret', PASSPHRASE);
    user.file('technocore/.env', `TECHNOCORE_PASSPHRASE_FILE=${file}`);
    return { user, file };
  }

  it('goes into the file that setup made, and the old one is kept beside it', async () => {
    const user = world.user({ key: null });
    const file = join(user.base, 'secret');
    await user.cli([...CREATE, '--passphrase-file', file]);
    const before = read(file);
    user.file('secret.old', 'an earlier one');
    expect(await change(user)).toMatchObject({ code: 0, stderr: expect.stringContaining(`${file}.old-2`) });
    expect([file, `${file}.old`, `${file}.old-2`].map(read)).toEqual([`${NEXT}\n`, 'an earlier one', before]);
    expect((await user.cli(['say', 'a', 'x'])).code).toBe(0);
  });

  it('for another key leaves the file alone', async () => {
    const { user, file } = userWithFile();
    const { stderr } = await change(user, '--key', user.file('other.pem', user.key.pem()));
    expect([read(file), stderr]).toEqual([PASSPHRASE, expect.stringContaining('Now store')]);
  });

  it('leaves a file alone that another agent uses', async () => {
    const { user, file } = userWithFile();
    mkdirSync(join(user.home, 'agents.d/codex'), { recursive: true });
    user.file('technocore/agents.d/codex/.env', `TECHNOCORE_PASSPHRASE_FILE=${file}`);
    const { stderr } = await change(user);
    expect([read(file), stderr]).toEqual([PASSPHRASE, expect.stringContaining('Now store')]);
  });
});

it.each([
  ['dm "@bob" hello', ['dm', 'hello']],
  ['dm "@bob" --file text.txt', ['dm', '--file', 'text.txt']],
  ['whois "@bob"', ['whois']],
  ['contact mute "@bob"', ['contact', 'mute']],
  ['read a --from "@bob"', ['read', 'a', '--from']],
  ['read a --from "@bob" --limit 5', ['read', 'a', '--from', '--limit', '5']],
])('advises quotes where a shell has dropped the name from %s', async (_, arrived) => {
  expect(await world.user().cli(arrived)).toMatchObject({ code: 2, stderr: expect.stringContaining('"@bob"') });
});
