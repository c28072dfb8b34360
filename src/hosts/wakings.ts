import { HostTurns } from '../home/host-turns.js';
import { isRunning } from '../home/processes.js';
import type { Settings } from '../home/settings.js';
import { explain, tryTo } from '../protocol/errors.js';
import type { JsonObject } from '../protocol/json.js';
import { tryParseObject } from '../protocol/json.js';
import { claudeWaking, hasPlugin } from './claude-waking.js';
import { codexWaking } from './codex-waking.js';
import { homeUnderHost } from './entry-settings.js';
import { DEFAULT_NAME, type Host, knownHosts } from './hosts.js';
import { ourEntries } from './install.js';
import { notesOfRunning, type Waking } from './waking.js';

const WAKINGS: Record<string, (host: Host, name: string) => Waking> = {
  'claude-code': claudeWaking,
  codex: codexWaking,
};

/** Undefined for a host that cannot be woken. */
export const wakingOf = (host: Host, name: string) => WAKINGS[host.id]?.(host, name);

export interface WakingEntry {
  name: string;
  /** That of its server. */
  home: string;
  waking: Waking;
  /** Each with its fix. */
  problems(): string[];
}

/** The entries of a host that have waking on. */
export function wakingEntries(host: Host, here: Settings): WakingEntry[] {
  if (!WAKINGS[host.id] || (host.id === 'claude-code' && !hasPlugin(host))) return [];
  // A file that cannot be read fails the host's own check.
  const entries = tryTo(() => ourEntries(host)) ?? new Map<string, JsonObject>();
  return [...new Set([...entries.keys(), DEFAULT_NAME])].flatMap((name) => {
    const [waking, entry] = [wakingOf(host, name), entries.get(name)];
    if (!waking?.isOn(entry)) return [];
    const home = homeUnderHost(entry, here);
    return { name, home, waking, problems: () => [...waking.guardProblems(home), ...waking.problems(entry)] };
  });
}

/** What a monitor leaves in the home folder, under its host's pid. */
export interface MonitorRecord {
  pid: number;
  /** Why it does not ring. */
  problem?: string;
}

/** For the sessions of Claude Code that are running now. */
export function monitorProblems(home: string): string[] {
  return HostTurns.all(home).flatMap((turns) =>
    notesOfRunning(turns, 'listener').flatMap(([hostPid, note]) => {
      const { pid, problem } = tryParseObject(note) ?? {};
      if (typeof pid !== 'number') return [];
      if (isRunning(pid)) return typeof problem === 'string' ? problem : [];
      return `The monitor of Claude Code's process ${hostPid} has ended, so that session is not woken. Restart it.`;
    }),
  );
}

/** Why mail for this home wakes no host, although the person asked that it should. */
export function wakingProblems(here: Settings): string[] {
  const entries = knownHosts().flatMap((host) => wakingEntries(host, here).filter(({ home }) => home === here.home));
  const problems = entries.flatMap(({ problems }) => {
    try {
      return problems();
    } catch (error) {
      return explain(error);
    }
  });
  return [...new Set([...problems, ...monitorProblems(here.home)])];
}
