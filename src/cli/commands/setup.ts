import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';

import { invalidArgument } from '../../actions/arguments.js';
import { perform } from '../../actions/call.js';
import { createIdentity } from '../../actions/identity.js';
import { Session } from '../../actions/session.js';
import { updateEnvFile } from '../../home/env-file.js';
import { readTextIfPresent, replaceFile } from '../../home/files.js';

import { Settings, type SettingValues } from '../../home/settings.js';

import { TechnocoreError, toTechnocoreError } from '../../protocol/errors.js';
import { decryptKey, isEncryptedKey } from '../../protocol/key-file.js';
import { type Command, SERVICE_OPTIONS } from '../command.js';
import type { Context } from '../context.js';
import { tell } from '../output.js';
import { askNewPassphrase, askSecret, atTerminal, insist, person } from '../prompts.js';
import { install, runDoctor } from './hosts.js';
import { makePlan, type Plan } from './setup-plan.js';

/** `lockedKey` is an encrypted key that must keep the passphrase it has. Without one, the passphrase is new. */
async function fillPassphraseFile(file: string, lockedKey: string | undefined): Promise<void> {
  if (existsSync(file)) return;
  if (lockedKey && !atTerminal()) throw invalidArgument(`That key has a passphrase already. Put it in ${file} first.`);
  const askItsOwn = async (key: string) => {
    const typed = await askSecret("The key's passphrase:");
    if (decryptKey(key, typed)) return typed;
    throw new TechnocoreError('WRONG_PASSPHRASE', 'That does not open the key. Try again.');
  };
  const passphrase = lockedKey ? await insist(() => askItsOwn(lockedKey)) : randomBytes(24).toString('base64url');
  await replaceFile(file, `${passphrase}\n`);
  tell(`The passphrase is in ${file}. Back it up apart from the key.`);
}

async function applyIdentity(context: Context, { identity, passphrase }: Plan, source: SettingValues): Promise<void> {
  const session = new Session(new Settings({ ...context.overrides, ...source }));
  const keyText = typeof identity === 'object' ? identity.keyText : undefined;
  const present = keyText ?? readTextIfPresent(session.keyring.path);
  if (passphrase && 'file' in passphrase && (identity || present)) {
    await fillPassphraseFile(passphrase.file, present && isEncryptedKey(present) ? present : undefined);
  }
  await perform(session, identity ? person() : {}, async (call) => {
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
