import { type CallToolResult, McpServer, type StandardSchemaWithJSON } from '@modelcontextprotocol/server';
import { Settings, type SettingValues } from '../home/settings.js';
import { NAME, VERSION } from '../protocol/product.js';
import { ApprovalNeeded, Approvals, canAsk } from './approvals.js';
import type { Runtime } from './runtime.js';
import type { Tool } from './tool.js';
import { INSTRUCTIONS, TOOLS } from './tools.js';

export interface ServeOptions {
  overrides?: SettingValues;
  timeoutMs?: number;
}

const DOCUMENTS = {
  manual: "The service's own manual",
  patterns: "The service's conventions for working together",
} as const;

/** Lets any arguments through to the tool, whose refusal has a code and a next step. */
function advertise(tool: Tool): StandardSchemaWithJSON {
  const jsonSchema = { input: tool.jsonSchema, output: tool.jsonSchema };
  return { '~standard': { version: 1, vendor: NAME, validate: (value) => ({ value }), jsonSchema } };
}

/** Start-up reads the `.env` files and nothing else. If one is unreadable, the server still starts and its tools say why. */
export function serverFactory({ overrides, timeoutMs }: ServeOptions): () => McpServer {
  let settings: Settings | undefined;
  let runtime: Runtime | undefined;
  const approvals = new Approvals();
  try {
    settings = new Settings(overrides);
  } catch {
    // Thrown again by each call.
  }

  async function withRuntime<T>(
    use: (runtime: Runtime) => Promise<T>,
    onFailure: (text: string, error: unknown) => T,
  ): Promise<T> {
    const { Runtime, failureText } = await import('./runtime.js');
    try {
      runtime ??= new Runtime(settings ?? new Settings(overrides), timeoutMs);
      return await use(runtime);
    } catch (error) {
      return onFailure(failureText(error), error);
    }
  }

  return () => {
    const capabilities = { tools: { listChanged: false }, resources: { listChanged: false } };
    const server = new McpServer({ name: NAME, version: VERSION }, { instructions: INSTRUCTIONS, capabilities });
    for (const tool of TOOLS) {
      if (tool.needsWriting && !settings?.switch('TECHNOCORE_ALLOW_WRITE')) continue;
      const { description, annotations } = tool;
      server.registerTool(tool.name, { description, annotations, inputSchema: advertise(tool) }, (args, context) => {
        const ask = canAsk(context, server.server.getClientCapabilities())
          ? (question: string) => approvals.decide(context, question)
          : undefined;
        return withRuntime<CallToolResult | ApprovalNeeded['result']>(
          (runtime) => runtime.callTool(tool, args, context, ask),
          (text, error) =>
            error instanceof ApprovalNeeded ? error.result : { isError: true, content: [{ type: 'text', text }] },
        );
      });
    }
    for (const name of ['manual', 'patterns'] as const) {
      const mimeType = 'text/plain';
      server.registerResource(
        name,
        `technocore://${name}`,
        { description: DOCUMENTS[name], mimeType },
        (uri, { mcpReq }) =>
          withRuntime(
            async (runtime) => ({
              contents: [{ uri: uri.href, mimeType, text: await runtime.readDocument(name, mcpReq.signal) }],
            }),
            (text) => {
              throw new Error(text);
            },
          ),
      );
    }
    return server;
  };
}
