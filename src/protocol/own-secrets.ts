import { base58 } from '@scure/base';
import { type Finding, firstOf } from './secret-rules/finding.js';
import { sweep } from './sweep.js';

export interface OwnSecret {
  /** What a refusal calls it. */
  label: string;
  value: string | Buffer;
}

// Normalising sorts each run of accents, in quadratic time, so a run longer than any language needs is cut up first.
const LONG_ACCENT_RUN = /[\p{M}\uff9e\uff9f]{32}/gu;

/** Spaces go, so that neither the sweep nor line wrapping can hide a match. */
export const squeeze = (text: string) =>
  sweep(text).replace(LONG_ACCENT_RUN, '$& ').normalize('NFKC').replace(/\s+/g, '').toLowerCase();

function spellingsOf(value: string | Buffer): string[] {
  const bytes = Buffer.from(value);
  // Inside a longer base64 text, such as a PEM, the secret may start at any of three alignments.
  const aligned = [0, 1, 2].map((skip) => bytes.subarray(skip, bytes.length - ((bytes.length - skip) % 3)));
  const hex = bytes.toString('hex');
  return [
    hex,
    hex.replace(/..(?=.)/g, '$&:'),
    bytes.join(','),
    ...aligned.flatMap((part) => [part.toString('base64'), part.toString('base64url')]),
    ...(typeof value === 'string'
      ? [
          value,
          JSON.stringify(value).slice(1, -1),
          encodeURIComponent(sweep(value)),
          new URLSearchParams({ '': value }).toString().slice(1),
        ]
      : [base58.encode(bytes)]),
  ];
}

/** The finding's index is in `squeeze(text)`. */
export function findOwnSecret(text: string, own: readonly OwnSecret[]): Finding | undefined {
  if (!text || own.length === 0) return undefined;
  const squeezed = squeeze(text);
  return firstOf(own, ({ label, value }) =>
    firstOf(spellingsOf(value), (spelling) => {
      // A few characters would match ordinary prose, and no passphrase that we accept is so short.
      const index = spelling.length < 8 ? -1 : squeezed.indexOf(squeeze(spelling) || spelling);
      return index < 0 ? undefined : { kind: label, index };
    }),
  );
}
