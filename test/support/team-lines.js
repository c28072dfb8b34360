// The lines of docs/team-protocol.md, written without the product's code. A `sender` or `reader` is from `makeKey`.
import { createPrivateKey, createPublicKey, hash, hkdfSync, randomBytes, verify } from 'node:crypto';
import { brotliDecompressSync, deflateRawSync, inflateRawSync } from 'node:zlib';
import { base58, bech32 } from '@scure/base';
import { Decrypter, Encrypter } from 'age-encryption';
import { decode, encode } from 'base32768';
import { derivedKey, encrypt } from './sealing.js';

const [OLD_DOMAIN, DOMAIN] = ['technocore-mcp/team/v1', 'technocore-mcp/team/v2'];
const PIECE_BYTES = 2600;

export const derive = (secret, ...words) =>
  Buffer.from(hkdfSync('sha256', secret, '', `${OLD_DOMAIN}|${words.join('|')}`, 32));

export function toParts({ text = '', event, file }) {
  const header = JSON.stringify({ event, file: file && { name: file.name, size: file.bytes.length } });
  const content = Buffer.concat([Buffer.from(`${header}\n${text}`), file?.bytes ?? Buffer.of()]);
  const count = Math.ceil(content.length / PIECE_BYTES);
  return Array.from({ length: count }, (_, at) =>
    Buffer.concat([
      Buffer.from(`\x1epart ${at + 1}/${count} ${hash('sha256', content).slice(0, 32)}\n`),
      content.subarray(at * PIECE_BYTES, (at + 1) * PIECE_BYTES),
    ]),
  );
}

/** Undefined unless these are all the parts of one content, in order. */
export function fromParts(parts) {
  const content = Buffer.concat(parts.map((part) => part.subarray(part.indexOf('\n') + 1)));
  if (!parts[0].includes(` ${hash('sha256', content).slice(0, 32)}\n`)) return undefined;
  const start = content.indexOf('\n') + 1;
  const isCompressed = content.indexOf('br ') === 0;
  const { event, file, text } = JSON.parse(content.toString('utf8', isCompressed ? 3 : 0, start));
  const end = isCompressed ? start + text : content.length - (file?.size ?? 0);
  const read = isCompressed ? brotliDecompressSync : (bytes) => bytes;
  return {
    text: read(content.subarray(start, end)).toString(),
    ...(event && { event }),
    ...(file && { file: { name: file.name, bytes: read(content.subarray(end)) } }),
  };
}

export function x25519Of(reader) {
  const key = { kty: 'OKP', crv: 'X25519', d: derivedKey(reader, 'x25519').toString('base64url'), x: '' };
  return createPublicKey(createPrivateKey({ format: 'jwk', key })).export({ format: 'jwk' }).x;
}

/** `fields` are an entry's, with `part` in bytes. */
export function writeEntry(room, sender, { part, message = randomBytes(6).toString('hex'), ...fields }) {
  const json = JSON.stringify({ ...fields, message, part: part.toString('base64') });
  return { by: sender.did, json, sig: sender.sign(`${DOMAIN}|entry|${room}|${hash('sha256', json)}`) };
}

export const idOf = ({ by, json }) => hash('sha256', `${by}|${json}`).slice(0, 16);

const lineStatement = (room, did, deflated) => `${DOMAIN}|line|${room}|${did}|${hash('sha256', deflated)}`;

export async function writeLine(room, sender, readers, fields) {
  const line = { home: '0'.repeat(8), key: x25519Of(sender), to: [], entries: [], ...fields };
  const deflated = deflateRawSync(JSON.stringify(line));
  const signature = Buffer.from(sender.sign(lineStatement(room, sender.did, deflated)), 'base64url');
  const encrypter = new Encrypter();
  for (const reader of readers)
    encrypter.addRecipient(bech32.encodeFromBytes('age', Buffer.from(x25519Of(reader), 'base64url')));
  return `team2 ${encode(await encrypter.encrypt(Buffer.concat([signature, deflated])))}`;
}

const ageIdentityOf = (reader) => bech32.encodeFromBytes('AGE-SECRET-KEY-', derivedKey(reader, 'x25519')).toUpperCase();

/** Undefined for a text that is not for this reader. */
export function decryptFor(reader, text) {
  const decrypter = new Decrypter();
  decrypter.addIdentity(ageIdentityOf(reader));
  const decrypt = async () => Buffer.from(await decrypter.decrypt(decode(text)));
  return decrypt().catch(() => undefined);
}

/** Its fields, if it decrypts and its sender signed it. */
export async function readLine(room, reader, { from, text }) {
  const plain = /^team2[ !]/.test(text) && (await decryptFor(reader, text.slice(6)));
  if (!plain) return undefined;
  const [signature, deflated] = [plain.subarray(0, 64), plain.subarray(64)];
  const x = Buffer.from(base58.decode(from.slice('did:key:z'.length)).subarray(2)).toString('base64url');
  const publicKey = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } });
  const isSigned = verify(null, Buffer.from(lineStatement(room, from, deflated)), publicKey, signature);
  return isSigned ? JSON.parse(inflateRawSync(deflated)) : undefined;
}

/** As format version 2 wrote it. */
export function writeOldLine({ room, label, key, sender, counter }, part) {
  const frame = Buffer.concat([Buffer.from(counter.toString(16).padStart(12, '0'), 'hex'), part]);
  const statement = `${OLD_DOMAIN}|line|${room}|${label}|${sender.did}|${hash('sha256', frame)}`;
  const plain = Buffer.concat([Buffer.from(sender.sign(statement), 'base64url'), frame]);
  return `team1 ${label} ${encrypt(derive(key, 'line', room, label, sender.did), plain)}`;
}

export const signOldRoster = (room, owner, json) => ({ json, sig: owner.sign(`${OLD_DOMAIN}|roster|${room}|${json}`) });
