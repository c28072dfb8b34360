import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { unescape as decodePath } from 'node:querystring';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { type JsonObject, tryParseObject } from '../protocol/json.js';
import { stringifyRecords } from '../protocol/record.js';
import { type SandboxLimits, SERVICE_LIMITS } from './limits.js';
import { Refusal } from './refusal.js';
import { ROUTES } from './routes.js';
import { SandboxStore } from './store.js';

const MAX_BODY_BYTES = 262_144;

export interface SandboxOptions {
  /** Default: any free port. */
  port?: number;
  /** Any that are left out are the live service's. */
  limits?: Partial<SandboxLimits>;
}

export interface Sandbox {
  url: string;
  /** Direct access, to plant messages, move the clock, or make the service slow, full or forgetful. */
  store: SandboxStore;
  close(): Promise<void>;
}

interface HttpAnswer {
  status: number;
  headers: Record<string, string>;
  body: string | Buffer;
}

async function readBody(request: IncomingMessage): Promise<JsonObject> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  if (size > MAX_BODY_BYTES) throw new Refusal(413, `body too large: the cap is ${MAX_BODY_BYTES} bytes`);
  const body = tryParseObject(Buffer.concat(chunks).toString() || '{}');
  if (body) return body;
  throw new Refusal(400, 'body must be JSON, and an object');
}

async function route(store: SandboxStore, request: IncomingMessage, disconnected: AbortSignal): Promise<HttpAnswer> {
  const { pathname, searchParams: query } = new URL(request.url ?? '/', 'http://localhost');
  const candidates = ROUTES.filter(({ path }) => path.test(pathname));
  const chosen = candidates.find(({ method }) => method === request.method);
  if (candidates.length === 0) throw new Refusal(404, 'no route matched.');
  if (!chosen)
    throw new Refusal(405, 'method not allowed', { allow: candidates.map(({ method }) => method).join(', ') });

  const left = chosen.budget ? store.budgets.take(chosen.budget, store.now()) : 0;
  const match = chosen.path.exec(pathname);
  const [, first = '', second = ''] = match?.map(decodePath) ?? [];
  const fromPath = Object.entries(match?.groups ?? {}).map(([field, value]) => [field, decodePath(value)]);
  const body = request.method === 'POST' ? await readBody(request) : Object.fromEntries([...query, ...fromPath]);
  const answer = await chosen.handle({ store, query, body, disconnected }, first, second);

  if (answer.json && query.get('format') === 'json') {
    return { status: 200, headers: { 'content-type': 'application/json' }, body: `${stringifyRecords(answer.json)}\n` };
  }
  const text = answer.text();
  const max = chosen.budget && store.limits[`rate_${chosen.budget}`];
  const footer = max && left <= max / 4 ? `# budget: ${left} of ${max} ${chosen.budget}s left this minute\n` : '';
  return { status: 200, headers: answer.headers ?? {}, body: typeof text === 'string' ? `${text}\n${footer}` : text };
}

async function respond(store: SandboxStore, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const disconnect = new AbortController();
  response.on('close', () => disconnect.abort());
  const { status, headers, body } = await route(store, request, disconnect.signal).catch(
    (error: unknown): HttpAnswer => {
      const refusal = error instanceof Refusal ? error : new Refusal(500, 'sandbox failure');
      return { status: refusal.status, headers: refusal.headers, body: `${refusal.message}\n` };
    },
  );
  if (store.delayMs > 0) await sleep(store.delayMs, undefined, { ref: false });
  const compress = body.length > 1024 && /\bgzip\b/.test(String(request.headers['accept-encoding']));
  response.writeHead(status, {
    'content-type': 'text/plain; charset=utf-8',
    'cache-control': 'no-store',
    date: new Date(store.now()).toUTCString(),
    ...(compress && { 'content-encoding': 'gzip' }),
    ...headers,
  });
  response.end(compress ? gzipSync(body, { level: 1 }) : body);
}

/** Serves Technocore 0.14.5 on loopback, in memory. */
export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const store = new SandboxStore({ ...SERVICE_LIMITS, ...options.limits });
  const server = createServer({ keepAliveTimeout: 400_000 }, (request, response) => respond(store, request, response));
  await once(server.listen(options.port ?? 0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    store,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
