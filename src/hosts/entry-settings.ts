// A server that a host starts can count on its entry's variables and the `.env` files, but not on the shell that registered it.
import { Settings } from '../home/settings.js';
import { isObject, type JsonObject } from '../protocol/json.js';

const PLACES = /^TECHNOCORE_(?:URL|HOME|IDENTITY|PASSPHRASE_FILE)$/;

/** `${NAME}` in most hosts, `$NAME` in Gemini CLI and Copilot CLI, `{env:NAME}` and `{file:PATH}` in OpenCode. */
export const hasPlaceholder = (text: string) => /\$[{A-Z]|\{(?:env|file):/.test(text);

export const variablesOf = ({ env }: JsonObject): Record<string, string> =>
  Object.fromEntries(Object.entries(isObject(env) ? env : {}).map(([name, value]) => [name, String(value)]));

/** Undefined where that cannot be told: the entry connects over HTTP, or has placeholders that only its host fills in. */
function settingsUnderHost(entry: JsonObject): Settings | undefined {
  const variables = variablesOf(entry);
  const isOpen = Object.entries(variables).some(([name, value]) => PLACES.test(name) && hasPlaceholder(value));
  return entry.command === undefined || isOpen ? undefined : new Settings({}, variables);
}

/** The variables that `install` once copied into an entry, and that now hide what the user has since put in a `.env`. */
export function outdatedVariables(entry: JsonObject, here: Settings): string[] {
  const there = settingsUnderHost(entry);
  if (there?.home !== here.home) return [];
  const nowInFile = {
    TECHNOCORE_URL: here.find('TECHNOCORE_URL'),
    TECHNOCORE_IDENTITY: here.find('TECHNOCORE_IDENTITY'),
    TECHNOCORE_PASSPHRASE_FILE: here.passphraseSource,
  };
  const valueIn = (settings: Settings, name: keyof typeof nowInFile) =>
    name === 'TECHNOCORE_URL' ? settings.find(name)?.value.replace(/\/+$/, '') : settings.path(name);
  return (Object.keys(nowInFile) as (keyof typeof nowInFile)[]).filter((name) => {
    const inEntry = there.find(name);
    const setting = nowInFile[name];
    if (!inEntry || inEntry.file || !setting?.file) return false;
    return setting.name !== name || valueIn(there, name) !== valueIn(here, name);
  });
}

export const homeUnderHost = (entry: JsonObject | undefined, here: Settings) =>
  ((entry && settingsUnderHost(entry)) ?? here).home;

export const usesOtherService = (entry: JsonObject, here: Settings) =>
  (settingsUnderHost(entry) ?? here).url !== here.url;

/** Where the host's server will part from this shell. */
export function differences(entry: JsonObject, here: Settings): string[] {
  const there = settingsUnderHost(entry);
  if (!there) return [];
  const labels = { url: 'the service', home: 'the home folder', identityPath: 'the key' } as const;
  return (Object.keys(labels) as (keyof typeof labels)[])
    .filter((name) => there[name] !== here[name])
    .map((name) => `${labels[name]} ${there[name]}`);
}
