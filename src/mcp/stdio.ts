import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { Settings } from '../home/settings.js';
import { WAKE_VARIABLE } from '../home/wake-variable.js';
import { type ServeOptions, serverFactory } from './server.js';

/** Fails if stdout is closed, which the SDK's own send may not have noticed yet. */
const flush = () =>
  new Promise<void>((resolve, reject) => process.stdout.write('', (error) => (error ? reject(error) : resolve())));

/** Serves both protocol eras until stdin closes. */
export function serveOnStdio(options: ServeOptions = { loadSettings: () => new Settings() }): void {
  const ending = new AbortController();
  // After the calls that were under way have tidied up.
  process.stdin.once('close', () => setTimeout(() => ending.abort(), 100).unref());
  const wakesCodex = process.env[WAKE_VARIABLE] === 'codex';
  serveStdio(serverFactory({ ...options, flush, ending: ending.signal, wakesCodex }));
}
