// OpenCode has the command and its arguments in one list, and says "environment" for "env".
import { isObject } from '../protocol/json.js';
import type { Spelling } from './config-format.js';

export const openCodeSpelling: Spelling = {
  fault: 'is laid out as for another host',
  // An entry that was copied from another host is understood too, so that `install` can mend it.
  read(entry) {
    if (!('command' in entry)) return entry;
    const { command: first, args: more = [], environment, env, ...rest } = entry;
    const [command, ...args]: unknown[] = [first, more].flat();
    const tables = [env, environment].filter(isObject);
    return { ...rest, command, args, ...(tables.length > 0 && { env: Object.assign({}, ...tables) }) };
  },
  write: ({ command, args = [], env, ...rest }) => ({
    ...rest,
    type: 'local',
    command: [command, args].flat(),
    ...(env !== undefined && { environment: env }),
  }),
};
