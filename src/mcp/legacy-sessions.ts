import { randomUUID } from 'node:crypto';
import { type McpServer, WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/server';
import { LRUCache } from 'lru-cache';

/**
 * HTTP for 2025-era clients. The SDK's default gives each request a server of its own, which a later cancellation never
 * reaches and which has not learned whether the client can ask a person.
 */
export class LegacySessions {
  readonly #sessions = new LRUCache<string, WebStandardStreamableHTTPServerTransport>({
    max: 64,
    dispose: (transport) => void transport.close(),
  });

  constructor(private readonly newServer: () => McpServer) {}

  async fetch(request: Request): Promise<Response> {
    const id = request.headers.get('mcp-session-id');
    // 404 tells a client to start a new session.
    if (id !== null) return this.#sessions.get(id)?.handleRequest(request) ?? new Response(null, { status: 404 });
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (opened) => void this.#sessions.set(opened, transport),
      onsessionclosed: (closed) => void this.#sessions.delete(closed),
    });
    await this.newServer().connect(transport);
    return transport.handleRequest(request);
  }

  close(): void {
    this.#sessions.clear();
  }
}
