// docs/team-protocol.md, written without the product's code, to see what it really sends and to send what it would not.
import { createPrivateKey, createPublicKey, hash, randomBytes } from 'node:crypto';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { bech32 } from '@scure/base';
import { Decrypter, Encrypter } from 'age-encryption';
import { decode, encode } from 'base32768';
import { derivedKey } from './sealing.js';

const DOMAIN = 'technocore-mcp/team/v2';
const PREFIX = 'team2 ';
const PIECE_BYTES = 2600;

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

function readPart(part) {
  const end = part.indexOf('\n');
  const [, index, count, digest] = part.toString('latin1', 0, end).split(/[ /]/);
  return { index: Number(index), count: Number(count), digest, piece: part.subarray(end + 1) };
}

/** Undefined unless these are all the parts of one content, in order. */
export function fromParts(parts) {
  const content = Buffer.concat(parts.map((part) => readPart(part).piece));
  if (hash('sha256', content).slice(0, 32) !== readPart(parts[0]).digest) return undefined;
  const start = content.indexOf('\n') + 1;
  const { event, file } = JSON.parse(content.toString('utf8', 0, start));
  const end = content.length - (file?.size ?? 0);
  return {
    text: content.toString('utf8', start, end),
    ...(event && { event }),
    ...(file && { file: { name: file.name, bytes: content.subarray(end) } }),
  };
}

/** Here and below, a key is from `makeKey`. */
export function x25519Of(key) {
  const jwk = { kty: 'OKP', crv: 'X25519', d: derivedKey(key, 'x25519').toString('base64url'), x: '' };
  return createPublicKey(createPrivateKey({ format: 'jwk', key: jwk })).export({ format: 'jwk' }).x;
}

/** `content` must fit one part. */
export function writeEntry(room, author, content, fields) {
  const [message, part] = [randomBytes(6).toString('hex'), toParts(content)[0].toString('base64')];
  const json = JSON.stringify({ stream: 'talk', n: 1, at: Date.now(), to: [], message, part, ...fields });
  return { by: author.did, json, sig: author.sign(`${DOMAIN}|entry|${room}|${hash('sha256', json)}`) };
}

export async function writeLine(room, sender, readers, fields) {
  const line = { home: '00000000', key: x25519Of(sender), to: [], entries: [], ...fields };
  const deflated = deflateRawSync(JSON.stringify(line));
  const signature = sender.sign(`${DOMAIN}|line|${room}|${sender.did}|${hash('sha256', deflated)}`);
  const encrypter = new Encrypter();
  for (const key of readers)
    encrypter.addRecipient(bech32.encodeFromBytes('age', Buffer.from(x25519Of(key), 'base64url')));
  return PREFIX + encode(await encrypter.encrypt(Buffer.concat([Buffer.from(signature, 'base64url'), deflated])));
}

/** Undefined unless the line is for this key. It checks no signature, as an eavesdropper would not. */
export async function readLine(key, { text }) {
  const decrypter = new Decrypter();
  decrypter.addIdentity(bech32.encodeFromBytes('AGE-SECRET-KEY-', derivedKey(key, 'x25519')).toUpperCase());
  try {
    return JSON.parse(inflateRawSync((await decrypter.decrypt(decode(text.slice(PREFIX.length)))).subarray(64)));
  } catch {
    return undefined;
  }
}

/** All that the holder of `key` can decrypt. `texts` has each text once, and the piece of each part of a long one. */
export async function eavesdrop(key, records) {
  const opened = await Promise.all(records.map((record) => readLine(key, record)));
  const lines = records.flatMap(({ seq, from }, index) => (opened[index] ? { seq, from, ...opened[index] } : []));
  const signed = new Map(lines.flatMap(({ entries }) => entries).map((entry) => [entry.sig, entry]));
  const entries = [...signed.values()].map((entry) => {
    const fields = JSON.parse(entry.json);
    const part = Buffer.from(fields.part, 'base64');
    return { ...fields, by: entry.by, signed: entry, ...(fromParts([part]) ?? { text: `${readPart(part).piece}` }) };
  });
  return { lines, entries, texts: entries.flatMap(({ text }) => text || []) };
}
