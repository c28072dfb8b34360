export type { SandboxLimits } from './limits.js';
export { type Sandbox, type SandboxOptions, startSandbox } from './server.js';
