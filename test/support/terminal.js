import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { stripVTControlCharacters } from 'node:util';
import { until } from './index.js';
import { COMMAND } from './world.js';

export const DOWN = '\x1b[B';

/** Runs the command in a pseudo-terminal of 80 columns, and types each answer when its prompt appears. Linux only. */
export async function atTerminal(user, args, dialogue = [], env = {}) {
  const line = [process.execPath, COMMAND, ...args].map((word) => `'${word}'`).join(' ');
  const child = spawn('/usr/bin/script', ['-qec', `/bin/stty cols 80 rows 40; exec ${line}`, '/dev/null'], {
    env: user.envWith({ TERM: 'xterm', ...env }),
    cwd: user.base,
  });
  const closed = once(child, 'close');
  let screen = '';
  child.stdin.on('error', () => {});
  child.stdout.setEncoding('utf8').on('data', (chunk) => (screen += chunk));
  try {
    for (const [prompt, answer] of dialogue) {
      await until(() => screen.includes(prompt));
      child.stdin.write(`${answer}\r`);
    }
  } catch (error) {
    child.kill();
    throw new Error(`A prompt did not appear:\n${screen}`, { cause: error });
  }
  const [code] = await closed;
  const text = stripVTControlCharacters(screen).replaceAll('\r', '');
  return { code, screen, text, questionsAnswered: text.match(/✔/g)?.length ?? 0 };
}
