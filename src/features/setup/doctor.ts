import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { checkHealth } from '../../channels/mailbox/profile.js';
import { type Call, perform } from '../../core/call.js';
import type { Session } from '../../core/session.js';
import { program } from '../../home/hints.js';
import { isPaused } from '../../home/pause.js';
import { DEFAULTS, SETTING_NAMES, type SettingName, type Settings } from '../../home/settings.js';
import { commandFault, fileFault, switchedOff } from '../../hosts/entry-faults.js';
import { differences, outdatedVariables, usesOtherService, variablesOf } from '../../hosts/entry-settings.js';
import { holderOf } from '../../hosts/host-file.js';
import { DEFAULT_NAME, type Host, installCommand, isInstalled, knownHosts } from '../../hosts/hosts.js';
import { ourEntries, ourEntryNamed } from '../../hosts/install.js';
import { monitorProblems, wakingEntries, wakingOf } from '../../hosts/wakings.js';
import { hasIdentity, openVault, readPolicy, writingOff } from '../../outbox/index.js';
import { explain, toTechnocoreError, tryTo } from '../../protocol/errors.js';
import type { JsonObject } from '../../protocol/json.js';
import { ours } from '../../protocol/line.js';
import { checkName } from '../../protocol/names.js';
import { fetchView } from '../../service/rooms.js';
import { checkExpiry } from '../upkeep/warnings.js';
import { obstacleToNewStore } from './new-store.js';

const MAX_CLOCK_SKEW_SECONDS = 120;
const SECRETS: SettingName[] = [
  'TECHNOCORE_PASSPHRASE',
  'TECHNOCORE_PASSPHRASE_COMMAND',
  'TECHNOCORE_PASSPHRASE_KEYCHAIN',
  'TECHNOCORE_HTTP_TOKEN',
];

export interface Check {
  name: string;
  /** `note` is a choice that the user may not have meant, and no failure. */
  status: 'ok' | 'note' | 'fail';
  detail: string;
  /** For a host: its entry talks to another service than this shell does. */
  usesOtherService?: boolean;
}

export interface Diagnosis {
  settings: { name: string; value: string; source: string }[];
  checks: Check[];
}

type CheckResult = [Check['status'], string, usesOtherService?: boolean];

function describeSetting(settings: Settings, name: SettingName): Diagnosis['settings'][number] {
  const setting = settings.find(name);
  const identityPath = tryTo(() => settings.identityPath);
  const defaults: Partial<Record<SettingName, string>> = {
    ...DEFAULTS,
    TECHNOCORE_HOME: settings.home,
    TECHNOCORE_IDENTITY: identityPath,
    TECHNOCORE_MAX_OUTPUT_BYTES: `${DEFAULTS.TECHNOCORE_MAX_OUTPUT_BYTES}, or less in some hosts`,
    TECHNOCORE_ALLOW_WRITE: 'off',
    TECHNOCORE_CONFIRM: 'off',
    TECHNOCORE_WRITE_TO: 'anywhere',
    TECHNOCORE_PROJECT: 'the folder that a host starts the server in',
  };
  if (!setting) return { name, value: defaults[name] ?? 'none', source: 'default' };
  const mayBeSecret =
    SECRETS.includes(name) ||
    (name === 'TECHNOCORE_URL' && /[@?]/.test(setting.value)) ||
    (name === 'TECHNOCORE_IDENTITY' && !identityPath) ||
    (name === 'TECHNOCORE_PASSPHRASE_FILE' && !settings.passphraseFile);
  return { name, value: mayBeSecret ? '(set, not shown)' : setting.value, source: setting.file ?? 'environment' };
}

function checkNode(): CheckResult {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  if (major < 20 || (major === 20 && minor < 19)) return ['fail', `${process.version} is too old. Install Node 24.`];
  return major < 22
    ? ['note', `${process.version} works but gets no security fixes. Install Node 24.`]
    : ['ok', process.version];
}

function checkWriting(settings: Settings): CheckResult {
  settings.count('TECHNOCORE_MAX_OUTPUT_BYTES');
  const { globs, perHour, confirm } = readPolicy(settings);
  const off = writingOff(settings);
  if (off) return [settings.switch('TECHNOCORE_ALLOW_WRITE') === false ? 'note' : 'fail', off.message];
  if (isPaused(settings.home)) return ['note', `paused, but for renewals. "${program()} resume" ends that.`];
  return ['ok', `on: ${globs?.join(', ') ?? 'anywhere'}, ${perHour} an hour${confirm ? ', each confirmed' : ''}`];
}

