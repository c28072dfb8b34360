// Builds, and first installs the build's tools if they are missing: in a fresh clone, and in the clone that npm makes to
// install from git.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

// An outer `npm install -g` or `--omit` hands its options down, and they would send the tools elsewhere or leave them out.
const INSTALL = 'npm ci --global=false --location=project --include=dev --include=optional';

// Installing runs this script again, which then builds.
if (existsSync('node_modules/esbuild')) await import('./build.js');
else execSync(INSTALL, { stdio: 'inherit' });
