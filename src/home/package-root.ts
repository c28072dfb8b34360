import { fileURLToPath } from 'node:url';

// The build puts every file directly in dist/.
export const PACKAGE_ROOT = fileURLToPath(new URL('..', import.meta.url));
export const COMMAND_PATH = fileURLToPath(new URL('cli.cjs', import.meta.url));
export const GUARD_PATH = fileURLToPath(new URL('guard.cjs', import.meta.url));