async function checkIdentity(call: Call): Promise<CheckResult> {
  const { session } = call;
  const { settings } = session;
  const status = writingOff(settings) ? 'note' : 'fail';
  if (!hasIdentity(session) && settings.find('TECHNOCORE_IDENTITY'))
    return [
      status,
      `no file at ${settings.identityPath}. If you have a key, correct TECHNOCORE_IDENTITY; if not, run "${program()} init".`,
    ];
  if (!hasIdentity(session)) return [status, `none, so only reading works. Create one with "${program()} init".`];
  if (settings.passphraseSource) return ['ok', (await openVault(call)).did];
  return [
    status,
    `${session.didIfKnown() ?? settings.identityPath} is locked for the server. Choose where the passphrase lives with "${program()} setup".`,
  ];
}

function checkFileModes(settings: Settings): CheckResult {
  if (process.platform === 'win32') return ['note', 'not checked on Windows; keep these files in your user profile'];
  const passphrasePath = settings.path('TECHNOCORE_PASSPHRASE_FILE');
  const secretFiles = [
    settings.identityPath,
    join(settings.home, 'state.db'),
    passphrasePath,
    ...SECRETS.map((name) => settings.find(name)?.file),
  ];
  const modeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.mode ?? 0;
  const exposed = [
    ...secretFiles.filter((path) => path && modeOf(path) & 0o077),
    ...[settings.home, settings.envFile].filter((path) => modeOf(path) & 0o022),
  ];
  if (exposed.length > 0)
    return [
      'fail',
      `open to other users. Run: chmod go-rwx ${[...new Set(exposed)].map((path) => `'${path}'`).join(' ')}`,
    ];
  const stored = passphrasePath ?? settings.find('TECHNOCORE_PASSPHRASE')?.file;
  if (stored && dirname(stored) === dirname(settings.identityPath)) {
    return [
      'note',
      'the passphrase lies beside the key, which defeats the encryption. Prefer TECHNOCORE_PASSPHRASE_COMMAND.',
    ];
  }
  return ['ok', 'private'];
}

function checkClock(servedAt: number): CheckResult {
  const skew = Math.round((Date.now() - servedAt) / 1000);
  if (Number.isNaN(skew)) return ['note', 'the service did not give its time'];
  return Math.abs(skew) > MAX_CLOCK_SKEW_SECONDS
    ? ['fail', `${skew} s off the service's. Turn on network time.`]
    : ['ok', 'in step'];
}

async function checkOwnProfile(call: Call): Promise<CheckResult> {
  const { mailbox, problems } = await checkHealth(call);
  if (!mailbox) return ['note', `none. To receive direct messages, run "${program()} profile publish".`];
  return problems.length > 0 ? ['fail', problems.join(' ')] : ['ok', 'published'];
}

async function checkWhatExpires(call: Call): Promise<CheckResult> {
  const warning = await checkExpiry(call);
  return warning ? ['note', warning] : ['ok', 'nothing soon'];
}

function checkEntry(host: Host, name: string, entry: JsonObject, settings: Settings): CheckResult {
  const isRenamed = name !== DEFAULT_NAME;
  const install = `Run "${installCommand(host, name)}".`;
  if (variablesOf(entry).TECHNOCORE_PASSPHRASE) {
    return ['fail', `${host.path} holds the passphrase. Remove it there and use TECHNOCORE_PASSPHRASE_COMMAND.`];
  }
  const fault = fileFault(host, name) ?? commandFault(host, name, entry);
  if (fault) return ['fail', fault];
  const off = switchedOff(host, name);
  if (off) return ['note', off];
  const outdated = outdatedVariables(entry, settings).join(', ');
  // An entry with a name of its own may be meant for rehearsals.
  if (outdated && !isRenamed) return ['fail', `its entry overrides the .env with another ${outdated}. ${install}`];
  const place = isRenamed ? `${name} in ${host.path}` : host.path;
  const other = differences(entry, settings).join(' and ');
  return other
    ? ['note', `${place} uses ${other}, unlike this shell`, usesOtherService(entry, settings)]
    : ['ok', place];
}

