import type { Session } from '../../core/session.js';
import { askLine, askOne, askSome, askYesNo, atTerminal, insist, secretFrom, tell } from '../../core/terminal.js';
import { agentOf } from '../../home/agents.js';
import { readTextIfPresent } from '../../home/files.js';
import { keychainTitle } from '../../home/keychain.js';
import type { Settings } from '../../home/settings.js';
import { type Host, isInstalled, knownHosts } from '../../hosts/hosts.js';
import { ourEntries } from '../../hosts/install.js';
import { checkKeyText, hasIdentity } from '../../outbox/index.js';
import { invalidArgument, tryTo } from '../../protocol/errors.js';
import { ours } from '../../protocol/line.js';
import { entryNameFor } from './entry-name.js';
import { type PassphrasePlan, type PlannedKey, planPassphrase } from './passphrase-plan.js';
import { hostNamed } from './register.js';
import { checkBackupPath, checkTypedBackupPath, suggestedBackup } from './secret-files.js';
import type { SetupOptions } from './setup-options.js';

export interface SetupPlan {
  /** Undefined keeps what is there, which may be nothing. */
  identity?: 'create' | { keyText: string };
  /** Undefined keeps the present arrangement. */
  passphrase?: PassphrasePlan;
  /** Where to save a copy of the passphrase. */
  backup?: string;
  /** Undefined keeps the present setting. */
  writing?: boolean;
  publishesProfile?: boolean;
  hosts: Host[];
}

function checkOptions(options: SetupOptions, settings: Settings): void {
  if (!atTerminal() && !options.yes && !options.hosts) {
    throw invalidArgument(
      ours`There is no terminal to ask on. Give --hosts, or --yes to register in every host found.`,
    );
  }
  if ([options.keychain, options.passphraseFile, options.passphraseCommand].filter(Boolean).length > 1)
    throw invalidArgument(ours`Give only one of --keychain, --passphrase-file and --passphrase-command.`);
  if (options.profile && (options.readOnly || !(options.allowWrite || settings.switch('TECHNOCORE_ALLOW_WRITE'))))
    throw invalidArgument(ours`--profile publishes a note, which needs writing on. Give --allow-write with it.`);
}

async function readKey(file: string): Promise<{ keyText: string }> {
  const keyText = await secretFrom(file, 'Seed or JWK:');
  checkKeyText(keyText);
  return { keyText };
}

