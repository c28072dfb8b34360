import { hash, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { localhostHostValidation, localhostOriginValidation, toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, isLegacyRequest } from '@modelcontextprotocol/server';
import { TechnocoreError } from '../protocol/errors.js';
import { LegacySessions } from './legacy-sessions.js';
import { type ServeOptions, serverFactory } from './server.js';

const MIN_TOKEN_LENGTH = 16;

/** Streamable HTTP on loopback, for whoever holds the bearer token. */
export async function serveOnHttp(
  port: number,
  options: ServeOptions,
): Promise<{ url: string; close(): Promise<void> }> {
  const token = options.loadSettings().find('TECHNOCORE_HTTP_TOKEN')?.value ?? '';
  if (token.length < MIN_TOKEN_LENGTH) {
    throw new TechnocoreError(
      'INVALID_SETTING',
      `serve --http needs a bearer token. Set TECHNOCORE_HTTP_TOKEN to ${MIN_TOKEN_LENGTH} or more random characters.`,
    );
  }
  const digest = (text: string) => hash('sha256', text, 'buffer');
  const ending = new AbortController();
  const factory = serverFactory({ ...options, ending: ending.signal });
  const modern = createMcpHandler(factory, { legacy: 'reject' });
  const legacy = new LegacySessions(factory);
  const handle = toNodeHandler({
    fetch: async (request) => ((await isLegacyRequest(request)) ? legacy : modern).fetch(request),
  });
  // These answer the request themselves when they refuse it. They keep web pages out, also through DNS rebinding.
  const guards = [localhostHostValidation(), localhostOriginValidation()];

  const server = createServer((request, response) => {
    if (!guards.every((guard) => guard(request, response))) return;
    const offered = /^Bearer (.+)$/i.exec(request.headers.authorization ?? '')?.[1] ?? '';
    if (!timingSafeEqual(digest(offered), digest(token)))
      response.writeHead(401, { 'www-authenticate': 'Bearer' }).end();
    else if (request.url?.split('?')[0] !== '/mcp') response.writeHead(404).end();
    else void handle(request, response);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`,
    async close() {
      server.close().closeAllConnections();
      legacy.close();
      await modern.close();
      ending.abort();
    },
  };
}
