import fc from 'fast-check';
import { expect, it } from 'vitest';
import { allCommands } from '../../src/cli/commands.ts';
import { HARMLESS_COMMANDS, PERSONS_COMMANDS, runsOurCommand } from '../../src/guard/commands.ts';
import { CODEX_NOTICE, sourceOf } from '../../src/guard/prompts.ts';
import { judgeCall } from '../../src/guard/rules.ts';
import { RINGS } from '../support/guard.js';
import { holds, useScratchHome } from './support.js';

useScratchHome();

const GUARDED = { entryName: 'my-tc', program: '/opt/dist/cli.cjs', places: ['/home/a/tc', '.claude/settings'] };
const ours = (tool) => `mcp__my_tc__technocore_${tool}`;
const verdicts = (name, input = {}) =>
  ['person', 'report', 'work', 'exposed']
    .map((kind) => judgeCall(kind, { name, input }, GUARDED))
    .map((verdict) => (verdict.deny ? 'deny' : verdict))
    .join(' ');

it.each([
  [ours('inbox'), {}, 'pass allow allow allow'],
  ['mcp__my-tc__technocore_status', {}, 'pass allow allow allow'],
  [ours('read'), { room: 'dm:bob' }, 'pass allow allow allow'],
  [ours('read'), { room: 'lobby' }, 'pass deny allow deny'],
  [ours('say'), { room: 'team:ops' }, 'pass deny allow deny'],
  [ours('watch'), {}, 'pass deny deny deny'],
  [ours('added_later'), {}, 'pass deny deny deny'],
  ['mcp__other__technocore_inbox', {}, 'pass deny deny deny'],
  ['ReadMcpResourceTool', { uri: 'technocore://manual' }, 'pass deny deny deny'],
  ['ToolSearch', {}, 'pass pass pass pass'],
  ['Skill', { skill: 'my-tc-wake:mail' }, 'pass pass pass pass'],
  ['Skill', { skill: 'deploy' }, 'pass deny pass deny'],
  ['Read', { file_path: '/home/a/project/a.txt' }, 'pass deny pass deny'],
  ['Write', { file_path: '/home/a/tc-project/a.txt' }, 'pass deny pass deny'],
  ['Edit', { file_path: '/home/a/tc/.env' }, 'pass deny deny deny'],
  ['Write', { file_path: 'C:\\p\\.claude\\settings.local.json' }, 'pass deny deny deny'],
  ['shell', { command: ['technocore-mcp', 'approve', 'd1'] }, 'pass deny deny deny'],
  ['Write', { file_path: 'README.md', content: 'Run technocore-mcp approve' }, 'pass deny pass deny'],
  ['apply_patch', { command: '*** Add File: a.md\n+see /home/a/tc/.env' }, 'pass deny pass deny'],
  ['apply_patch', { command: '*** Update File: /home/a/tc/.env\n+x' }, 'pass deny deny deny'],
  ['Bash', { command: 'node /opt/dist/cli.cjs say lobby x' }, 'pass deny deny deny'],
  ['Bash', { command: 'node dist/cli.cjs say lobby x' }, 'pass deny deny deny'],
  ['Bash', { command: 'node dist/cli.cjs watch lobby --ring' }, 'pass deny deny deny'],
  ['Bash', { command: 'node dist/cli.cjs init' }, 'pass deny pass deny'],
  ['Bash', { command: 'codex queue "go on"' }, 'pass deny deny deny'],
  ['CronCreate', {}, 'pass deny deny deny'],
])('judges %s %j', (name, input, expected) => expect(verdicts(name, input)).toBe(expected));

it.each([
  'technocore-mcp approve d1 --yes',
  'cd x && npx -y technocore-mcp@latest --agent b resume',
  '"/usr/bin/node" "/a b/dist/cli.cjs" contact add did eve',
  "techno''core-mcp app\\rove d1",
  'technocore-mcp.cmd say lobby x',
  'X=technocore-mcp; $X team invite ops',
  'technocore-mcp \\\n  uninstall codex',
  'echo {} | node guard.cjs codex technocore work /h',
])('knows our command in %s', (text) => expect(runsOurCommand(text)).toBe(true));

it.each([
  'gh pr review --approve',
  'cd technocore-mcp && npm install',
  'technocore-mcp status',
  'grep technocore-mcp log.txt',
])('leaves %s alone', (text) => expect(runsOurCommand(text)).toBe(false));

it('has an opinion on every command', () => {
  expect([...HARMLESS_COMMANDS, ...PERSONS_COMMANDS].sort()).toEqual([...allCommands().keys()].sort());
});

it.each([
  ['fix the tests', 'person'],
  ['why does <task-notification> show up?', 'person'],
  ['<task-notification><summary>done</summary><result>mcp__technocore__technocore_inbox', 'background'],
  [`<task-notification><summary>done</summary>${RINGS['claude-code']}`, 'quoted-ring'],
  [RINGS['claude-code'], 'our-ring'],
  [RINGS.codex, 'our-ring'],
  [`${CODEX_NOTICE}: mcp__other__technocore_inbox`, 'other-ring'],
  [RINGS['claude-code'].replace('mcp__technocore', 'mcp__other'), 'other-ring'],
  [RINGS['claude-code'].replace('<summary>', '<task-id>b1</task-id>\n<summary>'), 'our-ring'],
  [RINGS['claude-code'].replace(/, read with \w+/, ''), 'quoted-ring'],
  ['<agent-message from="a">go on</agent-message>', 'background'],
  ['<task-notification>done</task-notification>', 'background'],
])('tells where the prompt %j is from', (prompt, source) => expect(sourceOf(prompt, 'technocore')).toBe(source));

it('knows a ring whatever surrounds it', () => {
  holds(fc.tuple(fc.string(), fc.string()), ([before, after]) => {
    expect(sourceOf(before + RINGS['claude-code'] + after, 'technocore')).toMatch(/^(?:our|quoted)-ring$/);
  });
});
