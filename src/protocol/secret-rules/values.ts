const STAND_IN =
  /your|example|sample|placeholder|change.?(?:me|this|it)|replace|redacted|dummy|fake|goes.?here|x{4}|\*{3}|\.{3}|…|•/i;
const TEMPLATE = /^[<{[(%]|^\$(?:[A-Z_][A-Z\d_]*|[a-z_][A-Za-z_]*|\d)(?![\w$])|[$#]\{|\$\(|\{\{/;

/** Whether the value marks where a secret would go: `<token>`, `${SECRET}`, `your-key-here`, `0x0000…`. */
export function isPlaceholder(value: string): boolean {
  // A long random value spells one of the words by chance now and then, but hardly ever with its capitals in place.
  const word = STAND_IN.exec(value)?.[0];
  const isSpelt = word !== undefined && /^(?:.[^A-Z]*|[^a-z]*|[A-Z][a-z]{3,}.?[A-Z][a-z]+)$/.test(word);
  return isSpelt || TEMPLATE.test(value) || new Set(value).size < 4;
}

/** Whether the value looks generated, as against a name that somebody wrote: `base64EncodedKey`, `config.keys.v2`. */
export function looksGenerated(value: string): boolean {
  const pieces = value.match(/[A-Z]?[a-z]+|[A-Z]+|\d+/g) ?? [];
  const length = pieces.join('').length;
  if (length < 16 || !/[A-Za-z]/.test(value)) return false;
  const numbers = value.match(/[A-Za-z]\d|\d(?=[A-Za-z])/g)?.length ?? 0;
  const isHex = /^[\da-f-]{32,}$/i.test(value);
  const isOneCase = /^(?:[a-z\d]+|[A-Z\d]+)$/.test(value);
  // Words are longer than the runs of one case that chance makes, and few names are as long as a key.
  const hasShortPieces = length / pieces.length < (/[A-Za-z\d+/]{32}/.test(value) ? 4 : 3);
  const isMixed = numbers > 0 || /[a-z][A-Z]/.test(value);
  return isHex || numbers >= 4 || (isMixed && hasShortPieces) || (isOneCase && numbers > 0);
}

/** Whether the letters could be words. Random ones change case too often, or run out of vowels. */
export function isWords(value: string): boolean {
  const words = value.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])/g) ?? [];
  const isOdd = (word: string) => /[^aeiouy]{5}/i.test(word) || (/[A-Z]{2}/.test(word) && /[a-z]/.test(value));
  return words.join('').length >= 3 * words.length && !words.some(isOdd);
}

/** A password manager's output. Its brackets and signs would otherwise read as code or as a placeholder. */
export function isScrambled(value: string): boolean {
  const pieces = value.match(/[A-Z]?[a-z]+|[A-Z]+|\d+/g) ?? [];
  const isMixed = /[a-z]/.test(value) && /[A-Z]/.test(value) && /\d|[a-z][A-Z]/.test(value);
  const isEncoded = /\$[{(]|\{\{|(?:%[\dA-F]{2}.*){2}/.test(value);
  return (
    value.length >= 12 && pieces.length >= 5 && pieces.join('').length / pieces.length < 2.5 && isMixed && !isEncoded
  );
}
