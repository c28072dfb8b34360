import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { perform } from '../../core/call.js';
import { Session } from '../../core/session.js';
import { askNewPassphrase, askSecret, atTerminal, insist, person, tell } from '../../core/terminal.js';
import { updateEnvFile } from '../../home/env-file.js';
import { readTextIfPresent, replaceFile } from '../../home/files.js';
import type { Settings, SettingValues } from '../../home/settings.js';
import { checkKeyText, createIdentity, hasIdentity, opensWith, openVault } from '../../outbox/index.js';
import { explain, failure, invalidArgument } from '../../protocol/errors.js';
import { fromUser, ours } from '../../protocol/line.js';
import { type Check, type Diagnosis, diagnose } from './doctor.js';
import { installUnlessRenamed } from './register.js';
import { makePlan, type Plan, type SetupOptions } from './setup-plan.js';

/** `lockedKey` is an encrypted key that must keep the passphrase it has. Without one, the passphrase is new. */
async function fillPassphraseFile(file: string, lockedKey: string | undefined): Promise<void> {
  if (existsSync(file)) return;
  if (lockedKey && !atTerminal())
    throw invalidArgument(ours`That key has a passphrase already. Put it in ${fromUser(file)} first.`);
  const askItsOwn = async (key: string) => {
    const typed = await askSecret("The key's passphrase:");
    if (opensWith(key, typed)) return typed;
    throw failure('WRONG_PASSPHRASE', ours`That does not open the key. Try again.`);
  };
  const passphrase = lockedKey ? await insist(() => askItsOwn(lockedKey)) : randomBytes(24).toString('base64url');
  await replaceFile(file, `${passphrase}\n`);
  tell(`The passphrase is in ${file}. Back it up apart from the key.`);
}

async function applyIdentity(session: Session, { identity, passphrase }: Plan): Promise<void> {
  const path = session.settings.identityPath;
  const keyText = typeof identity === 'object' ? identity.keyText : undefined;
  const present = keyText ?? readTextIfPresent(path);
  if (passphrase && 'file' in passphrase && (identity || present))
    await fillPassphraseFile(passphrase.file, present && checkKeyText(present).isEncrypted ? present : undefined);

  await perform(session, identity ? person() : {}, async (call) => {
    if (identity) {
      const did = await createIdentity(call, atTerminal() ? askNewPassphrase : undefined, keyText);
      tell(`${did} is saved in ${path}. Back up that file and its passphrase: neither can be recovered.`);
      // A source that does not open the key must not replace one that does.
    } else if (passphrase && hasIdentity(session)) await openVault(call);
  });
}

async function save(settings: Settings, changes: SettingValues): Promise<void> {
  if (Object.keys(changes).length === 0) return;
  const file = settings.envFileFor(...Object.keys(changes));
  const { TECHNOCORE_PASSPHRASE: _, ...others } = changes;
  // Other tools may read the passphrase from the `.env` beside package.json. A file or a command outranks it there.
  await updateEnvFile(file, file === settings.envFile ? changes : others);
}

export async function runSetup(before: Session, options: SetupOptions): Promise<Diagnosis> {
  const plan = await makePlan(before, options);
  const { passphrase, writing } = plan;
  const source: SettingValues = passphrase
    ? {
        TECHNOCORE_PASSPHRASE: undefined,
        TECHNOCORE_PASSPHRASE_FILE: 'file' in passphrase ? passphrase.file : undefined,
        TECHNOCORE_PASSPHRASE_COMMAND: 'command' in passphrase ? passphrase.command : undefined,
      }
    : {};
  const sessionWith = (overrides?: SettingValues) =>
    new Session(() => before.settings.reread(overrides), before.timeoutMs);
  await applyIdentity(sessionWith(source), plan);

  await save(before.settings, source);
  if (writing !== undefined) await save(before.settings, { TECHNOCORE_ALLOW_WRITE: writing ? '1' : '0' });

  const session = sessionWith();
  const failures: Check[] = [];
  for (const host of plan.hosts)
    await installUnlessRenamed(session, host).catch((error: unknown) =>
      failures.push({ name: `install ${host.id}`, status: 'fail', detail: explain(error) }),
    );
  tell('');
  const { settings, checks } = await diagnose(session);
  return { settings, checks: [...checks, ...failures] };
}
