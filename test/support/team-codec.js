// docs/team-protocol.md, written without the product's code, to see what it really sends and to send what it would not.
import { createPublicKey, diffieHellman, generateKeyPairSync, hash, hkdfSync, randomBytes, verify } from 'node:crypto';
import { base58 } from '@scure/base';
import { decrypt, encrypt, readInvitation } from './sealing.js';

const DOMAIN = 'technocore-mcp/team/v1';
const PIECE_BYTES = 2600;

export const derive = (secret, ...words) =>
  Buffer.from(hkdfSync('sha256', secret, '', `${DOMAIN}|${words.join('|')}`, 32));

function orNothing(work) {
  try {
    return work();
  } catch {
    return undefined;
  }
}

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

const signedText = (room, label, did, frame) => `${DOMAIN}|line|${room}|${label}|${did}|${hash('sha256', frame)}`;

/** `sender` is from `makeKey`. */
export function writeLine({ room, label, key, sender, counter = Date.now() }, part) {
  const frame = Buffer.concat([Buffer.from(counter.toString(16).padStart(12, '0'), 'hex'), part]);
  const signature = Buffer.from(sender.sign(signedText(room, label, sender.did, frame)), 'base64url');
  return `team1 ${label} ${encrypt(derive(key, 'line', room, label, sender.did), Buffer.concat([signature, frame]))}`;
}

/** Undefined unless it decrypts and its sender signed it. */
export function readLine(room, key, { from, text }) {
  const [, label, sealed] = text.split(' ');
  const plain = orNothing(() => decrypt(derive(key, 'line', room, label, from), sealed));
  if (!plain) return undefined;
  const [signature, frame] = [plain.subarray(0, 64), plain.subarray(64)];
  const x = Buffer.from(base58.decode(from.slice('did:key:z'.length)).subarray(2)).toString('base64url');
  const publicKey = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } });
  if (!verify(null, Buffer.from(signedText(room, label, from, frame)), publicKey, signature)) return undefined;
  return { label, signature, counter: frame.readUIntBE(0, 6), part: frame.subarray(6) };
}

/** The lines of a welcome for the member with this fingerprint and X25519 key. */
export function writeWelcome({ room, sender, fingerprint, x25519 }, event) {
  const [key, { privateKey, publicKey }] = [randomBytes(32), generateKeyPairSync('x25519')];
  const theirs = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'X25519', x: x25519 } });
  const secret = hkdfSync('sha256', diffieHellman({ privateKey, publicKey: theirs }), '', 'technocore-e2e-v1', 32);
  const wrapped = encrypt(Buffer.from(secret), Buffer.concat([key, Buffer.from(room)])).replace('.', ' ');
  const ephemeral = publicKey.export({ format: 'der', type: 'spki' }).subarray(-32).toString('base64url');
  const binding = { room, label: `to-${fingerprint}`, key, sender };
  return toParts({ event }).map((part) => `${writeLine(binding, part)} e2e1 ${ephemeral} ${wrapped}`);
}

/** All that the owner of `identity` can decrypt, trying every key that it ever gets on every line. */
export function eavesdrop(identity, room, records) {
  const unwrap = (wrap) => orNothing(() => readInvitation(identity, wrap).key);
  const [keys, messages, unfinished] = [{}, [], new Map()];
  for (const record of records) {
    const ownKey = unwrap(record.text.split(' ').slice(3).join(' '));
    const line = [ownKey, ...Object.values(keys)].map((key) => key && readLine(room, key, record)).find(Boolean);
    if (!line) continue;
    const { index, count, digest } = readPart(line.part);
    const parts = Object.assign(unfinished.get(digest) ?? [], { [index - 1]: line.part });
    unfinished.set(digest, parts);
    const content = index === count && fromParts(parts.filter(Boolean));
    if (!content) continue;
    messages.push({ seq: record.seq, from: record.from, ...content });
    const { event } = content;
    const next = event?.type === 'roster' && event.wraps.map(unwrap).find(Boolean);
    if (next) keys[JSON.parse(event.roster.json).epoch] = next;
    for (const [epoch, key] of Object.entries(event?.keys ?? {})) keys[epoch] = Buffer.from(key, 'hex');
  }
  const epoch = Math.max(...Object.keys(keys));
  return { keys, messages, newest: { label: String(epoch), key: keys[epoch] } };
}
