// Preloaded to pass for macOS, with a `security` that keeps one item in a file and logs its command lines.
const childProcess = require('node:child_process');
const { appendFileSync, existsSync, readFileSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');

const [item, log] = ['item', 'command-lines'].map((name) => join(process.env.HOME, name));

if (require.main === module) {
  const args = process.argv.slice(2);
  appendFileSync(log, `${args.join(' ')}\n`);
  if (args[0] === '-i') writeFileSync(item, /^add-generic-password .* -w "(.*)"\n$/.exec(readFileSync(0, 'utf8'))[1]);
  else if (!existsSync(item)) process.exitCode = 44;
  else {
    const stored = readFileSync(item);
    console.log(stored.toString(stored.every((byte) => byte < 128) ? 'utf8' : 'hex'));
  }
} else {
  // First, or it would look for its build for macOS.
  require('@photostructure/sqlite');
  Object.defineProperty(process, 'platform', { value: 'darwin' });
  const { execFile } = childProcess;
  childProcess.execFile = (program, args, ...rest) =>
    program === '/usr/bin/security'
      ? execFile(process.execPath, [__filename, ...args], ...rest)
      : execFile(program, args, ...rest);
}
