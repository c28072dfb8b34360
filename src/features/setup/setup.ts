import { existsSync } from 'node:fs';
import { openMail } from '../../channels/index.js';
import { publish } from '../../channels/mailbox/profile.js';
import { perform } from '../../core/call.js';
import { Session } from '../../core/session.js';
import { askNewPassphrase, atTerminal, person, tell } from '../../core/terminal.js';
import { agentOf } from '../../home/agents.js';
import { updateEnvFile } from '../../home/env-file.js';
import { readText } from '../../home/files.js';
import { program } from '../../home/hints.js';
import { keychainTitle, newKeychainItem, rememberBus, unusualBus } from '../../home/keychain.js';
import type { Settings, SettingValues } from '../../home/settings.js';
import { createIdentity, HeldPassphrase, hasIdentity, openVault } from '../../outbox/index.js';
import { explain, failure, hasCode } from '../../protocol/errors.js';
import { ours } from '../../protocol/line.js';
import { type Check, diagnose } from './doctor.js';
import { entryNameFor } from './entry-name.js';
import { inheritedSettings, introduce } from './further-agent.js';
import type { PassphrasePlan } from './passphrase-plan.js';
import { install, installUnlessRenamed } from './register.js';
import { newPassphraseFile } from './secret-files.js';
import type { SetupOptions } from './setup-options.js';
import type { SetupPlan } from './setup-plan.js';
import { makePlan } from './setup-plan.js';
import { type Summary, summarise } from './setup-summary.js';

const NO_SOURCE: SettingValues = {
  TECHNOCORE_PASSPHRASE: undefined,
  TECHNOCORE_PASSPHRASE_FILE: undefined,
  TECHNOCORE_PASSPHRASE_COMMAND: undefined,
  TECHNOCORE_PASSPHRASE_KEYCHAIN: undefined,
};

/** Returns the setting that leads to it. */
async function placePassphrase(plan: PassphrasePlan, settings: Settings): Promise<SettingValues> {
  if (plan.place === 'command') return { TECHNOCORE_PASSPHRASE_COMMAND: plan.command };
  if (plan.place === 'file') {
    if (plan.secret) {
      await plan.secret.saveInFile(plan.file);
      tell(`The passphrase is in ${plan.file}. Back it up apart from the key.`);
    }
    return { TECHNOCORE_PASSPHRASE_FILE: plan.file };
  }
  const item = newKeychainItem(settings.home);
  try {
    await plan.secret.saveInKeychain(item);
  } catch (error) {
    if (!plan.mayUseFile) throw error;
    tell('The keychain did not keep the passphrase, so a private file does.');
    return placePassphrase({ place: 'file', file: newPassphraseFile(settings), secret: plan.secret }, settings);
  }
  tell(`The passphrase is in ${keychainTitle()}, as ${item.account}.`);
  return { TECHNOCORE_PASSPHRASE_KEYCHAIN: item.account };
}

async function backUpPassphrase(settings: Settings, { backup, passphrase }: SetupPlan): Promise<void> {
  if (backup) {
    const secret = await HeldPassphrase.configured(settings, readText(settings.identityPath));
    if (!secret) throw failure('WRONG_PASSPHRASE', ours`None was saved, since the key did not open. Mend that first.`);
    await secret.saveInFile(backup);
    tell(`A backup of the passphrase is in ${backup}. Move that into a password manager, or off this computer.`);
  } else if (
    passphrase?.secret?.origin === 'invented' &&
    settings.passphraseSource?.name === 'TECHNOCORE_PASSPHRASE_KEYCHAIN'
  )
    tell(`The passphrase has no backup yet. Save one with "${program()} setup --backup FILE --hosts none --yes".`);
}

async function applyIdentity(session: Session, { identity, passphrase }: SetupPlan): Promise<void> {
  await perform(session, identity ? person() : {}, async (call) => {
    if (identity) {
      const keyText = typeof identity === 'object' ? identity.keyText : undefined;
      const { notices } = await createIdentity(call, atTerminal() ? askNewPassphrase : undefined, keyText);
      tell(`The key is in ${session.settings.identityPath}. Back it up: it cannot be recovered.`);
      for (const notice of notices) tell(notice);
      // A source that does not open the key must not replace one that does.
    } else if (passphrase && hasIdentity(session)) await openVault(call);
  });
}

