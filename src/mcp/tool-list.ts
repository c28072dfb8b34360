// Runs at build time. The server starts from the result, so it loads no capability until the first call.
import type { ToolAnnotations } from '@modelcontextprotocol/server';
import type { Tool } from '../core/capability.js';
import { offered } from '../core/parse-arguments.js';
import { CAPABILITIES } from '../features/catalogue.js';

export interface ListedTool {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
  annotations: ToolAnnotations;
  needsWriting?: boolean;
}

// Each hint costs tokens, so those that MCP's defaults already give are left out.
const HINTS: Record<Tool['effect'], ToolAnnotations> = {
  local: { readOnlyHint: true, openWorldHint: false },
  reads: { readOnlyHint: true },
  consumes: { readOnlyHint: false, destructiveHint: false },
  // Removing a watch drops its unread mail.
  configures: { readOnlyHint: false, destructiveHint: true },
  appends: { readOnlyHint: false, destructiveHint: false },
  replaces: { readOnlyHint: false, idempotentHint: true },
};

export function listTools(): ListedTool[] {
  return CAPABILITIES.flatMap(({ tool, arguments: shape }) => {
    if (!tool) return [];
    const all = offered(shape, 'tool');
    const properties = all.map(({ spelling, argument: { schema, description } }) => [
      spelling,
      { ...schema, description },
    ]);
    const required = all.filter(({ argument }) => !argument.isOptional).map(({ spelling }) => spelling);
    return {
      name: `technocore_${tool.name}`,
      description: tool.description,
      inputSchema: {
        type: 'object',
        properties: Object.fromEntries(properties),
        ...(required.length > 0 && { required }),
      },
      annotations: HINTS[tool.effect],
      needsWriting: tool.needsWriting,
    };
  });
}
