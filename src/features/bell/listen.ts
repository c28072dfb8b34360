import * as arg from '../../core/arguments.js';
import type { Caller } from '../../core/call.js';
import { defineStream } from '../../core/capability.js';
import { ours } from '../../protocol/line.js';
import { RINGS_PER_HOUR, type Ring } from './bell.js';
import { rings } from './listener.js';

/** Its output goes to stderr, so that stdout keeps one line for each ring. Nothing from a peer reaches it. */
async function runCommand(command: string, { line }: Ring, { signal, tell }: Caller): Promise<void> {
  const { spawn } = await import('node:child_process');
  const child = spawn(command, {
    shell: true,
    signal,
    windowsHide: true,
    stdio: ['ignore', 2, 2],
    env: { ...process.env, TECHNOCORE_RING: line },
  });
  const status = await new Promise<number | null>((resolve) =>
    child.on('error', () => resolve(null)).on('exit', resolve),
  );
  if (status !== 0 && !signal?.aborted)
    tell?.(ours`The --exec command failed (status ${status ?? 'none'}). The mail stays unread.`);
}

export const listen = defineStream({
  arguments: {
    once: arg.flag({ help: 'exit after the first ring' }),
    exec: arg.optional(
      arg.text({
        only: ['command'],
        placeholder: 'COMMAND',
        help: 'run this shell command on each ring, one at a time',
      }),
    ),
    maxRings: arg.optional(
      arg.integer({ min: 1, max: 3600 }, { help: `at most this many rings an hour (default ${RINGS_PER_HOUR})` }),
    ),
  },
  command: {
    forms: ['listen'],
    summary: 'Wait for mail without end, and print a line when some comes',
    example: 'listen --once',
  },
  async *stream(session, caller, { once, exec, maxRings }) {
    const all = rings(session, caller, maxRings);
    for await (const ring of all) {
      let wasTaken = false;
      try {
        yield ring;
        wasTaken = true;
      } finally {
        // A command's stream is abandoned only when its line could not be printed.
        if (!wasTaken && caller.style) await all.throw(new Error('the ring reached nobody')).catch(() => {});
      }
      if (exec) await runCommand(exec, ring, caller);
      if (once) return;
    }
  },
  render: ({ line }: Ring) => [line],
});
