import { setTimeout as sleep } from 'node:timers/promises';

/** Starts `desk --web` with no browser, and resolves with its link. */
export async function startDesk(user, { args = [], env } = {}) {
  const run = user.start(['desk', '--web', ...args], { env: { BROWSER: 'none', ...env } });
  while (!run.stdout.includes('\n')) {
    if (await Promise.race([run.done, sleep(10)])) throw new Error(run.stderr);
  }
  const [link] = run.stdout.split('\n');
  return { run, link, origin: new URL(link).origin };
}

/** Uses a link as the page does. `ask` resolves to an action's status and JSON. */
export async function enterDesk(link) {
  const { origin, pathname } = new URL(link);
  async function post(key, name, input = {}) {
    const headers = { origin, authorization: `Bearer ${key}` };
    const response = await fetch(`${origin}/api/${name}`, { method: 'POST', headers, body: JSON.stringify(input) });
    return { status: response.status, body: await response.json() };
  }
  const { status, body } = await post(pathname.split('/').at(-1), 'enter');
  return { status, secret: body.secret, ask: (name, input) => post(body.secret, name, input) };
}
