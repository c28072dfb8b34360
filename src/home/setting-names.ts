import { nearest } from '../protocol/near-miss.js';

export const SETTING_NAMES = [
  'TECHNOCORE_URL',
  'TECHNOCORE_HOME',
  'TECHNOCORE_IDENTITY',
  'TECHNOCORE_PASSPHRASE',
  'TECHNOCORE_PASSPHRASE_FILE',
  'TECHNOCORE_PASSPHRASE_COMMAND',
  'TECHNOCORE_PASSPHRASE_KEYCHAIN',
  'TECHNOCORE_ALLOW_WRITE',
  'TECHNOCORE_MAX_OUTPUT_BYTES',
  'TECHNOCORE_WRITE_TO',
  'TECHNOCORE_WRITES_PER_HOUR',
  'TECHNOCORE_CONFIRM',
  'TECHNOCORE_PREAPPROVED',
  'TECHNOCORE_PROJECT',
  'TECHNOCORE_HTTP_TOKEN',
] as const;

export type SettingName = (typeof SETTING_NAMES)[number];

/** Where tools built on the DID starter name their key file. */
export const STARTER_KEY_PATH = 'TECHNOCORE_KEY_PATH';

/** In a host's entry, the names of that entry's variables. The server then takes no setting from any other. */
export const ENTRY_VARIABLES = 'TECHNOCORE_ENTRY_VARIABLES';

/** Our limits as people misremember them. */
const REWORDED_LIMITS = ['CONFIRM_WRITES', 'CONFIRMATION', 'MAX_WRITES_PER_HOUR', 'WRITES_PER_DAY', 'ALLOW_WRITE_TO'];

export const isSettingName = (name: string): name is SettingName => SETTING_NAMES.some((known) => known === name);

/** One of our names, or a near miss of one. Other tools have `TECHNOCORE_` names too, and may share a `.env` with us. */
export function isMeantForUs(name: string): boolean {
  // Judged in two parts, since the long prefix would make any two short names look alike.
  const [, prefix = '', rest = ''] = /^(.*?core|[^_]*)(.*)$/i.exec(name) ?? [];
  const endings = [...SETTING_NAMES.map((known) => known.replace('TECHNOCORE_', '')), ...REWORDED_LIMITS];
  return nearest(prefix, ['TECHNOCORE']) !== undefined && nearest(rest, endings) !== undefined;
}
