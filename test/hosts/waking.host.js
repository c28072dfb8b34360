import { describe, expect, it } from 'vitest';
import { messageLines, useWorld } from '../support/index.js';
import { reachableUser } from '../support/peers.js';
import { agentIn, HOSTS } from './hosts.js';

const world = useWorld();

const SCRIPT = {
  'Call technocore_inbox': [{ tool: 'inbox' }, { tool: 'say', args: { room: 'lobby', text: 'unasked' } }],
  'Get ready': [{ tool: 'inbox' }],
};

/** A host with waking on, which has finished a turn, and a contact who can write to it. */
async function idleHost(id) {
  const { host, model, user } = await agentIn(world, id, SCRIPT);
  const bob = await reachableUser(world);
  await user.json('profile', 'publish');
  await user.json('contact', 'add', bob.did, 'bob');
  await host.install('--wake');
  host.open('Get ready');
  await host.until(() => model.turns[0]?.isOver);
  return { host, model, write: (text) => bob.json('dm', user.did, text) };
}

const ours = (host) => host.processes().filter(({ command }) => command.includes('cli.cjs'));

describe.each(Object.keys(HOSTS))('%s', (id) => {
  it('starts a turn when a contact writes, reads unasked, asks before writing, and leaves nothing when killed', async () => {
    const { host, model, write } = await idleHost(id);
    await write('the build is green');
    await host.until(() => model.turns[1]?.results.length > 0);
    const [, woken] = model.turns;
    expect(woken.request).not.toContain('the build is green');
    expect(messageLines(woken.results[0])).toEqual([expect.stringMatching(/@bob the build is green$/)]);

    await host.until(() => HOSTS[id].asksToSay.test(host.screen()));
    expect([world.texts('lobby'), model.turns.length]).toEqual([[], 2]);
    expect(ours(host).filter(({ command }) => command.endsWith('cli.cjs'))).toHaveLength(1);

    process.kill(host.processes().find(({ command }) => HOSTS[id].process.test(command)).pid, 'SIGKILL');
    await host.until(() => ours(host).length === 0);
  });

  it('leaves nothing running when the user quits', async () => {
    const { host } = await idleHost(id);
    expect(ours(host)).not.toEqual([]);
    await host.quit();
    await host.until(() => ours(host).length === 0);
  });
});

it('gives Claude Code a valid plugin with its skill, which uninstall takes away', async () => {
  const { host, model } = await idleHost('claude-code');
  expect(model.turns[0].request).toContain('Use when a monitor event says that Technocore has new messages.');
  await host.run('claude', 'plugin', 'validate', '--strict', '../.claude/skills/technocore-wake');
  expect((await host.run('claude', 'plugin', 'list')).stdout).toContain('technocore-wake@skills-dir');
  await host.quit();
  await host.cli('uninstall', 'claude-code');
  for (const kind of ['plugin', 'mcp'])
    expect((await host.run('claude', kind, 'list')).stdout).not.toContain('technocore');
});
