import type { Context } from './context.js';

export interface Option {
  /** The placeholder for its value. Without one it is a flag. */
  value?: string;
  help: string;
}

export interface Command {
  summary: string;
  /** Each form that its arguments can take: `word` is literal, `NAME` any value, and `[NAME]` optional. */
  forms: string[];
  options: Record<string, Option>;
  example: string;
  /** Returns the exit code, or nothing for success. */
  run(context: Context): Promise<number | undefined> | Promise<void>;
}

export const JSON_OPTION = { json: { help: 'print JSON' } };
export const KEY_OPTION = { key: { value: 'FILE', help: 'the identity file' } };
export const SERVICE_OPTIONS = {
  ...KEY_OPTION,
  'base-url': { value: 'URL', help: 'the service' },
  timeout: { value: 'SECONDS', help: 'time allowed for each request (default 20)' },
};
export const DATA_OPTIONS = { ...JSON_OPTION, ...SERVICE_OPTIONS };
export const AGAIN_OPTION = { again: { help: 'send although an earlier attempt is unsettled; risks a second copy' } };
