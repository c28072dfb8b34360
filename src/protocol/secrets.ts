import { findOwnSecret, type OwnSecret } from './own-secrets.js';
import { findLabelledSecret } from './secret-rules/labelled.js';
import { findPrivateKey } from './secret-rules/private-keys.js';
import { readingsOf } from './secret-rules/readings.js';
import { findRecoveryPhrase } from './secret-rules/recovery-phrase.js';
import { findToken } from './secret-rules/tokens.js';

// Every rule must take time in proportion to the text, so each repeat in a pattern that can fail has an upper bound.
// None goes by randomness alone: digests, DIDs and signatures would trip it.
const RULES = [findPrivateKey, findToken, findRecoveryPhrase, findLabelledSecret];

/** Names the kind of secret that the text holds, and never the secret. */
export function findSecret(text: string, own: readonly OwnSecret[]): string | undefined {
  const readings = readingsOf(text);
  for (const rule of [(reading: string) => findOwnSecret(reading, own), ...RULES]) {
    for (const reading of readings) {
      const found = rule(reading);
      if (found) return found;
    }
  }
  return undefined;
}
