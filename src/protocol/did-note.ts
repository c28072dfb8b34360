import { ADDRESS_HINT, addressHintsIn } from './address-hints.js';
import { type Did, fingerprintOf, isDid } from './did.js';
import { isX25519Key } from './e2e.js';
import type { Identity } from './keys.js';
import type { Line } from './line.js';
import { fromUser, ours } from './line.js';
import { checkName, isName, type Name, type NotePath, type OwnName } from './names.js';
import { isNonce } from './nonce.js';
import { verifySignature } from './signature.js';
import { countCodePoints, MAX_NOTE_LENGTH } from './sweep.js';

export interface E2eRecord {
  x25519: string;
  mailbox: Name;
  nonce: string;
}

export interface Delegation {
  agent: Did;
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
  /** The DID has signed that the client behind `e2e` understands receipts. */
  takesReceipts?: true;
  /** Tokens that anyone could have written. */
  hints: string[];
  failedRecords: number;
}

export function didNotePath(fingerprint: Line): NotePath<OwnName> {
  return {
    namespace: checkName('namespace', ours`did-${fromUser(fingerprint.slice(0, 2))}`),
    key: checkName('key', fromUser(fingerprint.slice(2))),
  };
}

export function legacyDidNotePath(fingerprint: Line): NotePath<OwnName> {
  return { namespace: checkName('namespace', ours`did`), key: checkName('key', fingerprint) };
}

const RECEIPTS = 'receipts1:';
const receiptsPayload = (did: string, { x25519, mailbox }: E2eRecord) =>
  `technocore-mcp/receipts/v1|${did}|${x25519}|${mailbox}`;
const tokensOf = (value: string) => value.trim().split(/\s+/);
const didsIn = (value: string) => value.match(/did:key:z6Mk\w{44}/g)?.filter(isDid) ?? [];
const e2ePayload = (did: string, record: E2eRecord) => `e2e|${did}|${record.x25519}|${record.mailbox}|${record.nonce}`;

/**
 * The DID with this fingerprint, if the note is its own: the note holds that DID anywhere, or a record that it signed.
 * A signed record does not spell out its signer, so that test needs the `known` DID.
 */
export function ownerOf(value: string, fingerprint: string, known?: Did): Did | undefined {
  const named = didsIn(value).find((did) => fingerprintOf(did) === fingerprint);
  if (named || !known) return named;
  const { e2e, delegations } = parseDidNote(known, value);
  return e2e || delegations.length > 0 ? known : undefined;
}

/** Some clients leave the DID out, since the note's path follows from it. A note that names another DID is misplaced. */
export function isProfileWithoutDid(value: string): boolean {
  const { keys, mailboxes } = addressHintsIn(tokensOf(value));
  return keys.length + mailboxes.length > 0 && didsIn(value).length === 0;
}

function readE2e(did: string, [x25519 = '', mailbox = '', nonce = '', sig = '']: string[]): E2eRecord | undefined {
  if (!isX25519Key(x25519) || !isName(mailbox) || !isNonce(nonce)) return undefined;
  const record = { x25519, mailbox, nonce };
  return verifySignature(did, e2ePayload(did, record), sig) ? record : undefined;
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
  for (let index = 0; index < tokens.length; index++) {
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
      if (token !== did) note.hints.push(token);
    }
  }
  const { e2e, hints } = note;
  const claim = hints.find((token) => token.startsWith(RECEIPTS));
  const takesReceipts = e2e && claim && verifySignature(did, receiptsPayload(did, e2e), claim.slice(RECEIPTS.length));
  return {
    ...note,
    ...(takesReceipts && { takesReceipts, hints: hints.filter((token) => token !== claim) }),
    delegations: [...newest.values()],
  };
}

// What tells others how to reach a DID. A delegate record is matched too, so that it is kept or dropped as a whole.
const ITEM = new RegExp(
  [
    String.raw`e2e:(?: \S+ \S+ \d+ \S+)?(?= |$)`,
    ADDRESS_HINT.source,
    String.raw`delegate: \S+ \S+ \d+ \d+ \S+`,
    String.raw`(?:(?!${ADDRESS_HINT.source})\S)+`,
  ].join('|'),
  'g',
);
/** The DID, the two hints and the two signed records, at their longest. */
const OWN_PART_LENGTH = 500;

export interface Revision {
  /** What stays, in its order. */
  kept: string;
  /** Other keys and mailboxes, and whatever no longer fits. */
  replaced: string[];
  /** The mailboxes among those. */
  mailboxes: Name[];
}

/** Sorts the items of our own note into those that stay beside `record` and those that it replaces. */
export function reviseDidNote(did: string, record: E2eRecord, previous: string): Revision {
  const ours = [did, `x25519:${record.x25519}`, `mailbox:${record.mailbox}`];
  const items = (tokensOf(previous).join(' ').match(ITEM) ?? []).filter(
    (item) =>
      !ours.includes(item.replace(': ', ':')) &&
      !item.startsWith(RECEIPTS) &&
      !item.startsWith(`e2e: ${record.x25519} ${record.mailbox} `),
  );
  const isAddress = (item: string) => /^e2e:(?: |$)/.test(item) || item.search(ADDRESS_HINT) === 0;
  const isSigned = (item: string) => parseDidNote(did, item).delegations.length > 0;
  const others = [...items.entries()].filter(([, item]) => !isAddress(item));
  // Anyone can pad the note, so the records that we signed get their space first.
  const byRank = [...others.filter(([, item]) => isSigned(item)), ...others.filter(([, item]) => !isSigned(item))];
  const staying = new Set<number>();
  let space = MAX_NOTE_LENGTH - OWN_PART_LENGTH;
  for (const [index, item] of byRank) {
    if (countCodePoints(item) >= space) continue;
    space -= countCodePoints(item) + 1;
    staying.add(index);
  }
  const replaced = items.filter((_, index) => !staying.has(index));
  const named = replaced.flatMap((item) => /^e2e: \S+ (\S+)/.exec(item)?.[1] ?? addressHintsIn([item]).mailboxes);
  return {
    kept: items.filter((_, index) => staying.has(index)).join(' '),
    replaced,
    mailboxes: [...new Set(named)].filter(isName).filter((room) => room !== record.mailbox),
  };
}

/** The DID comes first, as the service's manual has it and as some clients require. */
export function composeDidNote(identity: Identity, record: E2eRecord, kept = ''): string {
  const signed = `e2e: ${record.x25519} ${record.mailbox} ${record.nonce} ${identity.sign(e2ePayload(identity.did, record))}`;
  return `${identity.did} x25519:${record.x25519} mailbox:${record.mailbox} ${signed} ${RECEIPTS}${identity.sign(receiptsPayload(identity.did, record))} ${kept}`.trim();
}

/** All our releases name their mailboxes like this. */
export const isOfOurClient = (record: E2eRecord | undefined) => /^mb-p-[0-9a-f]{24}$/.test(record?.mailbox ?? '');
