import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { Settings } from '../home/settings.js';
import { type ServeOptions, serverFactory } from './server.js';

/** Fails if stdout is closed, which the SDK's own send may not have noticed yet. */
const flush = () =>
  new Promise<void>((resolve, reject) => process.stdout.write('', (error) => (error ? reject(error) : resolve())));

/** Serves both protocol eras until stdin closes. */
export function serveOnStdio(options: ServeOptions = { loadSettings: () => new Settings() }): void {
  serveStdio(serverFactory({ ...options, flush }));
}
