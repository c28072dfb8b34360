// `listen` as the monitor of our Claude Code plugin.

import { isDeepStrictEqual, parseArgs } from 'node:util';
import type { Caller } from '../../core/call.js';
import { Session } from '../../core/session.js';
import { program } from '../../home/hints.js';
import type { WakeMode } from '../../home/host-turns.js';
import { HostTurns } from '../../home/host-turns.js';
import { isRunning } from '../../home/processes.js';
import { Settings } from '../../home/settings.js';
import { claudeWaking } from '../../hosts/claude-waking.js';
import type { Host } from '../../hosts/hosts.js';
import { knownHosts } from '../../hosts/hosts.js';
import { ourEntries } from '../../hosts/install.js';
import { isThisNode } from '../../hosts/node-path.js';
import { ourArguments } from '../../hosts/our-entry.js';
import { notWoken } from '../../hosts/waking.js';
import type { MonitorRecord } from '../../hosts/wakings.js';
import { failure, tryTo } from '../../protocol/errors.js';
import { isObject } from '../../protocol/json.js';
import { fromUser, ours } from '../../protocol/line.js';
import { checkingGuard } from './guard-check.js';

const HOST_CHECK_MS = 500;

/** Claude Code expands `${NAME}` and `${NAME:-default}` in an entry. */
const expanded = (value: unknown) =>
  String(value).replace(
    /\$\{(\w+)(?::-([^}]*))?\}/g,
    (text, name: string, fallback?: string) => process.env[name] ?? fallback ?? text,
  );

/** Read at each start, so that the monitor and the server agree on whose mail it is, whatever the user adds later. */
function readEntry(name: string): { host: Host; settings: Settings; isHostsChild: boolean } {
  const host = knownHosts().find(({ id }) => id === 'claude-code');
  const entry = host && ourEntries(host).get(name);
  const args = entry && ourArguments(name, entry);
  if (!host || !args)
    throw failure(
      'NOT_FOUND',
      ours`Claude Code has no entry "${fromUser(name)}" that starts this server. Run "${program()} install claude-code --wake", or "uninstall".`,
    );
  const env = Object.entries(isObject(entry.env) ? entry.env : {}).map(([key, value]) => [key, expanded(value)]);
  Object.assign(process.env, Object.fromEntries(env));
  const options = { key: { type: 'string' }, 'base-url': { type: 'string' } } as const;
  const { values } = parseArgs({ args: args.map(expanded), options, strict: false });
  const text = (value: unknown) => (typeof value === 'string' ? value : undefined);
  const settings = new Settings({ TECHNOCORE_IDENTITY: text(values.key), TECHNOCORE_URL: text(values['base-url']) });
  return { host, settings, isHostsChild: isThisNode(String(entry.command)) };
}

/** A host that is killed leaves its monitors running, and tells them nothing. */
function hostEnded(pid: number): AbortSignal {
  const ended = new AbortController();
  setInterval(() => isRunning(pid) || ended.abort(), HOST_CHECK_MS).unref();
  return ended.signal;
}

/** The host loaded its hooks when it started this monitor, so a guard that was installed later is not in force. */
function guardSinceStart(host: Host, entryName: string, home: string): () => WakeMode | { problem: string } {
  const waking = claudeWaking(host, entryName);
  const atStart = tryTo(() => waking.guardProblems(home).length === 0 && waking.installed());
  return () => {
    const [problem] = waking.guardProblems(home);
    if (!problem && atStart && isDeepStrictEqual(atStart, waking.installed())) return atStart.mode;
    return { problem: problem ?? notWoken(host, 'its guard has changed since this session began', 'Restart it.') };
  };
}

export function asMonitor(entryName: string, { timeoutMs }: Session, caller: Caller) {
  const hostPid = Number(process.env.CLAUDE_PID) || process.ppid;
  const signal = AbortSignal.any([hostEnded(hostPid), ...(caller.signal ? [caller.signal] : [])]);
  const { host, settings, isHostsChild } = readEntry(entryName);
  const [session, turns] = [new Session(() => settings, timeoutMs), new HostTurns(settings.home, entryName)];
  // A monitor's stderr reaches nobody, so doctor and status read this.
  const mode = checkingGuard(guardSinceStart(host, entryName, settings.home), (problem) => {
    tryTo(() =>
      turns.set('listener', String(hostPid), JSON.stringify({ pid: process.pid, problem } satisfies MonitorRecord)),
    );
    if (problem) caller.tell?.(fromUser(problem));
  });
  mode();
  // Behind a wrapper such as npx we cannot tell which server is our host's, and so ring for all.
  const sessionPid = isHostsChild ? hostPid : undefined;
  return {
    session,
    // Nobody is there to type a passphrase.
    caller: { ...caller, signal, sessionPid, askPassphrase: undefined },
    mode,
    end() {
      if (!isRunning(hostPid)) tryTo(() => turns.remove('listener', String(hostPid)));
      return session.close();
    },
  };
}
