import { hash, type KeyObject } from 'node:crypto';
import { didFromPublicKey } from './did.js';
import { TechnocoreError, tryTo } from './errors.js';
import { isObject } from './json.js';
import { decodeKey, isPem, readingsOf, requireEd25519 } from './key-encodings.js';
import { type Field, fieldsIn, isBrokenJson } from './key-fields.js';
import { Identity, privateKeyFrom } from './keys.js';
import { isMailbox, isName, type Name } from './names.js';

const words = (choices: string) => new RegExp(`(?:^|[_.])(?:${choices})(?:$|[_.])`);

const PRIVATE = words('seed(?:hex)?|priv(?:ate)?(?:key)?|secret_?key|signing_?key');
const PUBLIC = words('pub(?:lic)?(?:key)?');
/** Files keep other keys and other people's DIDs beside the identity. */
const FOR_MAIL = 'x_?25519|e2e|encryption|agreement';
const OTHER_PURPOSE = words(`${FOR_MAIL}|wallet|eth|evm|solana|payment|api|aws|jwt`);
const DIGEST = words('sha_?\\d+|hash|digest|fingerprint|checksum');
const KEY_KIND = /(?:^|[_.])(?:type|curve|crv|alg|algorithm|scheme)$/;
const OTHER_KIND = /^(?:ecdsa)?[\W_]?(?:secp|p-?\d{3}|(?:x|sr)25519|(?:x|ed)448|ecdsa|rsa|bls)/i;
const MAIL_KEY = words(FOR_MAIL);
const MAILBOX = words('mailbox|inbox');
const OTHER_PARTY = words('peers?|owner|operator|referee|contacts?|trusted|allowed|recipient|target');
const ENCRYPTION = words('cipher(?:text)?|encrypted|kdf|salt|iv');
/** The service's own signing script hashes this variable, unless it is 64 hex digits. */
const SIGN_SEED = /(?:^|[_.])sign_seed$/;
/** Bounds the work on a large file that is no key file. */
const MAX_FIELDS = 2000;

const refuse = (message: string) => new TechnocoreError('INVALID_FILE', message);
const severalKeys = () =>
  refuse('This file holds several different private keys. Copy the one that you want into a file of its own.');

/** The DIDs that the file gives as its own or, failing those, the DIDs of its public keys. */
function ownersIn(fields: Field[]): string[] {
  const own = fields.filter(({ label }) => !OTHER_PARTY.test(label) && !OTHER_PURPOSE.test(label));
  const didsOf = ({ value }: Field) => (typeof value === 'string' && value.match(/did:key:z6Mk\w{20,}/g)) || [];
  const labelled = own.filter(({ label }) => /^(?:.*technocore_)?did$/.test(label)).flatMap(didsOf);
  const dids = labelled.length > 0 ? labelled : own.flatMap(didsOf);
  if (dids.length > 0) return dids;
  return own
    .flatMap(({ label, value }) => (PUBLIC.test(label) ? readingsOf(value, label) : []))
    .flatMap((bytes) => (bytes.length === 32 ? didFromPublicKey(bytes) : []));
}

/** Throws if the file names a DID or a public key, and it is not this key's. */
export function checkOwner(text: string, identity: Identity): void {
  const owners = ownersIn(fieldsIn(text));
  if (owners.length === 0 || owners.includes(identity.did)) return;
  throw refuse(
    "The DID or public key in this file does not belong to its private key. Export the key again from the tool that made it, or remove that DID if it is somebody else's.",
  );
}

const isHashedSeed = (field: Field): field is Field & { value: string } =>
  SIGN_SEED.test(field.label) && typeof field.value === 'string' && !/^(?:[0-9a-f]{64})?$/i.test(field.value);

/** The keys that the file marks as private keys, by their form or their label. */
function declaredKeys(fields: Field[]): KeyObject[] {
  const holdsCiphertext = fields.some(({ label }) => ENCRYPTION.test(label));
  const parentOf = ({ label }: Field) => label.replace(/[^.]*$/, '');
  // Bare bytes decode as Ed25519 whatever they were made for, so a field beside them must not say otherwise.
  const kinds = fields.filter(({ label }) => KEY_KIND.test(label) && !OTHER_PURPOSE.test(label));
  const saying = (kind: RegExp) => kinds.filter(({ value }) => kind.test(`${value}`)).map(parentOf);
  const ofOtherKinds = saying(OTHER_KIND).filter((parent) => !saying(/ed25519/i).includes(parent));
  return fields.flatMap((field) => {
    const { label, value } = field;
    const isOther = holdsCiphertext || DIGEST.test(label) || ofOtherKinds.includes(parentOf(field));
    const isLabelled = PRIVATE.test(label) && !PUBLIC.test(label.replace(/.*\./, '')) && !isOther;
    const isAlone = label === '' && fields.length === 1;
    const isKey = isPem(value) || isObject(value) || isLabelled || isAlone;
    return (isKey && !OTHER_PURPOSE.test(label) && !isHashedSeed(field) && decodeKey(value, label)) || [];
  });
}

