import { base58 } from '@scure/base';
import sodium from 'sodium-native';
import { seededRandom } from '../test/support/keys.js';

const WORDS =
  'agent build proof room review merge ready done offer check signed note today network test peer update please 確認 café'.split(
    ' ',
  );

/** Records like the lobby's: about 345 bytes each, signed, and each by a key of its own. `nextText` gives other texts. */
export function* lobbyRecords(count, room = 'lobby', nextText = undefined) {
  const random = seededRandom(room);
  const [publicKey, secretKey, sig] = [32, 64, 64].map((length) => Buffer.alloc(length));
  const phrases = Array.from({ length: 997 }, () =>
    Array.from({ length: 4 + random() * 18 }, () => WORDS[Math.floor(random() * WORDS.length)]).join(' '),
  );
  for (let index = 0; index < count; index++) {
    const [text, nonce] = [
      nextText?.() ?? `${phrases[index % phrases.length]} ${index}`,
      String(1_790_000_000_000_000_001n + BigInt(index)),
    ];
    sodium.crypto_sign_keypair(publicKey, secretKey);
    sodium.crypto_sign_detached(sig, Buffer.from(`${room}|${nonce}|${text}`), secretKey);
    yield {
      from: `did:key:z${base58.encode(Buffer.concat([Buffer.of(0xed, 1), publicKey]))}`,
      text,
      nonce,
      sig: sig.toString('base64url'),
    };
  }
}

/** Adds `count` records, or as many as fit in the room's 10 MiB. */
export function fillLikeLobby(room, count = Infinity) {
  for (const record of lobbyRecords(count, room.name)) {
    if (room.bytes > 10 * 2 ** 20 - 1000) break;
    room.append(record);
  }
}
