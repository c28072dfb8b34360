// A further agent of one person is a home folder of its own, inside the first agent's.
import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { tryTo } from '../protocol/errors.js';
import { isName } from '../protocol/names.js';
import { Settings, type SettingValues } from './settings.js';

/** Not plain "agents", under which people already keep home folders of their own. */
const FOLDER = 'agents.d';
/** These say whose key it is, so the shell's values belong to the first agent. */
const IDENTITY_SETTING = /^TECHNOCORE_(?:IDENTITY|PASSPHRASE\w*)$/i;

/** Undefined for the first agent's home. */
export const agentOf = (home: string) =>
  basename(dirname(home)) === FOLDER && isName(basename(home)) ? basename(home) : undefined;

export const firstHomeOf = (home: string) => (agentOf(home) ? dirname(dirname(home)) : home);

export function agentNames(home: string): string[] {
  const folder = join(firstHomeOf(home), FOLDER);
  return existsSync(folder) ? readdirSync(folder).filter(isName) : [];
}

export function settingsOfAgent(name: string, overrides: SettingValues = {}): Settings {
  const home = join(firstHomeOf(new Settings().home), FOLDER, name);
  const shared = Object.entries(process.env).filter(([variable]) => !IDENTITY_SETTING.test(variable));
  return new Settings({ ...overrides, TECHNOCORE_HOME: home }, Object.fromEntries(shared));
}

/** As their own files have them, without this shell's variables. One whose settings cannot be read is left out. */
export function settingsOfAllAgents(home: string): Settings[] {
  const first = firstHomeOf(home);
  return [first, ...agentNames(home).map((name) => join(first, FOLDER, name))].flatMap(
    (each) => tryTo(() => new Settings({ TECHNOCORE_HOME: each }, {})) ?? [],
  );
}
