export { type SandboxLimits, SERVICE_LIMITS } from './limits.js';
export { type Sandbox, type SandboxOptions, startSandbox } from './server.js';
