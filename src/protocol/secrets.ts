import { findOwnSecret, type OwnSecret, squeeze } from './own-secrets.js';
import { type Finding, firstOf } from './secret-rules/finding.js';
import { findLabelledSecret } from './secret-rules/labelled.js';
import { findPrivateKey } from './secret-rules/private-keys.js';
import { flatten, legibleIn, lineAt, readingsOf } from './secret-rules/readings.js';
import { findRecoveryPhrase } from './secret-rules/recovery-phrase.js';
import { findToken } from './secret-rules/tokens.js';

// Every rule must take time in proportion to the text, so each repeat in a pattern that can fail has an upper bound.
// None goes by randomness alone: digests, DIDs and signatures would trip it.
const RULES = [findPrivateKey, findToken, findRecoveryPhrase, findLabelledSecret];

/** Never holds the secret, or any of the text. */
export interface Secret {
  kind: string;
  /** Counted from 1, by the text's own line feeds. */
  line: number;
}

/** Takes a message, a patch or a whole file. One of our own secrets is always found before any other. */
export function findSecret(text: string, own: readonly OwnSecret[]): Secret | undefined {
  const legible = legibleIn(text);
  const readings = new Map(readingsOf(legible).map((reading) => [flatten(reading), reading]));
  const search = (rule: (flat: string) => Finding | undefined, among = readings, shorten = flatten) =>
    firstOf(among, ([flat, reading]) => {
      const found = rule(flat);
      return found && { kind: found.kind, line: lineAt(reading, shorten, found.index) };
    });
  // A passphrase that was read from a file of random bytes is noise itself.
  const withNoise = legible === text ? readings : new Map([...readings, [text, text]]);
  return search((flat) => findOwnSecret(flat, own), withNoise, squeeze) ?? firstOf(RULES, search);
}
