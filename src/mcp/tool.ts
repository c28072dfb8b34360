import type { ToolAnnotations } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { invalidArgument } from '../actions/arguments.js';
import type * as Actions from '../actions/index.js';
import { isObject } from '../protocol/json.js';
import type * as Render from '../render/index.js';

export interface ToolContext {
  call: Actions.Call;
  actions: typeof Actions;
  render: typeof Render;
  style: Render.Style;
}

interface Definition<Shape extends z.ZodRawShape> {
  name: string;
  description: string;
  input: Shape;
  annotations: ToolAnnotations;
  /** Listed only while writing is on. */
  needsWriting?: boolean;
  run(args: z.output<z.ZodObject<Shape>>, context: ToolContext): Promise<string>;
}

export interface Tool extends Omit<Definition<z.ZodRawShape>, 'input' | 'run'> {
  jsonSchema(): Record<string, unknown>;
  run(args: unknown, context: ToolContext): Promise<string>;
}

/** Every token of a schema is paid for in every conversation, so what says nothing is left out. */
function leanSchema(schema: z.ZodObject): Record<string, unknown> {
  const { type, properties, required } = z.toJSONSchema(schema, {
    io: 'input',
    override({ jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  return { type, properties, required };
}

export function defineTool<Shape extends z.ZodRawShape>({ input, run, ...rest }: Definition<Shape>): Tool {
  // A misspelt condition must not turn into an unconditional write, so unknown arguments are refused.
  const schema = z.strictObject(input);
  return {
    ...rest,
    jsonSchema: () => leanSchema(schema),
    run(args, context) {
      const given = Object.entries(isObject(args) ? args : {}).filter(([, value]) => value !== null);
      const parsed = schema.safeParse(Object.fromEntries(given));
      if (parsed.success) return run(parsed.data, context);
      const problems = parsed.error.issues
        .slice(0, 3)
        .map(({ path, message }) => [...path, message.slice(0, 100)].join(': '));
      throw invalidArgument(
        `${problems.join('; ')}. ${rest.name} takes: ${Object.keys(input).join(', ') || 'no arguments'}.`,
      );
    },
  };
}
