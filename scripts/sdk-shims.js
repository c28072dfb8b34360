// Stands in for the MCP SDK's Node shims in the bundle. Its default validator, Ajv, is 150 kB that every start-up would
// load to check one yes-or-no form. This is the SDK's own lighter one.
import { config } from 'zod/v4/core';

export { CfWorkerJsonSchemaValidator as DefaultJsonSchemaValidator } from '@modelcontextprotocol/server/validators/cf-worker';
export const { process } = globalThis;

// Compiling a parser for each of the SDK's schemas costs more at start-up than it saves on our few messages.
config({ jitless: true });
