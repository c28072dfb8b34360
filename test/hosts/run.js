// Installs the hosts, then runs their tests where there is no network but loopback.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const here = fileURLToPath(new URL('.', import.meta.url));
const succeeds = (program, ...args) => spawnSync(program, args, { cwd: here, stdio: 'ignore' }).status === 0;
const run = (program, ...args) => spawnSync(program, args, { cwd: here, stdio: 'inherit' }).status ?? 1;

const OFFLINE = ['unshare', '--map-root-user', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];

if (!succeeds(...OFFLINE, 'tmux', '-V')) {
  console.error('The host tests need Linux with tmux, ip, and an "unshare --map-root-user --net" that is allowed.');
  process.exit(1);
}
if (!succeeds('npm', 'ls') && run('npm', 'install', '--no-package-lock', '--no-audit', '--no-fund') !== 0)
  process.exit(1);
process.exit(
  run(...OFFLINE, process.execPath, '../../node_modules/vitest/vitest.mjs', 'run', ...process.argv.slice(2)),
);
