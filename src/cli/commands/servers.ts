import { once } from 'node:events';
import { invalidArgument } from '../../actions/arguments.js';
import { hasCode, TechnocoreError } from '../../protocol/errors.js';
import { type Command, SERVICE_OPTIONS } from '../command.js';
import type { Context } from '../context.js';
import { print, tell } from '../output.js';

type Listen = (port: number) => Promise<{ url: string; close(): Promise<void> }>;

/** Prints the URL, then serves until interrupted. */
async function listenOn(
  context: Context,
  defaultPort: number,
  listen: Listen,
  advice: (url: string) => string,
): Promise<void> {
  const port = context.number('port') ?? defaultPort;
  if (!Number.isInteger(port) || port > 65_535) throw invalidArgument('--port must be from 0 to 65535.');
  const interrupted = once(context.interruption(), 'abort');
  const server = await listen(port).catch((error: unknown) => {
    throw hasCode(error, 'EADDRINUSE', 'EACCES')
      ? new TechnocoreError('BUSY', `Port ${port} is not free. Choose another with --port.`)
      : error;
  });
  await print(server.url);
  tell(advice(server.url));
  await interrupted;
  await server.close();
}

const portOption = (port: number) => ({ port: { value: 'N', help: `the loopback port (default ${port}; 0 for any)` } });
const HTTP_PORT = 8788;
const SANDBOX_PORT = 8787;

export const commands: Record<string, Command> = {
  serve: {
    summary: 'Serve MCP on stdio, or on loopback HTTP',
    forms: [''],
    options: {
      http: { help: 'streamable HTTP; needs TECHNOCORE_HTTP_TOKEN' },
      ...portOption(HTTP_PORT),
      ...SERVICE_OPTIONS,
    },
    example: 'serve --http --port 8788',
    async run(context) {
      const options = { overrides: context.overrides, timeoutMs: context.timeoutMs };
      if (!context.flag('http')) return (await import('../../mcp/stdio.js')).serveOnStdio(options);
      const { serveOnHttp } = await import('../../mcp/http.js');
      await listenOn(
        context,
        HTTP_PORT,
        (port) => serveOnHttp(port, options),
        () => 'Serving MCP to holders of the bearer token.',
      );
    },
  },
  sandbox: {
    summary: 'Run a practice service on loopback, in memory',
    forms: [''],
    options: portOption(SANDBOX_PORT),
    example: 'sandbox --port 8787',
    async run(context) {
      const { startSandbox } = await import('../../sandbox/index.js');
      const advice = (url: string) =>
        `Rehearse with TECHNOCORE_URL=${url}. Nothing here is public, and Ctrl+C forgets it all.`;
      await listenOn(context, SANDBOX_PORT, (port) => startSandbox({ port }), advice);
    },
  },
};
