// A tokenizer would be megabytes, and each model has its own. This errs high instead, also for ids and rare scripts.
const PIECE = / ?[A-Z]?[a-z]+|\d{1,3}|./gsu;
/** Letters that seldom continue a token: rare ones, and the third vowel or consonant in a row. */
const AWKWARD = /[jkqvwxz]|(?<=[^aeiou ]{2})[^aeiou]|(?<=[aeiou]{2})[aeiou]/g;
const COMMON_LETTER = /[\u0410-\u044f\u3041-\u30fc]/;

function costOf(piece: string): number {
  if (/[a-z]$/.test(piece)) {
    const letters = piece.trimStart().length;
    return Math.min(letters, 0.7 + 0.3 * letters + 0.4 * (piece.match(AWKWARD)?.length ?? 0));
  }
  if (/^\d/.test(piece)) return 1;
  // No token is shorter than a byte.
  return COMMON_LETTER.test(piece) ? 1.3 : Buffer.byteLength(piece);
}

export function estimateTokens(text: string): number {
  return (text.match(PIECE) ?? []).reduce((sum, piece) => sum + costOf(piece), 0);
}

/** The longest start of the text that takes at most this many tokens. */
export function startWithin(text: string, tokens: number): string {
  let left = tokens;
  for (const { 0: piece, index } of text.matchAll(PIECE)) {
    const cost = costOf(piece);
    // Part of an overlong word is better than nothing.
    if (cost > left) return text.slice(0, index + (piece.length > 30 ? Math.floor(left) : 0));
    left -= cost;
  }
  return text;
}
