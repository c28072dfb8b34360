// Gemini CLI adds a trusted project's `.env` to the environment that it gives a server, where a cloned repository could
// change our settings. So the entry lists its own variables, and the server forgets the others.
import { existsSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { ENTRY_VARIABLES } from '../home/setting-names.js';
import { isObject } from '../protocol/json.js';
import type { Spelling } from './config-format.js';

const ENV_PROGRAM = '/usr/bin/env';
/** Node loads code by these before ours runs, and Gemini CLI does not let an entry override most of them. */
const UNSET = ['NODE_OPTIONS', 'NODE_PATH', 'NODE_COMPILE_CACHE', 'OPENSSL_CONF'].flatMap((name) => ['-u', name]);

export const geminiSpelling: Spelling = {
  fault: "does not tell its own variables from those of a project's .env",
  read(entry) {
    if (!('command' in entry)) return entry;
    const { command: first, args: more = [], env: table, ...rest } = entry;
    const words: unknown[] = [first, more].flat();
    const launcher = [ENV_PROGRAM, ...UNSET];
    const isLaunched = isDeepStrictEqual(words.slice(0, launcher.length), launcher);
    const [command, ...args] = isLaunched ? words.slice(launcher.length) : words;
    const { [ENTRY_VARIABLES]: _, ...env } = isObject(table) ? table : {};
    return { ...rest, command, args, ...(Object.keys(env).length > 0 && { env }) };
  },
  write({ command, args = [], env: table, ...rest }) {
    const env = { ...(isObject(table) && table), [ENTRY_VARIABLES]: '' };
    return {
      ...(existsSync(ENV_PROGRAM)
        ? { command: ENV_PROGRAM, args: [...UNSET, command, args].flat() }
        : { command, args }),
      env: { ...env, [ENTRY_VARIABLES]: Object.keys(env).sort().join() },
      ...rest,
    };
  },
};
