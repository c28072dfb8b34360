// `npm run demo -- --desk`: leaves the team open in the owner's page until Ctrl+C.
import { once } from 'node:events';
import { heading, tool } from './steps.js';

export async function leaveDeskOpen(alice, bob) {
  heading('More work waits, and a public post waits for the person');
  const add = (text, more) => tool(alice, 'task', { team: 'parser', action: 'add', text, ...more });
  const [, id] = /^task: (\S+)/.exec(await add('Split Japanese text too', { to: 'bob' }));
  await add('Write the release notes', { after: id });
  await add('Measure it on a large file');
  await tool(bob, 'task', { team: 'parser', action: 'claim' });
  await tool(alice, 'say', { room: 'lobby', text: 'The tokeniser now splits on any white space.' }, 'fail');
  await tool(alice, 'watch', { room: 'lobby' });

  heading("Alice's desk. Ctrl+C ends the demo");
  // The browser needs the real home and display. The agent's home is still the scratch one.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('TECHNOCORE_')));
  const { child, done } = alice.user.start(['desk', '--web'], { env });
  child.stdout.pipe(process.stdout);
  child.stderr.pipe(process.stderr);
  await Promise.race([done, once(process, 'SIGINT'), once(process, 'SIGTERM')]);
}
