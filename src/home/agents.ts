// A further agent of one person is a home folder of its own, inside the first agent's.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { tryTo } from '../protocol/errors.js';
import { isName } from '../protocol/names.js';
import { AGENTS_FOLDER, firstHomeOf } from './agent-homes.js';
import { Settings, type SettingValues } from './settings.js';

export { agentOf, firstHomeOf } from './agent-homes.js';

/** These say whose key it is, so the shell's values belong to the first agent. */
const IDENTITY_SETTING = /^TECHNOCORE_(?:IDENTITY|PASSPHRASE\w*)$/i;

export function agentNames(home: string): string[] {
  const folder = join(firstHomeOf(home), AGENTS_FOLDER);
  return existsSync(folder) ? readdirSync(folder).filter(isName) : [];
}

export function settingsOfAgent(name: string, overrides: SettingValues = {}): Settings {
  const home = join(firstHomeOf(new Settings().home), AGENTS_FOLDER, name);
  const shared = Object.entries(process.env).filter(([variable]) => !IDENTITY_SETTING.test(variable));
  return new Settings({ ...overrides, TECHNOCORE_HOME: home }, Object.fromEntries(shared));
}

/** As their own files have them, without this shell's variables. One whose settings cannot be read is left out. */
export function settingsOfAllAgents(home: string): Settings[] {
  const first = firstHomeOf(home);
  return [first, ...agentNames(home).map((name) => join(first, AGENTS_FOLDER, name))].flatMap(
    (each) => tryTo(() => new Settings({ TECHNOCORE_HOME: each }, {})) ?? [],
  );
}
