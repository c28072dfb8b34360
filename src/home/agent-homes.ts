import { basename, dirname } from 'node:path';
import { isName } from '../protocol/names.js';

/** Not plain "agents", under which people already keep home folders of their own. */
export const AGENTS_FOLDER = 'agents.d';

/** Undefined for the first agent's home. */
export const agentOf = (home: string) =>
  basename(dirname(home)) === AGENTS_FOLDER && isName(basename(home)) ? basename(home) : undefined;

export const firstHomeOf = (home: string) => (agentOf(home) ? dirname(dirname(home)) : home);
