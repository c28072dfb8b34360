import { homedir } from 'node:os';
import { join } from 'node:path';
import { invalidArgument } from '../../actions/arguments.js';
import { expandPath } from '../../home/files.js';
import { passphraseSetting, readPassphrase } from '../../home/passphrase.js';
import { Settings } from '../../home/settings.js';
import { type Host, isInstalled, knownHosts } from '../../hosts/hosts.js';
import { isEncryptedKey, parsePlainKey } from '../../protocol/key-file.js';
import type { Context } from '../context.js';
import { tell } from '../output.js';
import { askLine, askYesNo, atTerminal, insist, secretFrom } from '../prompts.js';
import { hostNamed } from './hosts.js';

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
  if (!isEncryptedKey(keyText)) parsePlainKey(keyText);
  return { keyText };
}

async function askCommand(context: Context): Promise<{ command: string }> {
  const command = await askLine('Command:');
  if (!command) throw invalidArgument('Give a command, or press Ctrl+C to stop.');
  await readPassphrase(new Settings({ ...context.overrides, TECHNOCORE_PASSPHRASE_COMMAND: command }));
  return { command };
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
  if (importFrom) return readKey(importFrom);
  if (answer || !ask) return answer === 'create' ? answer : undefined;
  const choice = await choose('Identity', ['Create a new one', 'Import a key that I have', 'None: only read']);
  if (choice === 1) return insist(async () => readKey(await askLine('Key file, or nothing to paste a seed:')));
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
  if (choice === 1) return insist(() => askCommand(context));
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
export async function makePlan(context: Context): Promise<Plan> {
  const ask = atTerminal() && !context.flag('yes');
  if (!atTerminal() && !context.flag('yes') && !context.text('hosts')) {
    throw invalidArgument('There is no terminal to ask on. Give --hosts, or --yes to register in every host found.');
  }
  const identity = await planIdentity(context, ask);
  const hasKey = identity !== undefined || context.session.keyring.exists;
  const passphrase = await planPassphrase(context, ask && hasKey);
  let writing = context.flag('read-only') ? false : context.flag('allow-write') || undefined;
  const serverCanSign =
    hasKey && (passphrase !== undefined || passphraseSetting(context.session.settings) !== undefined);
  if (writing === undefined && ask && serverCanSign) {
    const isOn = context.session.settings.switch('TECHNOCORE_ALLOW_WRITE');
    writing = await askYesNo('\nLet the agent write? Posts are public and permanent.', isOn);
  }
  return { identity, passphrase, writing, hosts: await planHosts(context, ask) };
}
