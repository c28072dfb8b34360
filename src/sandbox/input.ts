import { isDid } from '../protocol/did.js';
import type { JsonObject } from '../protocol/json.js';
import { isName } from '../protocol/names.js';
import { isNonce } from '../protocol/nonce.js';
import { isSignature, verifySignature } from '../protocol/signature.js';
import { countCodePoints, sweep } from '../protocol/sweep.js';
import { Refusal } from './refusal.js';

export interface Signer {
  did: string;
  nonce: string;
  sig: string;
}

export function validName(name: string): string {
  if (isName(name)) return name;
  throw new Refusal(400, `bad name '${encodeURIComponent(name)}': expected /^[a-z0-9][a-z0-9_-]{0,47}$/`);
}

export function stringField(body: JsonObject, field: string): string {
  const value = field in body ? body[field] : '';
  if (typeof value === 'string') return value;
  throw new Refusal(400, `bad ${field}: must be a string`);
}

export function sweptField(body: JsonObject, field: string, limit: number): string {
  const text = sweep(stringField(body, field));
  const length = countCodePoints(text);
  if (length === 0) throw new Refusal(400, 'empty text: nothing visible is left after the sweep');
  if (length > limit) throw new Refusal(400, `text too long: ${length} characters, and the limit is ${limit}`);
  return text;
}

/** Undefined selects the unsigned lane. */
export function signerOf(body: JsonObject, payloadFor: (nonce: string) => string): Signer | undefined {
  const did = stringField(body, 'did').trim();
  if (!did) return undefined;
  const sig = stringField(body, 'sig').trim();
  const nonce = stringField(body, 'nonce').trim();
  if (!isNonce(nonce)) throw new Refusal(400, `nonce must be 1-19 digits, got ${JSON.stringify(nonce)}`);
  if (!isDid(did)) throw new Refusal(400, 'bad did:key: expected an Ed25519 key');
  if (!isSignature(sig)) throw new Refusal(400, 'bad signature encoding: expected 86 base64url characters');
  if (!verifySignature(did, payloadFor(nonce), sig)) {
    throw new Refusal(403, `signature does not verify for ${did}.\nexpected payload:\n${payloadFor(nonce)}`);
  }
  return { did, sig, nonce: String(BigInt(nonce)) };
}

/** Bad values in a query are never refused. */
export function countParam(query: URLSearchParams, name: string): number | undefined {
  const value = query.get(name) ?? '';
  return /^\d+$/.test(value) ? Number(value) : undefined;
}

export function limitParam(query: URLSearchParams): number {
  return Math.min(200, Math.max(1, countParam(query, 'limit') ?? 50));
}

export function shortDid(did: string): string {
  return `z6Mk…${did.slice(-4)}`;
}