async function save(settings: Settings, changes: SettingValues): Promise<void> {
  if (Object.keys(changes).length === 0) return;
  const file = settings.envFileFor(...Object.keys(changes));
  const { TECHNOCORE_PASSPHRASE: _, ...others } = changes;
  // Other tools may read the passphrase from the `.env` beside package.json. Any other source outranks it there.
  await updateEnvFile(file, file === settings.envFile ? changes : others);
}

async function noteUnusualBus(settings: Settings): Promise<void> {
  const bus = settings.passphraseSource?.name === 'TECHNOCORE_PASSPHRASE_KEYCHAIN' && unusualBus();
  if (!bus) return;
  await rememberBus(settings.home, bus);
  tell('Your keyring is at an unusual D-Bus address. If that changes when you log in, run setup again.');
}

/** A key from another computer may be in teams, whose names must not be taken for public rooms. */
async function findTeams(session: Session, checks: Check[]): Promise<Check[]> {
  if (!checks.some(({ name, status }) => name === 'identity' && status === 'ok')) return [];
  if (!checks.some(({ name, status }) => name === 'service' && status === 'fail')) await perform(session, {}, openMail);
  if (session.account.fact('recoveredAt')) return [];
  const detail = `Any that this key joined elsewhere are not known here yet. Run "${program()} inbox" before posting.`;
  return [{ name: 'teams', status: 'note', detail }];
}

export async function runSetup(before: Session, options: SetupOptions): Promise<Summary> {
  const plan = await makePlan(before, options).catch((error: unknown) => {
    throw hasCode(error, 'CANCELLED') ? failure('CANCELLED', ours`Set-up was stopped, and changed nothing.`) : error;
  });
  const { home, envFile } = before.settings;
  const agent = agentOf(home);
  const sessions: Session[] = [];
  const sessionWith = (overrides?: SettingValues) => {
    const session = new Session(() => before.settings.reread(overrides), before.timeoutMs);
    sessions.push(session);
    return session;
  };
  const failures: Check[] = [];
  const tolerate = <T>(name: string, step: Promise<T>) =>
    step.catch((error: unknown) => void failures.push({ name, status: 'fail', detail: explain(error) }));

  try {
    if (atTerminal() && !options.yes) tell('');
    if (agent && !existsSync(envFile)) await updateEnvFile(envFile, inheritedSettings());
    const source = plan.passphrase
      ? { ...NO_SOURCE, ...(await placePassphrase(plan.passphrase, before.settings)) }
      : {};
    const withSource = sessionWith(source);
    await applyIdentity(withSource, plan);
    await save(before.settings, source);
    await tolerate('backup', backUpPassphrase(withSource.settings, plan));
    await noteUnusualBus(withSource.settings);
    if (plan.writing !== undefined) await save(before.settings, { TECHNOCORE_ALLOW_WRITE: plan.writing ? '1' : '0' });

    const session = sessionWith();
    if (plan.publishesProfile) await tolerate('profile', perform(session, person(), publish));
    for (const host of plan.hosts) {
      const name = entryNameFor(home);
      const installing = agent ? install(session, { host: host.id, name }) : installUnlessRenamed(session, host);
      await tolerate<unknown>(`install ${host.id}`, installing);
    }
    const { checks } = await diagnose(session);
    if (plan.identity !== 'create') checks.push(...((await tolerate('teams', findTeams(session, checks))) ?? []));
    // Only once, so that a contact that the person removes stays removed.
    const did = plan.identity && session.didIfKnown();
    const colleagues = (did && (await tolerate('contacts', introduce(session, did)))) ?? [];
    tell('');
    return summarise(session, [...checks, ...failures], colleagues);
  } finally {
    await Promise.all(sessions.map((session) => session.close()));
  }
}
