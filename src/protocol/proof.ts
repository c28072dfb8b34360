import { TechnocoreError } from './errors.js';
import { tryParseObject } from './json.js';
import type { Identity } from './keys.js';
import { verifySignature } from './signature.js';

const SCHEMA = 'technocore-contribution-proof-v1';

/** The DID starter's contribution proof, with its fields in the order in which it writes them. */
export interface Proof {
  artifact_url: string;
  commit: string;
  did: string;
  schema: string;
  signature: string;
}

function flawIn(url: string, commit: string): string | undefined {
  if (!/^https:\/\/[^\s/?#@]+(?:[/?][^#\p{Cc}]*)?#?$/iu.test(url) || url !== url.trim() || !URL.canParse(url)) {
    return 'The URL must be an absolute HTTPS URL without credentials or a fragment.';
  }
  if (!/^(?:[0-9a-f]{40}|[0-9a-f]{64})$/i.test(commit)) return 'The commit must be all 40 or 64 hex digits of a hash.';
  return undefined;
}

function payloadOf(url: string, commit: string): string {
  return JSON.stringify({ artifact_url: url, commit: commit.toLowerCase(), schema: 'technocore-contribution-v1' });
}

export function createProof(identity: Identity, url: string, commit: string): Proof {
  const flaw = flawIn(url, commit);
  if (flaw) throw new TechnocoreError('INVALID_ARGUMENT', flaw);
  const signature = identity.sign(payloadOf(url, commit));
  return { artifact_url: url, commit: commit.toLowerCase(), did: identity.did, schema: SCHEMA, signature };
}

/** Returns the proof if its signature verifies, and throws INVALID_PROOF otherwise. */
export function verifyProof(json: string): Proof {
  const invalid = (cause: string) => new TechnocoreError('INVALID_PROOF', `${cause} Ask its author for the original.`);
  const fields = tryParseObject(json);
  if (!fields) throw invalid('The proof is not a JSON object.');
  const { artifact_url: url, commit, did, schema, signature } = fields;
  if (schema !== SCHEMA) throw invalid(`The proof's schema is not ${SCHEMA}.`);
  if (
    typeof url !== 'string' ||
    typeof commit !== 'string' ||
    typeof did !== 'string' ||
    typeof signature !== 'string'
  ) {
    throw invalid('The proof lacks one of artifact_url, commit, did and signature.');
  }
  const flaw = flawIn(url, commit);
  if (flaw) throw invalid(flaw);
  if (!verifySignature(did, payloadOf(url, commit), signature)) {
    throw invalid("The signature does not verify in the DID starter's layout.");
  }
  return { artifact_url: url, commit: commit.toLowerCase(), did, schema, signature };
}
