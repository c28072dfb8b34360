import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { TechnocoreError, toTechnocoreError } from '../protocol/errors.js';
import { agentOf, firstHomeOf } from './agent-homes.js';
import { readEnvFile } from './env-file.js';
import { expandPath, findFile } from './files.js';
import { INHERITED } from './inherited.js';
import { PACKAGE_ROOT } from './package-root.js';
import { isMeantForUs, isSettingName, type SettingName, STARTER_KEY_PATH } from './setting-names.js';

export { SETTING_NAMES, type SettingName } from './setting-names.js';

export type SettingValues = Partial<Record<SettingName, string>>;

export interface Setting {
  name: SettingName;
  value: string;
  /** The `.env` that it came from, if not the environment. */
  file?: string;
}

interface Layer {
  values: Record<string, string | undefined>;
  /** Values that are meant for another agent. */
  ignored?: SettingName[];
  file?: string;
}

export const DEFAULTS = {
  TECHNOCORE_URL: 'https://technocore.chat',
  TECHNOCORE_MAX_OUTPUT_BYTES: '24576',
  TECHNOCORE_WRITES_PER_HOUR: '120',
} satisfies SettingValues;

/** The service and the limits. A host passes a prompt that was left blank as an empty value, which must not undo one. */
export const SAFEGUARDS: SettingName[] = [
  'TECHNOCORE_URL',
  'TECHNOCORE_WRITE_TO',
  'TECHNOCORE_WRITES_PER_HOUR',
  'TECHNOCORE_CONFIRM',
  'TECHNOCORE_MAX_OUTPUT_BYTES',
];

const PASSPHRASE_SOURCES: SettingName[] = [
  'TECHNOCORE_PASSPHRASE_COMMAND',
  'TECHNOCORE_PASSPHRASE_FILE',
  'TECHNOCORE_PASSPHRASE_KEYCHAIN',
  'TECHNOCORE_PASSPHRASE',
];

const envLayer = (folder: string): Layer => ({ file: join(folder, '.env'), values: readEnvFile(join(folder, '.env')) });

// Claude Desktop passes an option that was left blank as its own placeholder.
const isSet = (value: string | undefined): value is string =>
  value !== undefined && !/^\$\{user_config\.\w+\}$/.test(value);

