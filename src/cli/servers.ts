// The commands that start a server of their own, and so stand above the features.
import { once } from 'node:events';
import * as arg from '../core/arguments.js';
import type { Call } from '../core/call.js';
import { defineCapability, listed } from '../core/capability.js';
import { tell } from '../core/terminal.js';
import { failure, hasCode } from '../protocol/errors.js';
import { ours } from '../protocol/line.js';
import { print } from './output.js';

const HTTP_PORT = 8788;
const SANDBOX_PORT = 8787;

type Listening = Promise<{ url: string; close(): Promise<void>; stopped?: Promise<void> }>;

/** Prints the URL, then serves until interrupted. */
async function serveUntilInterrupted(
  { caller }: Call,
  port: number,
  listening: Listening,
  advice: (url: string) => string,
): Promise<void> {
  const server = await listening.catch((error: unknown) => {
    throw hasCode(error, 'EADDRINUSE', 'EACCES')
      ? failure('BUSY', ours`Port ${port} is not free. Choose another with --port.`)
      : error;
  });
  await print(server.url);
  tell(advice(server.url));
  const interrupted = caller.signal && !caller.signal.aborted && once(caller.signal, 'abort');
  await Promise.race([interrupted, server.stopped ?? interrupted]).finally(server.close);
}

const port = (fallback: number) =>
  arg.optional(arg.integer({ min: 0, max: 65_535 }, { help: `the loopback port (default ${fallback}; 0 for any)` }));

const serve = defineCapability({
  arguments: { http: arg.flag({ help: 'streamable HTTP; needs TECHNOCORE_HTTP_TOKEN' }), port: port(HTTP_PORT) },
  command: {
    forms: ['serve'],
    summary: 'Serve MCP on stdio, or on loopback HTTP',
    example: 'serve --http --port 8788',
    json: false,
    leavesServerRunning: true,
    runsUntilInterrupted: ({ http }) => http === true,
  },
  async run(call, { http, port = HTTP_PORT }) {
    const options = { loadSettings: () => call.session.settings, timeoutMs: call.session.timeoutMs };
    if (!http) return (await import('../mcp/stdio.js')).serveOnStdio(options);
    const { serveOnHttp } = await import('../mcp/http.js');
    await serveUntilInterrupted(
      call,
      port,
      serveOnHttp(port, options),
      () => 'Serving MCP to holders of the bearer token.',
    );
  },
  render: () => [],
});

const sandbox = defineCapability({
  arguments: { port: port(SANDBOX_PORT) },
  command: {
    forms: ['sandbox'],
    summary: 'Run a practice service on loopback, in memory',
    example: 'sandbox --port 8787',
    settings: 'none',
    json: false,
    runsUntilInterrupted: () => true,
  },
  async run(call, { port = SANDBOX_PORT }) {
    const { startSandbox } = await import('../sandbox/index.js');
    const advice = (url: string) =>
      `Rehearse by adding --base-url ${url} to a command. Nothing here is public, and Ctrl+C forgets it all.`;
    await serveUntilInterrupted(call, port, startSandbox({ port }), advice);
  },
  render: () => [],
});

const deskOnWeb = defineCapability({
  arguments: { port: { ...port(0), help: 'with --web: the loopback port (default: any)' } },
  command: {
    forms: ['desk --web'],
    summary: 'Open the desk as a page on loopback, where you can also decide',
    example: 'desk --web',
    json: false,
    runsUntilInterrupted: () => true,
  },
  async run(call, { port = 0 }) {
    const { serveDesk } = await import('./desk-web/server.js');
    const advice = () => 'The desk is open. This link works once, within an hour. Ctrl+C closes the desk.';
    await serveUntilInterrupted(call, port, serveDesk(call, port), advice);
  },
  render: () => [],
});

export const SERVERS = [serve, sandbox, deskOnWeb].map(listed);
