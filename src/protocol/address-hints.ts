// The unsigned key and mailbox in a DID note. Clients separate a note's fields with spaces, "|", ";" or ",", or write JSON.

import { isX25519Key } from './e2e.js';
import { isName, type Name } from './names.js';

/** One such field, with its label and its value. */
export const ADDRESS_HINT = /(?<![^\s|;,{])"?(mailbox|x25519)"? ?[:=] ?"?([^\s|;,"}]+)"?/g;

export interface AddressHints {
  keys: string[];
  mailboxes: Name[];
}

const toBase64Url = (value: string) => value.replace(/=$/, '').replaceAll('+', '-').replaceAll('/', '_');

export function addressHintsIn(tokens: string[]): AddressHints {
  const fields = [...tokens.join(' ').matchAll(ADDRESS_HINT)];
  const valuesOf = (wanted: string, tidy: (value: string) => string) => [
    ...new Set(fields.flatMap(([, label, value = '']) => (label === wanted ? tidy(value) : []))),
  ];
  return {
    keys: valuesOf('x25519', toBase64Url).filter(isX25519Key),
    mailboxes: valuesOf('mailbox', (value) => value.replace(/^\/r\//, '')).filter(isName),
  };
}
