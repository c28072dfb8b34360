import { base58 } from '@scure/base';
import { privateKeyFrom, rawPublicKey } from '../keys.js';
import { type Finding, firstMatch, firstOf } from './finding.js';
import { isPlaceholder } from './values.js';

const PRIVATE_KEY = 'a private key';
const WALLET_KEY = 'a wallet key';

/** How keys begin, so that they are known without their first line. */
const OPENINGS = [
  /b3BlbnNzaC1rZXktdjEAAAAA[A-Za-z0-9+/]{30}/, // OpenSSH
  /MC4CAQAwBQYDK2V[uw]BCIEI[A-Za-z0-9+/]{20}/, // Ed25519 and X25519
  /MII[A-Za-z0-9+/]{3}IBA(?:AK[BC]|DANBgkqhkiG9w0BAQEFAAS)[A-Za-z0-9+/]{30}/, // RSA
  /(?:MH[cQ]CAQEEI|MIGkAgEBBD|MI[GH].AgEAMB[AM]GByqGSM49)[A-Za-z0-9+/]{30}/, // Elliptic curves
  /Private-Lines: \d{1,3} [A-Za-z0-9+/]{40}/, // PuTTY
  /\bAGE-SECRET-KEY-1[A-Z0-9]{58}/,
  /\b[xyz]prv[1-9A-HJ-NP-Za-km-z]{107}/,
].map((opening) => new RegExp(opening, 'g'));

const BLOCK_EDGE = /(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?/g;
const KEY_LINE = /[A-Za-z0-9+/]{60,}/g;
// Key data straight after the header, however short, unless dots show that it was left out.
const KEY_START =
  /^-{3,5} ?(?=b3Bl|MI[GHI]|MC4C|MH[cQ]|[A-Za-z+/]{0,20}\d[A-Za-z0-9+/]{19})[A-Za-z0-9+/=]+(?![\w+/=.…])/;

/** A header alone is prose. It is a key when key data follows the first line or comes before the last. */
function findKeyBlock(text: string): Finding | undefined {
  return firstMatch(PRIVATE_KEY, text, BLOCK_EDGE, ({ 0: line, 1: edge, index }) => {
    const end = index + line.length;
    const inside = edge === 'BEGIN' ? text.slice(end, end + 240) : text.slice(Math.max(0, index - 160), index);
    const isKeyLine = (run: string) => !/^(?:0x)?[\da-f]+$/i.test(run) && new Set(run).size > 3;
    return (edge === 'BEGIN' && KEY_START.test(inside)) || (inside.match(KEY_LINE) ?? []).some(isKeyLine);
  });
}

// Also as JavaScript, Python and YAML print one.
const JWK_TYPE = /\b(?:kty|crv)["']? ?[:=] ?["']?(?:OKP|EC|RSA|Ed\d|X\d|P-\d|secp)/;
const JWK_PRIVATE_PART = /(?<![\w-])d["']? ?[:=] ?["']?([\w+/-]{40,})/g;
const SYMMETRIC_JWK_TYPE = /\bkty["']? ?[:=] ?["']?oct/;
const SYMMETRIC_JWK_PART = /(?<![\w-])k["']? ?[:=] ?["']?([\w+/-]{20,})/g;

function findPrivateJwk(text: string): Finding | undefined {
  const find = (type: RegExp, part: RegExp) =>
    type.test(text)
      ? firstMatch(PRIVATE_KEY, text, part, ([, value = '']) => !isPlaceholder(value.slice(0, 8)))
      : undefined;
  return find(JWK_TYPE, JWK_PRIVATE_PART) ?? find(SYMMETRIC_JWK_TYPE, SYMMETRIC_JWK_PART);
}

// A diff or a quotation puts a mark before each line.
const LIST_OF_64 = /\[(?:[ +>-]{0,4}\d{1,3} ?,){63}[ +>-]{0,4}\d{1,3}[ ,+>-]{0,4}\]/g;

/** Solana's key file is 64 random bytes. Tables and measurements are smaller, smoother or more repetitive. */
function findKeyArray(text: string): Finding | undefined {
  return firstMatch(WALLET_KEY, text, LIST_OF_64, ([list]) => {
    const bytes = list.match(/\d+/g)?.map(Number) ?? [];
    const jumps = bytes.filter((byte, index) => Math.abs(byte - (bytes[index - 1] ?? byte)) > 64).length;
    return Math.max(...bytes) < 256 && new Set(bytes).size > 40 && jumps > 12;
  });
}

/** Wallets export the same 64 bytes in base58, which looks like a signature. A key's second half is its public key. */
function findEncodedKeyPair(text: string): Finding | undefined {
  const tried = new Set<string>();
  return firstMatch(WALLET_KEY, text, /\b[1-9A-HJ-NP-Za-km-z]{86,88}\b/g, ([encoded]) => {
    if (tried.has(encoded)) return false;
    tried.add(encoded);
    const bytes = base58.decode(encoded);
    return (
      bytes.length === 64 && rawPublicKey(privateKeyFrom('ed25519', bytes.subarray(0, 32))).equals(bytes.subarray(32))
    );
  });
}

export const findPrivateKey = (text: string): Finding | undefined =>
  firstOf(OPENINGS, (opening) => firstMatch(PRIVATE_KEY, text, opening)) ??
  firstOf([findKeyBlock, findPrivateJwk, findKeyArray, findEncodedKeyPair], (find) => find(text));
