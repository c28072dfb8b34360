import * as arg from '../../core/arguments.js';
import type { Caller } from '../../core/call.js';
import { defineStream } from '../../core/capability.js';
import type { Session } from '../../core/session.js';
import { RINGS_PER_HOUR, type Ring } from './bell.js';
import { rings } from './listener.js';

interface ListenOptions {
  once?: boolean;
  exec?: string;
  maxRings?: number;
}

async function* announce(
  session: Session,
  caller: Caller,
  { once, exec, maxRings }: ListenOptions,
): AsyncGenerator<Ring> {
  for await (const { ring, reachedNobody } of rings(session, caller, maxRings)) {
    // A command's stream is abandoned only when its line could not be printed.
    let hasFailed = caller.style !== undefined;
    try {
      yield ring;
      hasFailed = exec !== undefined && !(await (await import('./command.js')).runCommand(exec, ring, caller));
    } finally {
      if (hasFailed) reachedNobody();
    }
    if (once) return;
  }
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
    monitor: arg.optional(
      arg.text({
        only: ['command'],
        placeholder: 'NAME',
        help: "for Claude Code's plugin: use its entry NAME's settings, and end when it does",
      }),
    ),
  },
  command: {
    forms: ['listen'],
    summary: 'Wait for mail without end, and print a line when some comes',
    example: 'listen --once',
  },
  async *stream(session, caller, { monitor, ...options }) {
    if (monitor === undefined) return yield* announce(session, caller, options);
    const [entrySession, hostCaller] = (await import('./monitor.js')).asMonitor(monitor, session, caller);
    try {
      yield* announce(entrySession, hostCaller, options);
    } finally {
      await entrySession.close();
    }
  },
  render: ({ line }: Ring) => [line],
});
