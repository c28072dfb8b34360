import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { hostSession } from '../test/support/guard.js';
import { atMost, ms, race, timed } from './measure.js';

export async function guard(world) {
  const user = world.user();
  await user.cli(['install', 'claude-code', '--wake', '--work']);
  const { hooks } = JSON.parse(
    readFileSync(join(user.base, '.claude/skills/technocore-wake/hooks/hooks.json'), 'utf8'),
  );
  await hostSession(user, 'claude-code', { sessionId: 'own' }).prompt('hello');
  await hostSession(user, 'claude-code', { sessionId: 'woken' }).ring();
  const tool_input = { file_path: 'a.txt', content: 'one line of a file\n'.repeat(3000) };
  const options = (session_id) => ({
    env: { HOME: user.base },
    input: JSON.stringify({ hook_event_name: 'PreToolUse', session_id, tool_name: 'Write', tool_input }),
  });
  const hook = (session) =>
    timed(() => spawnSync('/bin/sh', ['-c', hooks.PreToolUse[0].hooks[0].command], options(session)));
  const empty = user.file('empty.cjs', '');
  const [bare, own, woken] = await race(
    41,
    timed(() => spawnSync(process.execPath, [empty], { env: {} })),
    hook('own'),
    hook('woken'),
  );
  atMost("the guard in the person's turn, times a bare Node start", own / bare, 1.5, `${ms(own)} against ${ms(bare)}`);
  atMost('the guard in a woken turn, times the same', woken / bare, 1.5, ms(woken));
}
