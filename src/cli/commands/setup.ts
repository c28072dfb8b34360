import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { invalidArgument } from '../../actions/arguments.js';
import { perform } from '../../actions/call.js';
import { createIdentity } from '../../actions/identity.js';
import { Session } from '../../actions/session.js';
import { updateEnvFile } from '../../home/env-file.js';
import { expandPath, readTextIfPresent, replaceFile } from '../../home/files.js';
import { passphraseSetting } from '../../home/passphrase.js';
import { Settings, type SettingValues } from '../../home/settings.js';
import { type Host, isInstalled, knownHosts } from '../../hosts/hosts.js';
import { TechnocoreError, toTechnocoreError } from '../../protocol/errors.js';
import { decryptKey, isEncryptedKey } from '../../protocol/key-file.js';
import { type Command, SERVICE_OPTIONS } from '../command.js';
import type { Context } from '../context.js';
import { tell } from '../output.js';
import { askLine, askNewPassphrase, askSecret, askYesNo, atTerminal, secretFrom } from '../prompts.js';
import { hostNamed, install, runDoctor } from './hosts.js';

interface Plan {
  /** Undefined keeps what is there, which may be nothing. */
  identity?: 'create' | { importFrom: string };
  /** Undefined keeps the present arrangement. */
  passphrase?: { file: string } | { command: string };
  /** Undefined keeps the present setting. */
  writing?: boolean;
  hosts: Host[];
}

async function choose(question: string, choices: string[]): Promise<number> {
  tell(['', question, ...choices.map((choice, index) => `  ${index + 1}. ${choice}`)].join('\n'));
  for (;;) {
    const index = Number((await askLine('Choice [1]:')) || 1) - 1;
    if (choices[index]) return index;
  }
}

async function planIdentity(context: Context, ask: boolean): Promise<Plan['identity']> {
  const importFrom = context.text('import');
  const answer = context.text('identity');
  if (answer !== undefined && answer !== 'create' && answer !== 'none')
    throw invalidArgument('--identity is create or none.');
  const { keyring } = context.session;
  if (keyring.exists) {
    tell(`Keeping the identity in ${keyring.path}${importFrom ? '; nothing is imported over it' : ''}.`);
    return undefined;
  }
  if (importFrom) return { importFrom };
  if (answer || !ask) return answer === 'create' ? answer : undefined;
  const choice = await choose('Identity', ['Create a new one', 'Import a key that I have', 'None: only read']);
  if (choice === 1) return { importFrom: expandPath(await askLine('Key file:')) };
  return choice === 0 ? 'create' : undefined;
}

async function planPassphrase(context: Context, ask: boolean): Promise<Plan['passphrase']> {
  const file = context.text('passphrase-file');
  const command = context.text('passphrase-command');
  if (file && command) throw invalidArgument('Give --passphrase-file or --passphrase-command, not both.');
  if (file) return { file: expandPath(file) };
  if (command) return { command };
  if (!ask || passphraseSetting(context.session.settings)) return undefined;
  const choice = await choose('Where should the server get the passphrase?', [
    'A private file, made for me (quickest)',
    'A command that prints it, from a keychain or password manager (safest; store it there first)',
    'Nowhere: I type it at a terminal, and the agent only reads',
  ]);
  if (choice === 2) return undefined;
  if (choice === 1) return { command: await askLine('Command:') };
  const suggestion = join(homedir(), '.technocore-passphrase');
  return { file: expandPath((await askLine(`File [${suggestion}]:`)) || suggestion) };
}

async function planHosts(context: Context, ask: boolean): Promise<Host[]> {
  const named = context.text('hosts');
  if (named === 'none') return [];
  if (named && named !== 'found') return named.split(',').map((id) => hostNamed(id.trim()));
  const found = knownHosts().filter(isInstalled);
  if (found.length === 0) tell('No host was found. Register later with "technocore-mcp install HOST".');
  const chosen: Host[] = [];
  for (const host of found)
    if (named || !ask || (await askYesNo(`Register in ${host.title}?`, true))) chosen.push(host);
  return chosen;
}

