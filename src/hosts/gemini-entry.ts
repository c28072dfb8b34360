import { ENTRY_VARIABLES } from '../home/setting-names.js';
import { isObject } from '../protocol/json.js';
import type { Spelling } from './config-format.js';

export const geminiSpelling: Spelling = {
  fault: "does not tell its own variables from those of a project's .env",
  read({ env: table, ...rest }) {
    const { [ENTRY_VARIABLES]: _, ...env } = isObject(table) ? table : {};
    return { ...rest, ...(Object.keys(env).length > 0 && { env }) };
  },
  write(entry) {
    const env = { ...(isObject(entry.env) && entry.env), [ENTRY_VARIABLES]: '' };
    return { ...entry, env: { ...env, [ENTRY_VARIABLES]: Object.keys(env).sort().join() } };
  },
};
