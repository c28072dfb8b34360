import type { ChildProcess } from 'node:child_process';
import { join } from 'node:path';

/** Stops a shell and what it started. Outside Windows that takes a shell that was spawned `detached`. */
export async function stopWithChildren(shell: ChildProcess): Promise<void> {
  const { pid } = shell;
  if (pid === undefined) return;
  if (process.platform !== 'win32') {
    try {
      process.kill(-pid, 'SIGKILL');
      return;
    } catch {
      // They have all ended.
    }
  } else if (shell.exitCode === null) {
    const { execFile } = await import('node:child_process');
    // By its full path, since Windows looks in the working directory first.
    const taskkill = join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'taskkill.exe');
    await new Promise((done) =>
      execFile(taskkill, ['/pid', `${pid}`, '/t', '/f'], { windowsHide: true, timeout: 5000 }, done),
    );
  }
  shell.kill('SIGKILL');
}
