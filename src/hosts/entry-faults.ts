// What keeps a host from starting the server of one of our entries. Each answer includes its fix.
import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import spawn from 'cross-spawn';
import type { JsonObject } from '../protocol/json.js';
import { hasPlaceholder, variablesOf } from './entry-settings.js';
import { isEncoding, isMisspelt, refusedQuirks } from './host-file.js';
import { filesOf, type Host, installCommand } from './hosts.js';
import { fetchesPackage, ourArguments } from './our-entry.js';
import { findProgram, hostProgramOptions } from './programs.js';

const MIN_TIMEOUT_MS = 1000;

/** We read more kinds of file than most hosts do. */
export function fileFault(host: Host, name: string): string | undefined {
  const [fault] = filesOf(host).flatMap((file) =>
    refusedQuirks(file).map((quirk) => {
      const fix = !isEncoding(quirk)
        ? 'Take that out.'
        : file.path === host.path
          ? `Run "${installCommand(host, name)}".`
          : 'Save it as UTF-8.';
      return `${host.title} cannot read ${file.path}, which has ${quirk}. ${fix}`;
    }),
  );
  return fault;
}

export function switchedOff(host: Host, name: string): string | undefined {
  const setting = host.offSwitch?.(host, name);
  return setting && `${name} is turned off by ${setting}. Change that to use it.`;
}

/** Starts the entry's command as far as its version, since a file that is there may still not run. */
function whyNotStarting(name: string, entry: JsonObject): string | undefined {
  const own = ourArguments(name, entry);
  if (!own) return undefined;
  const words = [entry.command, entry.args ?? []].flat().map(String);
  const isGone = (word: string) => /^(?:\/|\w:\\)/.test(word) && !/^\/c$/i.test(word) && !existsSync(word);
  if (words.some((word) => !hasPlaceholder(word) && isGone(word))) return 'names a file that is gone';

  const [command = '', ...args] = words.slice(0, words.length - own.length);
  if ([command, ...args].some(hasPlaceholder)) return undefined;
  const variables = Object.entries(variablesOf(entry)).filter(([, value]) => !hasPlaceholder(value));
  const options = hostProgramOptions();
  const env = { ...options.env, ...Object.fromEntries(variables) };
  if (!findProgram(command, env.PATH)) return `starts "${command}", which is not on the PATH`;
  // A relative path leads elsewhere in each project, and a check must download nothing.
  const isRelative = (word: string) => /[/\\]/.test(word) && !/^(?:[-/\\]|\w:)/.test(word);
  if (args.some(isRelative) || fetchesPackage(entry)) return undefined;
  const { status } = spawn.sync(command, [...args, '--version'], { ...options, env });
  return status === 0 ? undefined : `has a command that does not run: ${[command, ...args].join(' ')}`;
}

/** Fields of the user's own, which installing leaves as they are. */
function fieldFault({ cwd, timeout }: JsonObject): string | undefined {
  if (typeof cwd === 'string' && isAbsolute(cwd) && !hasPlaceholder(cwd) && !existsSync(cwd))
    return 'a "cwd" that is gone';
  return typeof timeout === 'number' && timeout > 0 && timeout < MIN_TIMEOUT_MS
    ? 'a "timeout" that is too short, since it counts milliseconds'
    : undefined;
}

export function commandFault(host: Host, name: string, entry: JsonObject): string | undefined {
  const field = fieldFault(entry);
  if (field) return `its entry has ${field}. Correct that in ${host.path}.`;
  const cause = isMisspelt(host, name) ? host.spelling?.fault : whyNotStarting(name, entry);
  return cause && `its entry ${cause}. Run "${installCommand(host, name)}".`;
}
