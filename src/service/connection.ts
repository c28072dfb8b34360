import type { Agent, request } from 'node:http';
import { TechnocoreError } from '../protocol/errors.js';

interface Connection {
  agent: Agent;
  request: typeof request;
}

// Unlike fetch, an agent keeps an idle socket for as long as the server does. TCP probes keep routers from forgetting it.
const POOL = { keepAlive: true, keepAliveMsecs: 15_000, autoSelectFamilyAttemptTimeout: 500 };

/** Loads only what this URL needs: TLS and the proxy code cost start-up time. */
async function connectionTo(url: string): Promise<Connection> {
  if (url.startsWith('http:')) {
    const http = await import('node:http');
    return { request: http.request, agent: new http.Agent(POOL) };
  }
  const [https, { getProxyForUrl }] = await Promise.all([import('node:https'), import('proxy-from-env')]);
  const proxy = getProxyForUrl(url);
  if (!proxy) return { request: https.request, agent: new https.Agent(POOL) };
  // The value is not quoted: it may hold a password.
  if (!/^https?:/i.test(proxy) || !URL.canParse(proxy)) {
    throw new TechnocoreError('INVALID_SETTING', 'The proxy is not an http:// or https:// URL. Correct HTTPS_PROXY.');
  }
  const { HttpsProxyAgent } = (await import('https-proxy-agent')).default;
  return { request: https.request, agent: new HttpsProxyAgent(proxy, POOL) };
}

// Kept here and not on the service, so that holding a service gives no way to send a request of one's own.
const connections = new WeakMap<object, Promise<Connection>>();

export function connectionOf(service: { url: string }): Promise<Connection> {
  const connection = connections.get(service) ?? connectionTo(service.url);
  connections.set(service, connection);
  return connection;
}

export async function disconnect(service: object): Promise<void> {
  await connections.get(service)?.then(
    ({ agent }) => agent.destroy(),
    () => {},
  );
}
