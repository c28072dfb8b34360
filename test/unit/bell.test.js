import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it, onTestFinished, vi } from 'vitest';
import { ringFor } from '../../src/features/bell/bell.ts';
import { runCommand } from '../../src/features/bell/command.ts';
import { checkingGuard } from '../../src/features/bell/guard-check.ts';
import { holds, useScratchHome } from './support.js';

const home = useScratchHome();
const from = (name, count = 1) => ({ words: `from ${name}`, count });

it.each([
  [[from('a')], '1 new message from a'],
  [[from('a', 2), from('a')], '3 new messages from a'],
  [[from('a'), from('b', 2), from('a', 3)], '6 new messages: 4 from a, 2 from b'],
  [[...'abcde'].map((name) => from(name)), '5 new messages: 1 from a, 1 from b, 1 from c, 1 from d, 1 from e'],
  [
    [...'abcdef'].map((name) => from(name)),
    '6 new messages: 1 from a, 1 from b, 1 from c, 1 from d, 1 from e, and others',
  ],
])('words ring %# by its senders', (mail, words) => {
  expect(ringFor(mail).line).toBe(`Technocore: ${words}. Call technocore_inbox.`);
});

it('looks at the guard afresh before a ring, however lately it has looked', () => {
  const [answers, reports] = [['work', { problem: 'gone' }], []];
  const mode = checkingGuard(
    () => answers.shift(),
    (problem) => reports.push(problem),
  );
  expect([mode(), mode(), mode(true), reports]).toEqual(['work', 'work', undefined, [undefined, 'gone']]);
});

it('counts every message in one short line, however many have written', () => {
  holds(fc.array(fc.tuple(fc.nat(99), fc.integer({ min: 1, max: 999 })), { minLength: 1, size: 'medium' }), (all) => {
    const { messages, line } = ringFor(all.map((args) => from(...args)));
    expect(messages).toBe(all.reduce((sum, [, count]) => sum + count, 0));
    expect(line).toMatch(new RegExp(`^Technocore: ${messages} new .{1,130}$`));
  });
});

it('gives the --exec command the ring, and neither the HTTP token nor the passphrase', async () => {
  for (const name of ['TECHNOCORE_HTTP_TOKEN', 'TECHNOCORE_PASSPHRASE']) {
    const before = process.env[name];
    vi.stubEnv(name, 'not for the command');
    onTestFinished(() => void vi.stubEnv(name, before));
  }
  const [script, output] = ['command.cjs', 'seen.json'].map((name) => join(home.path, name));
  writeFileSync(
    script,
    `const ours = Object.entries(process.env).filter(([name]) => name.startsWith('TECHNOCORE_'));
    require('node:fs').writeFileSync(${JSON.stringify(output)}, JSON.stringify(Object.fromEntries(ours)));`,
  );
  expect(await runCommand(`"${process.execPath}" "${script}"`, { line: 'ring' }, {})).toBe(true);
  const seen = readFileSync(output, 'utf8');
  expect(JSON.parse(seen)).toMatchObject({ TECHNOCORE_RING: 'ring', TECHNOCORE_HOME: home.path });
  expect(seen).not.toContain('not for the command');
});
