// Lets `npm test`, `npm run demo` and `npm run bench` work in a fresh clone. Installing builds too.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

execSync(existsSync('node_modules/esbuild') ? 'npm run --silent build' : 'npm ci --include=dev', { stdio: 'inherit' });