/** A PEM, a JWK, a list of bytes, or a seed in hex, base58 or base64. */
const KEY_TEXT = /PRIVATE KEY-----|^["']?(?:\{\s*"|\[\s*\d+\s*,|(?:[\w+-]{43,}|[\w+/-]{43,}={1,2})["']?$)/;

/** Long enough for one, with neither a folder nor an ending. */
const PASSPHRASE_TEXT = /^(?!.*\.\w{2,4}"?$)[^/\\]{12,}$/;

function pathOf({ name, value, file }: { name: string; value: string; file?: string }): string {
  try {
    // cmd.exe keeps the quotes of `set NAME="C:\a b"` in the value.
    return expandPath(value.replace(/^"(.*)"$/, '$1'), file && dirname(file));
  } catch (error) {
    const cause = toTechnocoreError(error).message;
    throw new TechnocoreError('INVALID_SETTING', `${name} in ${file ?? 'the environment'} cannot be used. ${cause}`);
  }
}

/**
 * A host may hand a further agent's server the shell's variables, which are the first agent's, and they look the same
 * as its entry's. So they count only for what the agent's own home leaves open, and never for a key in the first's.
 */
function meantForFirstAgent(
  home: string,
  own: Layer['values'],
  { TECHNOCORE_IDENTITY: key }: Layer['values'],
): SettingName[] {
  const hasKey = own.TECHNOCORE_IDENTITY || existsSync(join(home, 'identity.pem'));
  const isFirsts = key && dirname(findFile(key, '.') ?? '') === firstHomeOf(home);
  const ignored = PASSPHRASE_SOURCES.some((name) => own[name]) ? PASSPHRASE_SOURCES : [];
  return hasKey || isFirsts ? [...ignored, 'TECHNOCORE_IDENTITY'] : ignored;
}

/** Each value is checked when it is used, so one bad setting fails only the calls that need it. */
export class Settings {
  readonly home: string;
  readonly #layers: Layer[];
  /** Whether the `.env` and the `identity.pem` beside package.json count. */
  readonly #usesPackage: boolean;

  constructor(
    private readonly overrides: SettingValues = {},
    private readonly environment = process.env,
  ) {
    const inherited: Layer = { values: environment };
    this.#layers = [{ values: overrides }, inherited];
    this.#usesPackage = !this.find('TECHNOCORE_HOME');
    if (this.#usesPackage) this.#layers.push(envLayer(PACKAGE_ROOT));
    this.home = this.path('TECHNOCORE_HOME') ?? join(homedir(), '.technocore-mcp');
    const own = envLayer(this.home);
    this.#layers.push(own);
    if (agentOf(this.home)) inherited.ignored = meantForFirstAgent(this.home, own.values, environment);
  }

  #layerOf(name: SettingName): Layer | undefined {
    const setters = this.#layers.filter(({ values, ignored }) => isSet(values[name]) && !ignored?.includes(name));
    return SAFEGUARDS.includes(name) ? setters.find(({ values }) => values[name]?.trim()) : setters[0];
  }

  /** The settings as the files have them now. */
  reread(more: SettingValues = {}): Settings {
    return new Settings({ ...this.overrides, ...more }, this.environment);
  }

  /** The user may have added a limit to the entry and not to its list. Such a variable can forbid a write, and never allow one. */
  withUnlistedLimits(): Settings[] {
    const limits = [
      'TECHNOCORE_ALLOW_WRITE',
      'TECHNOCORE_WRITE_TO',
      'TECHNOCORE_WRITES_PER_HOUR',
      'TECHNOCORE_CONFIRM',
    ];
    return INHERITED ? [this.reread(Object.fromEntries(limits.map((name) => [name, INHERITED?.[name]])))] : [];
  }

  /** An empty value means the default, and hides the layers below it unless they set a safeguard. */
  find(name: SettingName): Setting | undefined {
    const layer = this.#layerOf(name);
    const value = layer?.values[name];
    return value ? { name, value, file: layer.file } : undefined;
  }

  /** Of several names for one thing, the one in the highest layer; within a layer, the first. */
  findAny(...names: SettingName[]): Setting | undefined {
    const winner = this.#layers.flatMap((layer) =>
      names.filter((name) => this.#layerOf(name) === layer && this.find(name)),
    )[0];
    return winner && this.find(winner);
  }

  #otherNames(): string[] {
    const names = this.#layers.flatMap(({ file, values }) => (file ? Object.keys(values) : []));
    return [...new Set(names)].filter((name) => !isSettingName(name));
  }

  /** Near misses of our names in a `.env`, such as a misspelt limit. */
  unknownNames(): string[] {
    return this.#otherNames().filter(isMeantForUs);
  }

  /** Other tools' `TECHNOCORE_` names in a `.env`. */
  foreignNames(): string[] {
    return this.#otherNames().filter((name) => name.startsWith('TECHNOCORE_') && !isMeantForUs(name));
  }

  /** The `.env` in which a change to these names takes effect: the highest that has one of them. */
  envFileFor(...names: string[]): string {
    return this.#layers.find(({ file, values }) => file && names.some((name) => name in values))?.file ?? this.envFile;
  }

  path(name: SettingName): string | undefined {
    const setting = this.find(name);
    return setting && pathOf(setting);
  }

  /** Undefined for a value that is neither on nor off. */
  switch(name: SettingName): boolean | undefined {
    const value = this.find(name)?.value.trim() ?? '';
    if (/^(?:1|true|yes|on)$/i.test(value)) return true;
    return /^(?:0|false|no|off|)$/i.test(value) ? false : undefined;
  }

  invalid(name: SettingName, expected: string): TechnocoreError {
    const { value, file } = this.find(name) ?? {};
    const message = `${name} is ${JSON.stringify(value)} in ${file ?? 'the environment'}. Set it to ${expected}.`;
    return new TechnocoreError('INVALID_SETTING', message);
  }

  count(name: 'TECHNOCORE_MAX_OUTPUT_BYTES' | 'TECHNOCORE_WRITES_PER_HOUR'): number {
    const value = this.find(name)?.value.trim() ?? DEFAULTS[name];
    if (/^\d{1,9}$/.test(value)) return Number(value);
    throw this.invalid(name, `a whole number, such as ${DEFAULTS[name]}`);
  }

  /** Where the passphrase is to come from. */
  get passphraseSource(): Omit<Setting, 'value'> | undefined {
    const setting = this.findAny(...PASSPHRASE_SOURCES);
    return setting && { name: setting.name, file: setting.file };
  }

  /** Undefined unless the file exists. A value that names no file may be the passphrase, set under the wrong name. */
  get passphraseFile(): string | undefined {
    const path = this.path('TECHNOCORE_PASSPHRASE_FILE');
    return path && existsSync(path) ? path : undefined;
  }

  get envFile(): string {
    return join(this.home, '.env');
  }

  /** The key files that are used unasked, the preferred one first. */
  *identitiesFound(): Generator<string> {
    const folders = this.#usesPackage ? [PACKAGE_ROOT, this.home] : [this.home];
    yield* folders.map((folder) => join(folder, 'identity.pem')).filter(existsSync);
    for (const { file, values } of this.#layers) {
      const path = file && values[STARTER_KEY_PATH] && findFile(values[STARTER_KEY_PATH], dirname(file));
      if (path) yield path;
    }
  }

  get identityPath(): string {
    const [found = join(this.home, 'identity.pem')] = this.identitiesFound();
    const setting = this.find('TECHNOCORE_IDENTITY');
    if (!setting) return found;
    const path = pathOf(setting);
    const value = setting.value.trim();
    if (!(KEY_TEXT.test(value) || PASSPHRASE_TEXT.test(value)) || existsSync(path)) return path;
    // Messages quote this path, so a secret must not become one.
    throw new TechnocoreError(
      'INVALID_SETTING',
      `TECHNOCORE_IDENTITY in ${setting.file ?? 'the environment'} looks like a key or a passphrase, and takes a key file's path, with its folder. The user corrects it, and gives a key to "import".`,
    );
  }

  get url(): string {
    const value = this.find('TECHNOCORE_URL')?.value.trim() ?? DEFAULTS.TECHNOCORE_URL;
    const url = URL.canParse(value) ? new URL(value) : undefined;
    const loopback = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(url?.hostname ?? '');
    const secure = url?.protocol === 'https:' || (url?.protocol === 'http:' && loopback);
    if (secure && !url.username && !url.password && !url.search && !url.hash) {
      return url.origin + url.pathname.replace(/\/+$/, '');
    }
    // The value is not quoted: it may hold a password.
    throw new TechnocoreError(
      'INVALID_SETTING',
      'TECHNOCORE_URL must be an https:// URL, or http:// on loopback, without credentials or a query. Correct it.',
    );
  }
}
