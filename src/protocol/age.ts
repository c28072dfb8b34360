// Encryption to several readers at once: an age file, as text. It is loaded only for a team.

import { webcrypto } from 'node:crypto';
import { bech32 } from '@scure/base';
import { Decrypter, Encrypter } from 'age-encryption';
import { decode, encode } from 'base32768';

/** `keys` are X25519 public keys in base64url. The service counts characters, and each of these holds 15 bits. */
export async function encryptFor(keys: string[], plaintext: Uint8Array): Promise<string> {
  const encrypter = new Encrypter();
  for (const key of keys) encrypter.addRecipient(bech32.encodeFromBytes('age', Buffer.from(key, 'base64url')));
  return encode(await encrypter.encrypt(plaintext));
}

/** What it returns gives undefined for a text that is not for this key. */
export async function decrypterOf(pkcs8: Uint8Array): Promise<(text: string) => Promise<Buffer | undefined>> {
  const decrypter = new Decrypter();
  decrypter.addIdentity(await webcrypto.subtle.importKey('pkcs8', pkcs8, 'X25519', false, ['deriveBits']));
  const decrypt = async (text: string) => Buffer.from(await decrypter.decrypt(decode(text)));
  return (text) => decrypt(text).catch(() => undefined);
}
