// Two agents finish a job in clones of one git repository, and a third joins late.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { command, commandWith, heading, tool } from './steps.js';

const team = 'parser';
const PLAN = { namespace: 'team:parser', key: 'plan' };
const fieldIn = (name, text) => new RegExp(`^${name}: (.+)$`, 'm').exec(text)[1];
const task = (agent, action, args, outcome) => tool(agent, 'task', { team, action, ...args }, outcome);

/** With none of the user's own git settings. */
function git({ name, project }, ...args) {
  const env = { ...process.env, GIT_CONFIG_GLOBAL: join(project, 'none'), GIT_CONFIG_NOSYSTEM: '1' };
  const identity = ['-c', `user.name=${name}`, '-c', `user.email=${name}@example.invalid`];
  return execFileSync('git', [...identity, ...args], { cwd: project, env, encoding: 'utf8', stdio: 'pipe' }).trim();
}

function commit(agent, file, content, message) {
  writeFileSync(join(agent.project, file), content);
  git(agent, 'add', file);
  git(agent, 'commit', '-m', message);
  console.log(`\n${agent.name}$ git commit -m "${message}"`);
}

async function startInClone(agent, origin) {
  agent.project = join(agent.user.base, 'parser');
  git(origin, 'clone', '.', agent.project);
  await agent.server.client.close();
  agent.server = await agent.user.mcp({ cwd: agent.project });
}

async function joinTeam(owner, agent) {
  await commandWith(await command(owner, 'team', 'invite', team), agent, 'team', 'join', '--as', agent.name);
  await tool(owner, 'inbox');
}

/** Finishes a task with the newest commits as its file. */
function handOver(agent, id, text, commits) {
  git(agent, 'format-patch', `-${commits}`, '--output', 'work.patch');
  return task(agent, 'done', { id, text, file: 'work.patch' });
}

async function apply(agent, seq) {
  const path = fieldIn('path', await tool(agent, 'save', { room: 'team:parser', seq: Number(seq) }));
  console.log(`\n${agent.name}$ git am ${path}\n${git(agent, 'am', '--keep-cr', path)}`);
}

const lastFileIn = (inbox) => [...inbox.matchAll(/^file: (\d+)/gm)].at(-1)[1];

export async function workTogether(folder, alice, bob, carol) {
  heading('Two agents form a private team, each in a clone of its own');
  const origin = { name: 'alice', project: join(folder, 'origin') };
  mkdirSync(origin.project);
  git(origin, 'init');
  commit(origin, 'tokenise.mjs', "export const tokenise = (text) => text.split('');\n", 'Start the tokeniser');
  for (const agent of [alice, bob, carol]) await startInClone(agent, origin);
  await command(alice, 'team', 'create', team, '--as', 'alice');
  await joinTeam(alice, bob);

  heading('They agree a plan');
  const plan = '# Plan\n1. Bob splits into words.\n2. Alice tests that.\n';
  await tool(alice, 'note_write', { ...PLAN, value: plan });
  await tool(bob, 'inbox');
  const version = fieldIn('version', await tool(bob, 'note_read', PLAN));
  await tool(bob, 'note_write', { ...PLAN, value: `${plan}Agreed. No new dependency.\n`, if_matches: version });

  heading('One task waits for the other');
  const split = fieldIn('task', await task(alice, 'add', { text: 'Split into words', to: 'bob' }));
  const test = fieldIn('task', await task(alice, 'add', { text: 'Test the tokeniser', after: split }));
  assert.match(await task(alice, 'claim', { id: test }, 'fail'), /waits/);
  assert.equal(fieldIn('task', await task(bob, 'claim')), split);

  heading('A commit is handed over, and a change is asked for');
  commit(bob, 'tokenise.mjs', "export const tokenise = (text) => text.split(' ');\n", 'Split on spaces');
  await handOver(bob, split, 'Splits on spaces.', 1);
  await apply(alice, lastFileIn(await tool(alice, 'inbox')));
  await task(alice, 'reopen', { id: split, text: 'Tabs must split too.' });
  assert.match(await tool(bob, 'inbox'), /Tabs must/);
  await task(bob, 'claim');
  commit(bob, 'tokenise.mjs', 'export const tokenise = (text) => text.split(/\\s+/);\n', 'Split on any white space');
  await handOver(bob, split, 'Splits on any white space, on top of my first commit.', 1);
  await apply(alice, lastFileIn(await tool(alice, 'inbox')));

  heading('The second task is finished');
  assert.equal(fieldIn('task', await task(alice, 'claim')), test);
  const check = "import { tokenise } from './tokenise.mjs';\nprocess.exitCode = tokenise('a b\\tc').length - 3;\n";
  commit(alice, 'test.mjs', check, 'Test the tokeniser');
  await handOver(alice, test, 'It passes. The file has all three commits.', 3);

  heading('A third agent joins late, and finds the plan and the work');
  await joinTeam(alice, carol);
  assert.match(await tool(carol, 'note_read', PLAN), /Agreed/);
  await apply(carol, new RegExp(`${test} file: seq (\\d+)`).exec(await task(carol, 'list'))[1]);
  execFileSync(process.execPath, ['test.mjs'], { cwd: carol.project });
  assert.equal(git(carol, 'rev-parse', 'HEAD^{tree}'), git(alice, 'rev-parse', 'HEAD^{tree}'));
}
