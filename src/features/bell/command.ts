import { type ChildProcess, spawn } from 'node:child_process';
import type { Caller } from '../../core/call.js';
import { RING_VARIABLE, WORK_VARIABLE } from '../../home/wake-variable.js';
import { tryTo } from '../../protocol/errors.js';
import { ours } from '../../protocol/line.js';
import type { Ring } from './bell.js';

/** Null if it could not start, or was ended by a signal. */
export const exitOf = (child: ChildProcess) =>
  new Promise<number | null>((resolve) => child.on('error', () => resolve(null)).on('exit', resolve));

/** Its output goes to stderr, so that stdout keeps one line for each ring. Nothing from a peer reaches it. False if it failed. */
export async function runCommand(
  command: string,
  { line }: Ring,
  { signal, tell }: Caller,
  mayWork = false,
): Promise<boolean> {
  if (signal?.aborted) return false;
  // A shell that is stopped leaves its programs running, unless they are stopped as a group. Ctrl+C does that itself.
  const isGroup = process.platform !== 'win32' && !process.stderr.isTTY;
  const child = spawn(command, {
    shell: true,
    signal,
    detached: isGroup,
    windowsHide: true,
    stdio: ['ignore', 2, 2],
    // The command may start an agent, whose shell would show it these.
    env: {
      ...process.env,
      TECHNOCORE_PASSPHRASE: undefined,
      TECHNOCORE_HTTP_TOKEN: undefined,
      [RING_VARIABLE]: line,
      [WORK_VARIABLE]: mayWork ? '1' : undefined,
    },
  });
  const status = await exitOf(child);
  if (signal?.aborted) tryTo(() => isGroup && child.pid && process.kill(-child.pid));
  else if (status !== 0)
    tell?.(ours`The --exec command failed (status ${status ?? 'none'}). The mail stays unread, and rings again.`);
  return status === 0;
}
