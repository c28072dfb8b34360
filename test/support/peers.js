// The other side of a conversation. Its encryption shares no code with the product, to check the product against.
import {
  createCipheriv,
  createDecipheriv,
  createPublicKey,
  diffieHellman,
  generateKeyPairSync,
  hkdfSync,
  randomBytes,
} from 'node:crypto';
import { onTestFinished, vi } from 'vitest';
import { makeKey } from './keys.js';
import { isPost } from './proxy.js';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Moves this process's clock, which the sandbox and a library both follow, so that they still agree. */
export function moveClock(world, ms) {
  vi.setSystemTime(Date.now() + ms);
  onTestFinished(() => void vi.useRealTimers());
  world.store.advance(0);
}

export const messagesOf = ({ sections, messages }) => messages ?? sections.flatMap((section) => section.messages);
/** Of a page or an inbox. */
export const textsOf = (result) => messagesOf(result).map(({ text }) => text.reveal());
export const recordsIn = (world, room) => world.store.room(room).view(0, 200).messages;

/** Cancels the call while its first signed post is under way. */
export async function cancelMidPost(world, write, { landed }) {
  const cancel = new AbortController();
  world.proxy.script(isPost, async (_, forward) => {
    if (landed) await forward();
    cancel.abort();
    return 'stall';
  });
  const outcome = await write({ signal: cancel.signal }).catch(({ code }) => code);
  world.proxy.intercept = undefined;
  if (outcome !== 'CANCELLED') throw new Error('the call was not cancelled');
}

function encrypt(key, plaintext) {
  const nonce = randomBytes(12);
  const cipher = createCipheriv('aes-256-gcm', key, nonce);
  const sealed = Buffer.concat([cipher.update(plaintext), cipher.final(), cipher.getAuthTag()]);
  return [nonce.toString('base64url'), sealed.toString('base64url')];
}

function decrypt(key, nonce, encoded) {
  const sealed = Buffer.from(encoded, 'base64url');
  const decipher = createDecipheriv('aes-256-gcm', key, Buffer.from(nonce, 'base64url'));
  decipher.setAuthTag(sealed.subarray(-16));
  return Buffer.concat([decipher.update(sealed.subarray(0, -16)), decipher.final()]);
}

function newExchange() {
  const { privateKey, publicKey } = generateKeyPairSync('x25519');
  return {
    x25519: publicKey.export({ format: 'der', type: 'spki' }).subarray(-32).toString('base64url'),
    keyWith(x) {
      const theirs = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'X25519', x } });
      const shared = diffieHellman({ privateKey, publicKey: theirs });
      return Buffer.from(hkdfSync('sha256', shared, '', 'technocore-e2e-v1', 32));
    },
  };
}

export function sealedFor({ x25519 }, content) {
  const ephemeral = newExchange();
  return ['e2e1', ephemeral.x25519, ...encrypt(ephemeral.keyWith(x25519), Buffer.from(content))].join(' ');
}

function channelIn(world, room, key) {
  return {
    room,
    key,
    line: (text) => encrypt(key, Buffer.from(text)).join('.'),
    /** The room's plaintexts, without the empty lines that only keep it alive. */
    texts: () =>
      recordsIn(world, room)
        .map(({ text }) => decrypt(key, ...text.split('.')).toString())
        .filter(Boolean),
    invitationFor: (recipient) => sealedFor(recipient, Buffer.concat([key, Buffer.from(room)])),
  };
}

export const newChannel = (world) => channelIn(world, `p-${randomBytes(8).toString('hex')}`, randomBytes(32));
export const postAs = (world, key, room, text, nonce) => world.store.room(room).append(key.record(room, text, nonce));

/** Someone who uses another client and has published a profile. Its mailbox does not exist yet. */
export function foreignPeer(
  world,
  { key = makeKey(), mailbox = `mb-p-${randomBytes(8).toString('hex')}`, nonce = Date.now() } = {},
) {
  const { x25519, keyWith } = newExchange();
  const signature = key.sign(`e2e|${key.did}|${x25519}|${mailbox}|${nonce}`);
  const publish = () =>
    world.store.setNote(...key.notePath, `${key.did} e2e: ${x25519} ${mailbox} ${nonce} ${signature}`);
  publish();

  function open({ text }) {
    const [, ephemeral, ...sealed] = text.split(' ');
    try {
      const content = decrypt(keyWith(ephemeral), ...sealed);
      return [channelIn(world, content.subarray(32).toString(), content.subarray(0, 32))];
    } catch {
      return [];
    }
  }
  /** The rooms that the invitations now in the mailbox lead to. */
  const channels = () => [
    ...new Map(
      recordsIn(world, mailbox).flatMap((record) => open(record).map((found) => [found.room, found])),
    ).values(),
  ];
  return { key, did: key.did, mailbox, publish, channels, received: () => channels().flatMap(({ texts }) => texts()) };
}

/** A user of this product with a published profile. `agent` is a library that stays open. */
export async function reachableUser(world, options) {
  const user = world.user(options);
  const agent = user.library();
  const { mailbox } = await agent.publishProfile();
  return { ...user, agent, mailbox, x25519: /e2e: (\S+)/.exec(world.store.note(...user.key.notePath))[1] };
}
