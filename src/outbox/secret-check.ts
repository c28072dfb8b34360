import type { Call } from '../core/call.js';
import type { Unlocked } from '../home/keyring.js';
import { MIN_PASSPHRASE_LENGTH, readPassphrase } from '../home/passphrase.js';
import { failure, hasCode, tryTo } from '../protocol/errors.js';
import { fromUser, ours } from '../protocol/line.js';
import { findOwnSecret, type OwnSecret } from '../protocol/own-secrets.js';
import { keyringOf } from './keys.js';

/** Its start is the same in every key file, and its end is ciphertext. */
const KEY_FILE_SAMPLE = 48;

function ownSecrets({ session }: Call, unlocked: Unlocked | undefined, passphrase = unlocked?.passphrase): OwnSecret[] {
  const { settings } = session;
  const candidates = [
    { label: 'the passphrase', value: passphrase },
    { label: 'the passphrase', value: settings.find('TECHNOCORE_PASSPHRASE')?.value },
    { label: "this server's HTTP token", value: settings.find('TECHNOCORE_HTTP_TOKEN')?.value },
    { label: "this identity's private key", value: unlocked?.identity.seed() },
    { label: "this identity's key file", value: unlocked?.pem.replace(/-----.*|\s/g, '').slice(-KEY_FILE_SAMPLE) },
    { label: "this identity's encryption key", value: unlocked?.identity.derive('x25519') },
    { label: "this identity's storage key", value: unlocked?.identity.derive('storage') },
  ];
  return candidates.filter((candidate): candidate is typeof candidate & OwnSecret => Boolean(candidate.value));
}

function refuseIfFound(found: string | undefined): void {
  if (found)
    throw failure(
      'SECRET_DETECTED',
      ours`Nothing was sent: this appears to hold ${fromUser(found)}. Remove it and try again.`,
    );
}

interface Outgoing {
  names: string[];
  texts: string[];
  files?: string[];
  repeated: string[];
  /** What only looks like a secret is returned, and not refused. Our own are always refused. */
  allowsDoubt?: boolean;
}

/**
 * Each text is checked, and so are all of them joined, since a secret could be split between them.
 * Returns a doubtful secret's kind and place: "a password on line 4 of the file".
 */
export async function checkSecrets(
  call: Call,
  unlocked: Unlocked | undefined,
  { names, texts, files = [], repeated, allowsDoubt }: Outgoing,
): Promise<string | undefined> {
  const { findSecret } = await import('../protocol/secrets.js');
  const own = ownSecrets(
    call,
    unlocked,
    unlocked?.passphrase ?? (await readPassphrase(call.session.settings, call.caller.signal)),
  );
  const joinedTexts = texts.length > 1 ? [texts.join(''), texts.join(' ')] : [];
  const look = (text: string, place: (line: number) => string) => {
    const secret = findSecret(text, own);
    if (!secret) return [];
    const description = secret.kind + (text.includes('\n') ? place(secret.line) : '');
    if (!allowsDoubt || own.some(({ label }) => label === secret.kind)) refuseIfFound(description);
    return [description];
  };
  for (const name of names) refuseIfFound(findSecret(name, own)?.kind);
  for (const text of repeated) refuseIfFound(findOwnSecret(text, own)?.kind);
  return [
    ...texts.flatMap((text) => look(text, (line) => ` on line ${line}`)),
    ...files.flatMap((text) => look(text, (line) => ` on line ${line} of the file`)),
    ...joinedTexts.flatMap((text) => look(text, () => '')),
  ][0];
}

const passphrasesByCommand = new WeakMap<object, string | undefined>();

/** A command may make a password manager prompt, so it is run only for a name that is long enough, and only once. */
async function passphraseFor({ session, caller }: Call, names: string[]): Promise<string | undefined> {
  const { settings } = session;
  const read = () =>
    readPassphrase(settings, caller.signal).catch((error: unknown) => {
      if (hasCode(error, 'CANCELLED')) throw error;
      return undefined;
    });
  if (!/_(?:COMMAND|KEYCHAIN)$/.test(settings.passphraseSource?.name ?? '')) return read();
  const length = tryTo(() => session.knownKey())?.passphraseLength ?? MIN_PASSPHRASE_LENGTH;
  if (!passphrasesByCommand.has(session) && names.some((name) => name.length >= length))
    passphrasesByCommand.set(session, await read());
  return passphrasesByCommand.get(session);
}

/** Names travel in URLs, also in a read. This refuses our own secrets among them, and never opens the key. */
export async function checkNames(call: Call, names: string[]): Promise<void> {
  if (names.length === 0) return;
  const { unlocked } = keyringOf(call.session);
  const own = ownSecrets(call, unlocked, unlocked?.passphrase ?? (await passphraseFor(call, names)));
  refuseIfFound(findOwnSecret(names.join(' '), own)?.kind);
}
