import { once } from 'node:events';
import { Agent, createServer, request } from 'node:http';
import { buffer } from 'node:stream/consumers';

/**
 * A loopback proxy that records requests and injects faults. `intercept(request, forward)` returns a reply
 * `{ status, headers, body }`, `'drop'`, `'stall'`, a function that writes the response itself, or nothing to pass the
 * request on. Calling `forward()` first makes the fault come after the request took effect.
 */
export async function startProxy(target) {
  const agent = new Agent({ keepAlive: true });
  const proxy = { requests: [], connections: 0, intercept: undefined };

  const server = createServer({ keepAliveTimeout: 400_000 }, async (incoming, response) => {
    const gone = new AbortController();
    response.on('close', () => gone.abort());
    try {
      const body = await buffer(incoming);
      const url = new URL(incoming.url, target);
      const { method, headers } = incoming;
      const seen = {
        method,
        path: url.pathname,
        query: url.searchParams,
        headers,
        body: body.toString(),
        gone: gone.signal,
      };
      proxy.requests.push(seen);
      const forward = async (encoding = 'identity') => {
        const signal = method === 'GET' ? gone.signal : undefined;
        const outgoing = request(url, { method, agent, signal, headers: { 'accept-encoding': encoding } });
        const [reply] = await once(outgoing.on('error', () => {}).end(body), 'response');
        const { 'content-length': _, 'transfer-encoding': __, ...rest } = reply.headers;
        return { status: reply.statusCode, headers: rest, body: await buffer(reply) };
      };
      const outcome = (await proxy.intercept?.(seen, forward)) ?? (await forward(headers['accept-encoding']));
      if (outcome === 'drop') response.destroy();
      else if (typeof outcome === 'function') outcome(response);
      else if (outcome !== 'stall') response.writeHead(outcome.status ?? 200, outcome.headers).end(outcome.body);
    } catch {
      response.destroy();
    }
  });
  server.on('connection', () => proxy.connections++);
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return Object.assign(proxy, {
    url: `http://127.0.0.1:${server.address().port}`,
    /** Applies each fault in turn to the next request that `matches`. */
    script(matches, ...faults) {
      proxy.intercept = (seen, forward) => {
        const fault = matches(seen) ? faults.shift() : undefined;
        return typeof fault === 'function' ? fault(seen, forward) : fault;
      };
    },
    /** The requests that `work` causes. */
    async during(work) {
      const start = proxy.requests.length;
      await work();
      return proxy.requests.slice(start);
    },
    close() {
      server.close().closeAllConnections();
      agent.destroy();
    },
  });
}

export const isPost = ({ method }) => method === 'POST';
export const isExport = ({ path }) => path.endsWith('/export');
export const anyRequest = () => true;
export const afterEffect = (outcome) => (_, forward) => forward().then(() => outcome);
