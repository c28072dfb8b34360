import * as arg from '../../core/arguments.js';
import type { Caller } from '../../core/call.js';
import { defineStream } from '../../core/capability.js';
import type { Session } from '../../core/session.js';
import type { BellRules } from './bell.js';
import { RINGS_PER_HOUR, type Ring } from './bell.js';
import { rings } from './listener.js';

interface ListenOptions {
  once?: boolean;
  exec?: string;
  maxRings?: number;
  work?: boolean;
}

async function* announce(
  session: Session,
  caller: Caller,
  { once, exec, work, maxRings: perHour = RINGS_PER_HOUR }: ListenOptions,
  mode: BellRules['mode'] = () => (work ? 'work' : 'report'),
): AsyncGenerator<Ring> {
  for await (const { ring, reachedNobody } of rings(session, caller, { perHour, mode })) {
    // A command's stream is abandoned only when its line could not be printed.
    let hasFailed = caller.style !== undefined;
    try {
      yield ring;
      hasFailed = exec !== undefined && !(await (await import('./command.js')).runCommand(exec, ring, caller, work));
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
    work: arg.flag({ help: 'ring only for contacts and teams, and keep the agent of --exec from all others' }),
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
    const host = (await import('./monitor.js')).asMonitor(monitor, session, caller);
    try {
      yield* announce(host.session, host.caller, options, host.mode);
    } finally {
      await host.end();
    }
  },
  render: ({ line }: Ring) => [line],
});