/** A value under any label is the key, if it yields the file's own DID. */
function provenKey(fields: Field[]): KeyObject | undefined {
  const owners = ownersIn(fields);
  if (owners.length === 0) return undefined;
  return fields
    .flatMap((field) => [
      isHashedSeed(field) ? privateKeyFrom('ed25519', hash('sha256', field.value, 'buffer')) : undefined,
      decodeKey(field.value, field.label),
    ])
    .find((key) => key?.asymmetricKeyType === 'ed25519' && owners.includes(new Identity(key).did));
}

function whyNoKey(text: string, fields: Field[]): string {
  if (isBrokenJson(text))
    return 'This file is not valid JSON. Look for a missing quote, comma or bracket, or export the key again.';
  if (fields.some(isHashedSeed)) {
    return 'SIGN_SEED is not 64 hex digits, so it is damaged or a phrase. If it is a phrase, add the line DID= with the DID that it gives, and import again.';
  }
  if (fields.some(({ label }) => ENCRYPTION.test(label))) {
    return "This key is encrypted in another tool's own format. Export it from that tool as a seed, a JWK or a PEM.";
  }
  if (fields.some(({ value }) => isPem(value) && value.includes('OPENSSH'))) {
    return 'This is an OpenSSH key, which cannot be imported. Give a PKCS#8 PEM, or make a key with "init".';
  }
  if (fields.some(({ value }) => isPem(value) || (isObject(value) && 'd' in value))) {
    return 'The PEM or JWK in this file is damaged, or is not a signing key. Export it again from the tool that made it.';
  }
  return 'This holds no private key in a known form. Give an Ed25519 PEM or JWK, a 32-byte seed in hex or base64, or a JSON or .env file that calls one "seed" or "private_key".';
}

function fieldsOfKeyFile(text: string): Field[] {
  const fields = fieldsIn(text);
  if (fields.length <= MAX_FIELDS) return fields;
  throw refuse('This is too large for a key file. Copy the key into a file of its own.');
}

const isEd25519 = (key: KeyObject) => key.asymmetricKeyType === 'ed25519';

/** The encrypted PEM in a file, alone or among other things. After opening it, call `checkOwner`. */
export function encryptedKeyIn(text: string): string | undefined {
  const fields = fieldsOfKeyFile(text);
  const [pem, ...others] = new Set(
    fields.flatMap(({ label, value }) =>
      isPem(value) && value.includes('BEGIN ENCRYPTED') && !OTHER_PURPOSE.test(label) ? value : [],
    ),
  );
  if (others.length > 0 || (pem && declaredKeys(fields).some(isEd25519))) throw severalKeys();
  return pem;
}

/** The one unencrypted Ed25519 key in a file, in any form that docs/identity.md lists. Errors never quote the input. */
export function parsePlainKey(text: string): Identity {
  const fields = fieldsOfKeyFile(text);
  const declared = declaredKeys(fields);
  const signing = [...declared.filter(isEd25519), provenKey(fields) ?? []].flat();
  const key = signing[0] ?? declared[0];
  if (!key || (signing.length > 0 && fields.some(isHashedSeed) && ownersIn(fields).length === 0)) {
    throw refuse(whyNoKey(text, fields));
  }
  if (signing.some((other) => !other.equals(key))) throw severalKeys();
  const identity = requireEd25519(key);
  checkOwner(text, identity);
  return identity;
}

/** What a key file holds beside the identity's key. Importing keeps none of it. */
export interface NotImported {
  hasEncryptionKey: boolean;
  /** Such as a wallet's. */
  hasOtherKey: boolean;
  mailbox?: Name;
}

export function notImportedFrom(text: string, identity: Identity): NotImported {
  const own = fieldsOfKeyFile(text).filter(({ label }) => !OTHER_PARTY.test(label));
  const others = own.flatMap(({ label, value }) => {
    const isMarked = isPem(value) || isObject(value) || PRIVATE.test(label) || MAIL_KEY.test(label);
    const key = isMarked && !PUBLIC.test(label.replace(/.*\./, '')) && tryTo(() => decodeKey(value, label));
    // Bare bytes always decode as Ed25519, so there only the label says what they are for.
    if (!key || (isEd25519(key) && new Identity(key).did === identity.did)) return [];
    return key.asymmetricKeyType === 'x25519' || MAIL_KEY.test(label) ? 'encryption' : 'other';
  });
  const rooms = own.flatMap(({ label, value }) =>
    MAILBOX.test(label) && typeof value === 'string' ? value.replace(/^\/r\//, '') : [],
  );
  return {
    hasEncryptionKey: others.includes('encryption'),
    hasOtherKey: others.includes('other'),
    mailbox: rooms.filter(isName).find(isMailbox),
  };
}
