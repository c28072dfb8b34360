// What Windows, its shells and macOS's keychain do to us. Where this system cannot do it, the test does it by hand.
import { createPrivateKey } from 'node:crypto';
import { closeSync, existsSync, openSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { pipedTextLostCharacters } from '../src/home/garbled.ts';
import { restore } from './support/home-v1.js';
import { filesUnder, makeKey, onPosix, PASSPHRASE, ROOT, until, useWorld, utf16 } from './support/index.js';

const world = useWorld();
const JAPANESE = 'これは日本語のとても長い合言葉です';
const IN_CP932 = Buffer.from('82b182ea82cd93fa967b8cea82cc82c682c482e092b782a28d878cbe977482c582b70d0a', 'hex');
/** What Windows PowerShell pipes to a program. */
const throughPowerShell = (text) => `${text.replace(/[^\0-\x7f]/g, '?')}\r\n`;

const keyPath = (user) => join(user.home, 'identity.pem');
const opens = (user, passphrase) =>
  createPrivateKey({ key: readFileSync(keyPath(user)), passphrase }).type === 'private';
const preload = (user, script) => ({ nodeArgs: ['--require', user.file('preload.cjs', script)] });
const nodeCommand = (user, script) => `"${process.execPath}" "${user.file('command.cjs', script)}"`;

/** Settings with a passphrase command that prints these bytes. */
function printing(user, bytes, args = '') {
  const script = `process.stdout.write(Buffer.from('${Buffer.from(bytes).toString('hex')}', 'hex'))`;
  return { env: { TECHNOCORE_PASSPHRASE_COMMAND: `${nodeCommand(user, script)} ${args}` } };
}

function userWithKeyUnder(passphrase) {
  const user = world.user();
  writeFileSync(keyPath(user), user.key.pem(passphrase));
  return user;
}

describe('a passphrase that a shell damaged', () => {
  it.each([
    ['all question marks', throughPowerShell(JAPANESE)],
    ['one question mark', throughPowerShell('contraseña muy larga')],
    ['question marks and no line end', 'my ?? passphrase'],
    ['cp932', IN_CP932],
    ['UTF-16 with no byte order mark', Buffer.from(PASSPHRASE, 'utf16le')],
  ])('never encrypts a key: %s', async (_, bytes) => {
    const refusal = { code: 1, stderr: expect.stringMatching(/encoding.*UTF-8/) };
    const [newcomer, owner] = [world.user({ key: null }), world.user()];
    expect(await newcomer.cli(['init'], printing(newcomer, bytes))).toMatchObject(refusal);
    expect(await owner.cli(['passphrase', '--new-passphrase-file', '-'], { input: bytes })).toMatchObject(refusal);
    expect([existsSync(keyPath(newcomer)), opens(owner, PASSPHRASE)]).toEqual([false, true]);
  });

  it.each([throughPowerShell(JAPANESE), IN_CP932])('is not taken from a file either (case %#)', async (bytes) => {
    const [newcomer, owner] = [world.user({ key: null }), world.user()];
    const path = owner.file('passphrase', bytes);
    expect((await newcomer.cli(['init'], { env: { TECHNOCORE_PASSPHRASE_FILE: path } })).stderr).toContain('encoding');
    expect((await owner.cli(['passphrase', '--new-passphrase-file', path])).stderr).toContain('encoding');
  });

  it.runIf(!onPosix)("is refused from cmd.exe's own echo", async () => {
    const env = { TECHNOCORE_PASSPHRASE_COMMAND: 'echo %WORDS%', WORDS: JAPANESE };
    const user = world.user({ key: null });
    const { stderr } = await user.cli(['init'], { env });
    // A system whose code page is UTF-8 passes it on whole.
    expect(existsSync(keyPath(user)) ? opens(user, JAPANESE) : stderr.includes('encoding')).toBe(true);
  });

  it.each([throughPowerShell(JAPANESE), IN_CP932])(
    'is blamed on the encoding when it fails (case %#)',
    async (bytes) => {
      const user = userWithKeyUnder(JAPANESE);
      expect((await user.cli(['did'], printing(user, bytes))).stderr).toContain('encoding');
    },
  );

  it('may have a question mark if it opens the key that is imported', async () => {
    const [user, key, passphrase] = [world.user({ key: null }), makeKey(), 'is this long enough?'];
    const args = ['import', user.file('old.pem', key.pem(passphrase))];
    expect((await user.cli(args, printing(user, `${passphrase}\r\n`))).stdout).toBe(`${key.did}\n`);
  });

  it('still opens a key that was made with it, so that its owner can change it', async () => {
    const user = userWithKeyUnder('?'.repeat(JAPANESE.length));
    const args = ['passphrase', '--new-passphrase-file', user.file('new', utf16(`${JAPANESE}?\r\n`))];
    expect((await user.cli(args, printing(user, throughPowerShell(JAPANESE)))).code).toBe(0);
    expect(opens(user, `${JAPANESE}?`)).toBe(true);
  });
});

describe("a passphrase from macOS's keychain", () => {
  const HEX = Buffer.from(JAPANESE).toString('hex');
  const keychain = (user, printed) => printing(user, `${printed}\n`, 'find-generic-password -w');

  it.each([
    ['is decoded from the hex that stands for text outside ASCII', HEX, JAPANESE],
    ['stays as it is if it is hex itself', '9f86d081884c7d659a2feaa0c55ad015'],
    ['stays as it is if it is hex of ASCII', Buffer.from(PASSPHRASE).toString('hex')],
  ])('%s', async (_, printed, passphrase = printed) => {
    const user = world.user({ key: null });
    await user.cli(['init'], keychain(user, printed));
    expect(opens(user, passphrase)).toBe(true);
  });

  it.each([JAPANESE, HEX])('opens a key that was encrypted under the text or the hex (case %#)', async (passphrase) => {
    const user = userWithKeyUnder(passphrase);
    expect((await user.cli(['did'], keychain(user, HEX))).stdout).toBe(`${user.did}\n`);
  });
});

describe('piped text', () => {
  it.each([
    [['say', 'a'], throughPowerShell('こんにちは世界')],
    [['say', 'a'], '???????'],
    [['say', 'a'], `\ufeff${throughPowerShell('build 42 完了')}`],
    [['say', 'a'], IN_CP932],
    [['note', 'write', 'a', 'b'], throughPowerShell('don’t merge')],
    [['dm', makeKey().did], throughPowerShell('green — ship it')],
  ])('is not sent with characters missing (case %#)', async (args, input) => {
    expect(await world.user().cli([...args, '-'], { input })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/INVALID_FILE.*--file/),
    });
    expect(world.proxy.requests).toEqual([]);
  });

  it('is sent with its own question marks, as is any file', async () => {
    const user = world.user();
    const texts = ['Ready? See https://example.com/a?b=1', '本当??? そうです', '?'];
    for (const text of texts) await user.cli(['say', 'a', '-'], { input: `${text}\r\n` });
    await user.cli(['say', 'a', '--file', user.file('text', '???\r\n')]);
    expect(world.texts('a')).toEqual([...texts, '???']);
  });

  it.runIf(onPosix)("may be code with question marks, from another system's shell", async () => {
    await world.user().cli(['say', 'a', '-'], { input: 'a?.b ?? c\n' });
    expect(world.texts('a')).toEqual(['a?.b ?? c']);
  });

  it('is seen to have lost any Japanese word, and never when the word arrived', () => {
    const word = fc.string({ unit: fc.constantFrom(...JAPANESE), minLength: 2 });
    const property = fc.property(fc.string(), word, fc.string(), (before, lost, after) => {
      const text = `${before}${lost} ${after}`;
      expect([throughPowerShell(text), `${text}\r\n`].map(pipedTextLostCharacters)).toEqual([true, false]);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

it.runIf(!onPosix)('prints JSON in ASCII, which no code page changes on its way to a file', async () => {
  const user = world.user();
  await user.json('say', 'a', `${JAPANESE} 🎌`);
  const { stdout } = await user.cli(['read', 'a', '--json']);
  expect([/^[ -~]+\n$/.test(stdout), JSON.parse(stdout).messages[0].text]).toEqual([true, `${JAPANESE} 🎌`]);
});

describe('a file that is in use', () => {
  /** Makes one of Node's calls fail as it does on Windows, for 1.2 s from its first use on such a path. */
  const refusing = (user, call, ending, code = 'EPERM') =>
    preload(
      user,
      `const fs = require('node:fs'), real = fs.${call};
       let until;
       fs.${call} = (...args) => {
         if (args.some((path) => String(path).endsWith('${ending}')) && Date.now() < (until ??= Date.now() + 1200)) {
           fs.writeFileSync('refused', '');
           throw Object.assign(new Error('${code}'), { code: '${code}', syscall: '${call}' });
         }
         return real(...args);
       };`,
    );
  const changeTo = (user, passphrase) => ['passphrase', '--new-passphrase-file', user.file('new', passphrase)];
  const wasRefused = (user) => existsSync(join(user.base, 'refused'));

  it.each([
    ['replacing it', 'renameSync', 'identity.pem', 'EPERM'],
    ['reading it', 'readFileSync', 'identity.pem', 'EBUSY'],
    ['taking its lock', 'mkdirSync', '.lock', 'EPERM'],
    ['releasing its lock', 'rmdirSync', '.lock', 'EBUSY'],
  ])('does not fail a change while %s', async (_, ...failure) => {
    const user = world.user();
    const { code } = await user.cli(changeTo(user, JAPANESE), refusing(user, ...failure));
    expect([code, wasRefused(user), opens(user, JAPANESE)]).toEqual([0, true, true]);
  });

  it('does not fail the move from an old home folder', async () => {
    const user = restore(world);
    const { stdout } = await user.cli(['contact', 'list'], refusing(user, 'renameSync', 'contacts.json'));
    const left = readFileSync(join(user.service, 'contacts.json'), 'utf8');
    expect([stdout.includes('bob'), wasRefused(user), left]).toEqual([true, true, '{"version":2}\n']);
  });

  it.runIf(!onPosix)('is replaced once its reader has closed it', async () => {
    const user = world.user();
    const reader = openSync(keyPath(user), 'r');
    const run = user.start(changeTo(user, JAPANESE));
    await until(() => existsSync(`${keyPath(user)}.lock`) || run.child.exitCode !== null);
    setTimeout(closeSync, 3000, reader);
    expect([(await run.done).code, opens(user, JAPANESE)]).toEqual([0, true]);
  });
});

it('keeps its lock on a file system that has no time of creation', async () => {
  const user = world.user();
  const path = user.file('a.jsonl', '');
  const script = `const fs = require('node:fs'), real = fs.statSync;
    fs.statSync = (...args) => {
      const stats = real(...args);
      return stats && Object.assign(stats, { birthtimeNs: stats.ctimeNs });
    };`;
  const run = user.start(['export', 'a', '--output', path, '--follow'], preload(user, script));
  await until(() => world.store.parkedPolls === 1);
  const touchedAt = statSync(`${path}.lock`).mtimeMs;
  await until(() => statSync(`${path}.lock`).mtimeMs !== touchedAt);
  world.fill('a', 1);
  await until(() => run.child.exitCode !== null || readFileSync(path, 'utf8') !== '');
  expect(readFileSync(path, 'utf8')).toContain('message 1');
});

describe('under a user name that is not ASCII', () => {
  it('leaves no broken key behind, though rmSync does nothing', async () => {
    const user = world.user({ key: null, env: { TECHNOCORE_PASSPHRASE: PASSPHRASE } });
    const script = `const fs = require('node:fs');
      fs.rmSync = () => {};
      fs.fsyncSync = () => { throw Object.assign(new Error('ENOSPC'), { syscall: 'fsync' }); };`;
    const { stderr } = await user.cli(['init'], preload(user, script));
    expect([stderr.includes('ENOSPC'), existsSync(keyPath(user))]).toEqual([true, false]);
  });

  it('nothing that is shipped or that builds it calls rmSync or cpSync', () => {
    const files = ['dist', 'scripts']
      .flatMap((name) => filesUnder(join(ROOT, name)))
      .filter((path) => /js$/.test(path));
    expect(files.filter((path) => /\b(?:rmSync|cpSync)\b/.test(readFileSync(path, 'utf8')))).toEqual([]);
  });
});

describe('a passphrase command that is given up on', () => {
  function isRunning(pid) {
    try {
      // An orphan that nobody has reaped is still listed.
      return (
        process.kill(pid, 0) &&
        !(process.platform === 'linux' && /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8')))
      );
    } catch {
      return false;
    }
  }

  it.each([['its shell waits for', '&& exit'], ...(onPosix ? [['its shell left behind', '&']] : [])])(
    'takes with it the program that %s',
    async (_, ending) => {
      const user = world.user();
      const pidFile = join(user.base, 'pid');
      const script = `require('node:fs').writeFileSync(${JSON.stringify(pidFile)}, String(process.pid)); setTimeout(() => {}, 50_000);`;
      const library = user.library({ TECHNOCORE_PASSPHRASE_COMMAND: `${nodeCommand(user, script)} ${ending}` });
      const controller = new AbortController();
      const outcome = library.say('a', 'x', { signal: controller.signal }).catch(({ code }) => code);
      const pid = await until(() => existsSync(pidFile) && Number(readFileSync(pidFile, 'utf8')));
      onTestFinished(() => void (isRunning(pid) && process.kill(pid)));
      controller.abort();
      expect(await outcome).toBe('CANCELLED');
      await until(() => !isRunning(pid));
    },
  );
});
