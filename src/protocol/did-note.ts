import { fingerprintOf, isDid } from './did.js';
import { isX25519Key } from './e2e.js';
import type { Identity } from './keys.js';
import { hasClass, isName } from './names.js';
import { isNonce } from './nonce.js';
import { verifySignature } from './signature.js';

export interface E2eRecord {
  x25519: string;
  mailbox: string;
  nonce: string;
}

export interface Delegation {
  agent: string;
  scope: string;
  /** Unix seconds. */
  expires: number;
  nonce: string;
}

export interface DidNote {
  /** Signed by the note's DID; the one with the highest nonce. */
  e2e?: E2eRecord;
  /** Signed by the note's DID; the newest for each agent, expired or not. */
  delegations: Delegation[];
  /** Tokens that anyone could have written. */
  hints: string[];
  failedRecords: number;
}

export interface NotePath {
  namespace: string;
  key: string;
}

/** A peer names the room that our invitation goes to. It must not be an open one, or a `d-` room that a post would spoil. */
export function hasUsableMailbox({ mailbox }: E2eRecord): boolean {
  return (hasClass(mailbox, 'mb') || hasClass(mailbox, 'p')) && !hasClass(mailbox, 'd');
}

export function didNotePath(fingerprint: string): NotePath {
  return { namespace: `did-${fingerprint.slice(0, 2)}`, key: fingerprint.slice(2) };
}

export function legacyDidNotePath(fingerprint: string): NotePath {
  return { namespace: 'did', key: fingerprint };
}

const tokensOf = (value: string) => value.trim().split(/\s+/);
const e2ePayload = (did: string, record: E2eRecord) => `e2e|${did}|${record.x25519}|${record.mailbox}|${record.nonce}`;

/** The DID that a note starts with, if it is the one that belongs at this fingerprint. */
export function ownerOf(value: string, fingerprint: string): string | undefined {
  const [first = ''] = tokensOf(value);
  return isDid(first) && fingerprintOf(first) === fingerprint ? first : undefined;
}

function readE2e(did: string, [x25519 = '', mailbox = '', nonce = '', sig = '']: string[]): E2eRecord | undefined {
  const record = { x25519, mailbox, nonce };
  const wellFormed = isX25519Key(x25519) && isName(mailbox) && isNonce(nonce);
  return wellFormed && verifySignature(did, e2ePayload(did, record), sig) ? record : undefined;
}

function readDelegation(did: string, fields: string[]): Delegation | undefined {
  const [agent = '', scope = '', expires = '', nonce = '', sig = ''] = fields;
  const wellFormed =
    isDid(agent) &&
    (scope === '*' || (/^(?:r|kv):/.test(scope) && isName(scope.slice(scope.indexOf(':') + 1)))) &&
    /^\d{1,12}$/.test(expires) &&
    isNonce(nonce);
  const verifies = wellFormed && verifySignature(did, `delegate|${did}|${agent}|${scope}|${expires}|${nonce}`, sig);
  return verifies ? { agent, scope, expires: Number(expires), nonce } : undefined;
}

/** Verifies first and ranks second, so a forged record can neither outrank a real one nor swallow its tokens. */
export function parseDidNote(did: string, value: string): DidNote {
  const tokens = tokensOf(value);
  const note: DidNote = { delegations: [], hints: [], failedRecords: 0 };
  const newest = new Map<string, Delegation>();
  for (let index = 1; index < tokens.length; index++) {
    const [token = '', ...fields] = tokens.slice(index, index + 6);
    const e2e = token === 'e2e:' && readE2e(did, fields);
    const delegation = token === 'delegate:' && readDelegation(did, fields);
    if (e2e) {
      if (!note.e2e || BigInt(e2e.nonce) >= BigInt(note.e2e.nonce)) note.e2e = e2e;
      index += 4;
    } else if (delegation) {
      if (BigInt(delegation.nonce) >= BigInt(newest.get(delegation.agent)?.nonce ?? 0)) {
        newest.set(delegation.agent, delegation);
      }
      index += 5;
    } else {
      if (token === 'e2e:' || token === 'delegate:') note.failedRecords++;
      note.hints.push(token);
    }
  }
  return { ...note, delegations: [...newest.values()] };
}

/** Our note with a new `e2e:` record and the matching hints, and every other token of `previous` kept in order. */
export function composeDidNote(identity: Identity, record: E2eRecord, previous = ''): string {
  const kept = ` ${tokensOf(previous).slice(1).join(' ')}`
    .replace(/ e2e:(?: \S+ \S+ \d+ \S+)?(?= |$)/g, '')
    .replace(/ (?:mailbox|x25519): ?\S+/g, '');
  const signed = `e2e: ${record.x25519} ${record.mailbox} ${record.nonce} ${identity.sign(e2ePayload(identity.did, record))}`;
  return `${identity.did} x25519:${record.x25519} mailbox:${record.mailbox} ${signed}${kept}`.trim();
}
