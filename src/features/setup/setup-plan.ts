import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Session } from '../../core/session.js';
import { askLine, askYesNo, atTerminal, insist, secretFrom, tell } from '../../core/terminal.js';
import { expandPath } from '../../home/files.js';
import { type Host, isInstalled, knownHosts } from '../../hosts/hosts.js';
import { checkKeyText, checkPassphraseSource, hasIdentity } from '../../outbox/index.js';
import { invalidArgument } from '../../protocol/errors.js';
import { ours } from '../../protocol/line.js';
import { hostNamed } from './register.js';

export interface SetupOptions {
  identity?: 'create' | 'none';
  import?: string;
  passphraseFile?: string;
  passphraseCommand?: string;
  allowWrite?: boolean;
  readOnly?: boolean;
  hosts?: string;
  yes?: boolean;
}

export interface Plan {
  /** Undefined keeps what is there, which may be nothing. */
  identity?: 'create' | { keyText: string };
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

async function readKey(file: string): Promise<{ keyText: string }> {
  const keyText = await secretFrom(file || '-', 'Seed or JWK:');
  checkKeyText(keyText);
  return { keyText };
}

async function askCommand({ settings }: Session): Promise<{ command: string }> {
  const command = await askLine('Command:');
  if (!command) throw invalidArgument(ours`Give a command, or press Ctrl+C to stop.`);
  await checkPassphraseSource(settings.reread({ TECHNOCORE_PASSPHRASE_COMMAND: command }));
  return { command };
}

async function planIdentity(session: Session, options: SetupOptions, ask: boolean): Promise<Plan['identity']> {
  const { import: importFrom, identity: answer } = options;
  if (hasIdentity(session)) {
    tell(
      `Keeping the identity in ${session.settings.identityPath}${importFrom ? '; nothing is imported over it' : ''}.`,
    );
    return undefined;
  }
  if (importFrom) return readKey(importFrom);
  if (answer || !ask) return answer === 'create' ? answer : undefined;
  const choice = await choose('Identity', ['Create a new one', 'Import a key that I have', 'None: only read']);
  if (choice === 1) return insist(async () => readKey(await askLine('Key file, or nothing to paste a seed:')));
  return choice === 0 ? 'create' : undefined;
}

async function planPassphrase(session: Session, options: SetupOptions, ask: boolean): Promise<Plan['passphrase']> {
  const { passphraseFile: file, passphraseCommand: command } = options;
  if (file && command) throw invalidArgument(ours`Give --passphrase-file or --passphrase-command, not both.`);
  if (file) return { file: expandPath(file) };
  if (command) return { command };
  if (!ask || session.settings.passphraseSource) return undefined;
  const choice = await choose('Where should the server get the passphrase?', [
    'A private file, made for me (quickest)',
    'A command that prints it, from a keychain or password manager (safest; store it there first)',
    'Nowhere: I type it at a terminal, and the agent only reads',
  ]);
  if (choice === 2) return undefined;
  if (choice === 1) return insist(() => askCommand(session));
  const suggestion = join(homedir(), '.technocore-passphrase');
  return { file: expandPath((await askLine(`File [${suggestion}]:`)) || suggestion) };
}

async function planHosts({ hosts: named }: SetupOptions, ask: boolean): Promise<Host[]> {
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
export async function makePlan(session: Session, options: SetupOptions): Promise<Plan> {
  const ask = atTerminal() && !options.yes;
  if (!atTerminal() && !options.yes && !options.hosts) {
    throw invalidArgument(
      ours`There is no terminal to ask on. Give --hosts, or --yes to register in every host found.`,
    );
  }
  const identity = await planIdentity(session, options, ask);
  const hasKey = identity !== undefined || hasIdentity(session);
  const passphrase = await planPassphrase(session, options, ask && hasKey);
  let writing = options.readOnly ? false : options.allowWrite;
  const serverCanSign = hasKey && (passphrase !== undefined || session.settings.passphraseSource !== undefined);
  if (writing === undefined && ask && serverCanSign) {
    const isOn = session.settings.switch('TECHNOCORE_ALLOW_WRITE');
    writing = await askYesNo('\nLet the agent write? Posts are public and permanent.', isOn);
  }
  return { identity, passphrase, writing, hosts: await planHosts(options, ask) };
}