async function askKey(): Promise<{ keyText: string }> {
  const unquoted = (answer: string) => answer.replace(/^(["'])(.*)\1$/, '$2') || '-';
  const check = (answer: string) => unquoted(answer) === '-' || readKey(unquoted(answer));
  return readKey(unquoted(await askLine('The key file (or Enter, to paste a seed unseen):', check)));
}

async function planIdentity(session: Session, options: SetupOptions, ask: boolean): Promise<SetupPlan['identity']> {
  const { identityPath, home } = session.settings;
  if (hasIdentity(session)) {
    tell(`Keeping the identity in ${identityPath}${options.import ? '; nothing is imported over it' : ''}.`);
    return undefined;
  }
  if (options.import) return readKey(options.import);
  const choices = { create: 'Create a new one', import: 'Import a key that I have', none: 'Not now: only read' };
  // A further agent is there to have an identity of its own.
  const choice =
    options.identity ??
    (agentOf(home) ? 'create' : ask && (await askOne('Give the agent an identity to sign with?', choices, 'create')));
  if (choice === 'import') return insist(askKey);
  return choice === 'create' ? choice : undefined;
}

function plannedKey({ identityPath }: Settings, identity: SetupPlan['identity']): PlannedKey | undefined {
  if (identity === 'create') return { isNew: true };
  const text = identity?.keyText ?? readTextIfPresent(identityPath);
  if (text === undefined) return undefined;
  const isLocked = !identity || checkKeyText(text).isEncrypted;
  return { isNew: identity !== undefined, lockedKey: isLocked ? text : undefined };
}

function hasProfile(session: Session): boolean {
  const did = session.didIfKnown();
  return Boolean(did && tryTo(() => session.store.account(did).fact('profile')));
}

/** One question covers both, since a profile needs writing. */
async function askWriting(
  session: Session,
  writing?: boolean,
): Promise<Pick<SetupPlan, 'writing' | 'publishesProfile'>> {
  const question = 'Let the agent write? Posts are public and permanent.';
  const isOn = session.settings.switch('TECHNOCORE_ALLOW_WRITE');
  if (hasProfile(session)) return { writing: writing ?? (await askYesNo(question, isOn)) };
  if (writing !== undefined)
    return { writing, publishesProfile: writing && (await askYesNo('Publish a profile, so others can message it?')) };
  const choices = {
    read: 'No: only read',
    profile: 'Yes, with a profile: others can message it',
    write: 'Yes: no profile for now',
  };
  const choice = await askOne(question, choices, isOn ? 'write' : 'read');
  return { writing: choice !== 'read', publishesProfile: choice === 'profile' };
}

/** Two identities in one host would leave its model to choose between them, so a further agent gets a host to itself. */
function suggestedHosts(found: Host[], { home }: Settings): Host[] {
  const agent = agentOf(home);
  if (!agent) return found;
  const entriesOf = (host: Host) => [...(tryTo(() => ourEntries(host).keys()) ?? [])];
  const its = found.filter((host) => host.id === agent || entriesOf(host).includes(entryNameFor(home)));
  return its.length > 0 ? its : found.filter((host) => entriesOf(host).length === 0);
}

function hostsNamed(list: string): Host[] {
  if (list === 'found') return knownHosts().filter(isInstalled);
  return list === 'none' ? [] : list.split(',').map((id) => hostNamed(id.trim()));
}

async function chooseHosts(settings: Settings, ask: boolean): Promise<Host[]> {
  const found = hostsNamed('found');
  const suggested = suggestedHosts(found, settings);
  if (!ask || found.length === 0) return suggested;
  const choices = found.map((host) => ({ value: host, name: host.title, checked: suggested.includes(host) }));
  return askSome('Add it to which programs?', choices);
}

async function askBackup(settings: Settings): Promise<string> {
  tell(`A new passphrase goes into ${keychainTitle()}. If that is ever lost, only a backup can open the key.`);
  const check = (answer: string) => checkTypedBackupPath(answer, settings);
  return check(await askLine('Save the backup as:', check, suggestedBackup(settings)));
}

/** At most four questions, and all before any change, so giving up halfway leaves nothing behind. */
export async function makePlan(session: Session, options: SetupOptions): Promise<SetupPlan> {
  const { settings } = session;
  checkOptions(options, settings);
  const ask = atTerminal() && !options.yes;
  const namedHosts = options.hosts === undefined ? undefined : hostsNamed(options.hosts);
  const namedBackup = options.backup && checkBackupPath(options.backup);

  const identity = await planIdentity(session, options, ask);
  const key = plannedKey(settings, identity);
  const passphrase = await planPassphrase(settings, options, key, ask);
  const canSign = key !== undefined && (passphrase !== undefined || settings.passphraseSource !== undefined);
  if (!canSign && (options.profile || options.backup))
    throw invalidArgument(
      ours`--profile and --backup need an identity and its passphrase. Add --identity create, or --keychain for a key that you have.`,
    );

  // Choosing to import and naming the key were two questions, which leaves no turn for one of the others.
  const askedForKey = typeof identity === 'object' && !options.import;
  const asksWriting = ask && canSign && !options.profile && !(askedForKey && passphrase?.secret?.origin === 'typed');
  const asksBackup = ask && passphrase?.place === 'keychain' && passphrase.secret.origin === 'invented' && !askedForKey;

  const writing = options.readOnly ? false : options.allowWrite;
  return {
    identity,
    passphrase,
    ...(asksWriting ? await askWriting(session, writing) : { writing, publishesProfile: options.profile }),
    hosts: namedHosts ?? (await chooseHosts(settings, ask)),
    backup: namedBackup ?? (asksBackup ? await askBackup(settings) : undefined),
  };
}
