import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { type ServeOptions, serverFactory } from './server.js';

/** Serves both protocol eras until stdin closes. */
export function serveOnStdio(options: ServeOptions = {}): void {
  serveStdio(serverFactory(options));
}