/** Every question comes before any change, so giving up halfway leaves nothing behind. */
async function makePlan(context: Context): Promise<Plan> {
  const ask = atTerminal() && !context.flag('yes');
  if (!atTerminal() && !context.flag('yes') && !context.text('hosts')) {
    throw invalidArgument('There is no terminal to ask on. Give --hosts, or --yes to register in every host found.');
  }
  const identity = await planIdentity(context, ask);
  const hasKey = identity !== undefined || context.session.keyring.exists;
  const passphrase = await planPassphrase(context, ask && hasKey);
  let writing = context.flag('read-only') ? false : context.flag('allow-write') || undefined;
  if (writing === undefined && ask && hasKey) {
    const isOn = context.session.settings.switch('TECHNOCORE_ALLOW_WRITE');
    writing = await askYesNo('\nLet the agent write? Posts are public and permanent.', isOn);
  }
  return { identity, passphrase, writing, hosts: await planHosts(context, ask) };
}

/** `lockedKey` is an encrypted key that must keep the passphrase it has. Without one, the passphrase is new. */
async function fillPassphraseFile(file: string, lockedKey: string | undefined): Promise<void> {
  if (existsSync(file)) return;
  if (lockedKey && !atTerminal()) throw invalidArgument(`That key has a passphrase already. Put it in ${file} first.`);
  const passphrase = lockedKey ? await askSecret("The key's passphrase:") : randomBytes(24).toString('base64url');
  if (lockedKey && !decryptKey(lockedKey, passphrase))
    throw new TechnocoreError('WRONG_PASSPHRASE', 'That does not open the key. Try again.');
  await replaceFile(file, `${passphrase}\n`);
  tell(`The passphrase is in ${file}. Back it up apart from the key.`);
}

async function applyIdentity(context: Context, { identity, passphrase }: Plan, source: SettingValues): Promise<void> {
  const session = new Session(new Settings({ ...context.overrides, ...source }));
  const keyText = typeof identity === 'object' ? await secretFrom(identity.importFrom, 'Seed or JWK:') : undefined;
  const present = keyText ?? readTextIfPresent(session.keyring.path);
  if (passphrase && 'file' in passphrase && (identity || present)) {
    await fillPassphraseFile(passphrase.file, present && isEncryptedKey(present) ? present : undefined);
  }
  await perform(session, {}, async (call) => {
    if (identity) {
      const did = await createIdentity(call, atTerminal() ? askNewPassphrase : undefined, keyText);
      tell(
        `${did} is saved in ${session.keyring.path}. Back up that file and its passphrase: neither can be recovered.`,
      );
      // A source that does not open the key must not replace one that does.
    } else if (passphrase && session.keyring.exists) await call.unlock();
  });
}

export const commands: Record<string, Command> = {
  setup: {
    summary: 'Guided set-up: identity, passphrase, hosts and a check',
    forms: [''],
    options: {
      identity: { value: 'CHOICE', help: 'create or none; an existing one is always kept' },
      import: { value: 'FILE', help: 'import this key instead' },
      'passphrase-file': { value: 'FILE', help: 'where the passphrase is; made for a new key if missing' },
      'passphrase-command': { value: 'COMMAND', help: 'a command that prints the passphrase' },
      'allow-write': { help: 'turn writing on' },
      'read-only': { help: 'turn writing off' },
      hosts: { value: 'LIST', help: 'comma-separated hosts, found or none' },
      yes: { help: 'ask nothing: no new identity, writing as it is, every host found' },
      ...SERVICE_OPTIONS,
    },
    example: 'setup --identity create --passphrase-file ~/.technocore-passphrase --hosts claude-code',
    async run(context) {
      const plan = await makePlan(context);
      const { passphrase, writing } = plan;
      const source: SettingValues = passphrase
        ? {
            TECHNOCORE_PASSPHRASE: undefined,
            TECHNOCORE_PASSPHRASE_FILE: 'file' in passphrase ? passphrase.file : undefined,
            TECHNOCORE_PASSPHRASE_COMMAND: 'command' in passphrase ? passphrase.command : undefined,
          }
        : {};
      await applyIdentity(context, plan, source);
      const changes = { ...source, ...(writing !== undefined && { TECHNOCORE_ALLOW_WRITE: writing ? '1' : '0' }) };
      if (Object.keys(changes).length > 0) await updateEnvFile(context.session.settings.envFile, changes);

      const session = new Session(new Settings(context.overrides), context.timeoutMs);
      let failed = false;
      for (const host of plan.hosts) {
        await install(host, session).catch((error: unknown) => {
          failed = true;
          tell(`${host.title}: ${toTechnocoreError(error).message}`);
        });
      }
      tell('');
      return (await runDoctor(context, session)) || Number(failed);
    },
  },
};