function checkHost(host: Host, settings: Settings): CheckResult {
  const findings = [...ourEntries(host)].map(([name, entry]) =>
    checkEntry(holderOf(host, name), name, entry, settings),
  );
  const failures = findings.filter(([status]) => status === 'fail');
  if (failures.length > 0) return ['fail', [...new Set(failures.map(([, detail]) => detail))].join(' ')];
  const status = findings.some(([each]) => each === 'note') ? 'note' : 'ok';
  if (findings.length > 0)
    return [status, findings.map(([, detail]) => detail).join(', '), findings.some(([, , differs]) => differs)];
  try {
    ourEntryNamed(host, DEFAULT_NAME, 'install');
    return ['note', `not registered for this user. Run "${program()} install ${host.id}".`];
  } catch (nameTaken) {
    return ['note', explain(nameTaken)];
  }
}

/** Undefined where there is nothing to say: the host cannot be woken, or has nothing of ours. */
function checkWaking(host: Host, settings: Settings): CheckResult | undefined {
  const woken = wakingEntries(host, settings);
  const ofMonitors = host.id === 'claude-code' ? woken.flatMap(({ home }) => monitorProblems(home)) : [];
  const problems = new Set([...woken.flatMap(({ problems }) => problems()), ...ofMonitors]);
  if (problems.size > 0) return ['fail', [...problems].join(' ')];
  const [first] = woken;
  if (first) {
    const may =
      first.waking.installed()?.mode === 'work' ? 'may work for contacts and teams' : 'only reads and reports';
    if (isPaused(first.home)) return ['note', `paused. "${program()} resume" lets mail ring again.`];
    return ['ok', `on, and a woken agent ${may}. ${first.waking.advice}`];
  }
  // A file that cannot be read has failed the host's own check.
  const [firstName] = tryTo(() => ourEntries(host).keys()) ?? [];
  if (!firstName || !wakingOf(host, firstName)) return undefined;
  return ['ok', `off. To let mail wake it, run "${installCommand(host, firstName)} --wake".`];
}

function checkStore({ database, settings }: Session): CheckResult {
  if (!database.exists) {
    const obstacle = obstacleToNewStore(database.path);
    return obstacle ? [writingOff(settings) ? 'note' : 'fail', obstacle] : ['ok', 'nothing stored yet'];
  }
  database.check();
  return ['ok', database.path];
}

async function runChecks(call: Call): Promise<Diagnosis> {
  const { session } = call;
  const { settings } = session;
  const checks: Check[] = [];
  const run = async (name: string, check: () => CheckResult | undefined | Promise<CheckResult>) => {
    const finding = await Promise.resolve()
      .then(check)
      .catch((error: unknown): CheckResult => ['fail', toTechnocoreError(error).message]);
    if (finding)
      checks.push({ name, status: finding[0], detail: finding[1], ...(finding[2] && { usesOtherService: true }) });
  };

  await run('node', checkNode);
  await run('writing', () => checkWriting(settings));
  const foreign = settings.foreignNames().join(', ');
  if (foreign) await run('.env', () => ['note', `not our settings, and taken for other tools': ${foreign}`]);
  await run('store', () => checkStore(session));
  await run('identity', () => checkIdentity(call));
  const [used, unused] = new Set(settings.identitiesFound());
  if (unused && !settings.find('TECHNOCORE_IDENTITY'))
    await run('second key', () => ['note', `${used} is used, not ${unused}. Choose with TECHNOCORE_IDENTITY.`]);
  await run('file modes', () => checkFileModes(settings));
  let servedAt: number | undefined;
  // A real read, since /healthz touches no storage.
  await run('service', async () => {
    const view = await fetchView(call.within(15_000), checkName('room', ours`lobby`), { limit: 1 });
    servedAt = view.servedAt;
    return view.generation === undefined
      ? ['note', 'an old server, which keeps no signatures and has no export']
      : ['ok', settings.url];
  });
  if (servedAt !== undefined) {
    await run('clock', () => checkClock(Number(servedAt)));
    if (session.didIfKnown()) await run('profile', () => checkOwnProfile(call));
    if (session.database.exists) await run('expiry', () => checkWhatExpires(call));
  }
  for (const host of knownHosts().filter(isInstalled)) {
    await run(host.id, () => checkHost(host, settings));
    await run(`${host.id} waking`, () => checkWaking(host, settings));
  }
  return { settings: SETTING_NAMES.map((name) => describeSetting(settings, name)), checks };
}

/** Writes nothing to the service, and asks nobody, so it sees what the server will see. */
export const diagnose = (session: Session) => perform(session, {}, runChecks);
