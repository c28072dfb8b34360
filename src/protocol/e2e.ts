import { isUtf8 } from 'node:buffer';
import {
  createCipheriv,
  createDecipheriv,
  createHmac,
  createPublicKey,
  diffieHellman,
  hkdfSync,
  type KeyObject,
  randomBytes,
} from 'node:crypto';
import { TechnocoreError } from './errors.js';
import { privateKeyFrom, rawPublicKey } from './keys.js';
import type { Line } from './line.js';
import { hexOf, ours } from './line.js';
import { checkName, hasClass, isName, type Name } from './names.js';

/** What fits in one message after the nonce, the tag and base64url. */
export const MAX_PLAINTEXT_BYTES = 3043;
const TAG_BYTES = 16;

export interface RoomKey {
  room: Name;
  key: Buffer;
}

const BOUND_ROOM = /^p-([0-9a-f]{20})-for-([0-9a-f]{20})$/;

function bindingOf(key: Buffer, salt: string, parties: [string, string]): Line {
  const statement = ['technocore-mcp/parties/v1', salt, ...parties.toSorted()].join('|');
  return hexOf(createHmac('sha256', key).update(statement).digest().subarray(0, 10));
}

/**
 * A new room and its key. An invitation names neither party, so anyone could sign a copy as their own. The room's name
 * is inside the seal, and so it carries both DIDs, in a form that other clients take as any other name.
 */
export function newRoomKey(parties: [string, string]): RoomKey {
  const [key, salt] = [randomBytes(32), hexOf(randomBytes(10))];
  return { key, room: checkName('room', ours`p-${salt}-for-${bindingOf(key, salt, parties)}`) };
}

/** Whether the channel was made for these two, in either order. Undefined for another client's, which does not say. */
export function isRoomOf({ room, key }: RoomKey, parties: [string, string]): boolean | undefined {
  const [, salt, binding] = BOUND_ROOM.exec(room) ?? [];
  return salt === undefined ? undefined : binding === bindingOf(key, salt, parties);
}

export function isX25519Key(value: string): boolean {
  return /^[\w-]{43}$/.test(value);
}

/** AES-256-GCM, as `<nonce>.<ciphertext>`. */
export function seal(key: Buffer, plaintext: Buffer): string {
  const nonce = randomBytes(12);
  const cipher = createCipheriv('aes-256-gcm', key, nonce);
  const sealed = Buffer.concat([cipher.update(plaintext), cipher.final(), cipher.getAuthTag()]);
  return `${nonce.toString('base64url')}.${sealed.toString('base64url')}`;
}

export function unseal(key: Buffer, line: string): Buffer | undefined {
  const [, nonce, encoded] = /^([\w-]{16})\.([\w-]{22,})$/.exec(line) ?? [];
  if (!nonce || !encoded) return undefined;
  const sealed = Buffer.from(encoded, 'base64url');
  try {
    const decipher = createDecipheriv('aes-256-gcm', key, Buffer.from(nonce, 'base64url'));
    decipher.setAuthTag(sealed.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(sealed.subarray(0, -TAG_BYTES)), decipher.final()]);
  } catch {
    return undefined;
  }
}

/** Undefined for a public key of small order, which OpenSSL refuses because the secret would be all zeros. */
function wrappingKey(privateKey: KeyObject, x25519: string): Buffer | undefined {
  try {
    const publicKey = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'X25519', x: x25519 } });
    return Buffer.from(hkdfSync('sha256', diffieHellman({ privateKey, publicKey }), '', 'technocore-e2e-v1', 32));
  } catch {
    return undefined;
  }
}

export function x25519PublicKey(secret: Buffer): string {
  return rawPublicKey(privateKeyFrom('x25519', secret)).toString('base64url');
}

export function sealInvitation(recipientKey: string, roomKey: RoomKey): string {
  const ephemeral = randomBytes(32);
  const key = wrappingKey(privateKeyFrom('x25519', ephemeral), recipientKey);
  if (!key)
    throw new TechnocoreError('PEER_UNREACHABLE', "The peer's encryption key is unsafe. Ask for a new profile.");
  const sealed = seal(key, Buffer.concat([roomKey.key, Buffer.from(roomKey.room)]));
  return `e2e1 ${x25519PublicKey(ephemeral)} ${sealed.replace('.', ' ')}`;
}

/** Some clients pad their base64. */
const SEALED_LINE = /^e2e1 ([\w-]{43})=? ([\w-]{16}) ([\w-]{22,})={0,2}$/;

/** Undefined unless this is an `e2e1` line. A copy can spell its key and its base64 in other ways, but not these bytes. */
export function ciphertextOf(line: string): Buffer | undefined {
  const [, , nonce, sealed] = SEALED_LINE.exec(line) ?? [];
  return sealed ? Buffer.from(nonce + sealed, 'base64url') : undefined;
}

function contentOf(privateKey: KeyObject, line: string): Buffer | undefined {
  const [, ephemeral, nonce, sealed] = SEALED_LINE.exec(line) ?? [];
  const key = ephemeral && wrappingKey(privateKey, ephemeral);
  return key ? unseal(key, `${nonce}.${sealed}`) : undefined;
}

function roomKeyIn(content: Buffer): RoomKey | undefined {
  const room = content.subarray(32).toString();
  // Only an unlisted room: an invitation must not be able to point our replies at the lobby.
  return isName(room) && hasClass(room, 'p') ? { room, key: content.subarray(0, 32) } : undefined;
}

export function openInvitation(privateKey: KeyObject, line: string): RoomKey | undefined {
  const content = contentOf(privateKey, line);
  return content && roomKeyIn(content);
}

/** The text in an `e2e1` line, or why there is none. */
export type SealedText = { text: string } | 'other-key' | 'invitation' | 'not-text';

/** The service's scheme seals a room's key. Some clients seal a message in the same way. */
export function openSealedText(privateKey: KeyObject, line: string): SealedText {
  const content = contentOf(privateKey, line);
  if (!content) return 'other-key';
  if (roomKeyIn(content)) return 'invitation';
  return isUtf8(content) ? { text: content.toString() } : 'not-text';
}
