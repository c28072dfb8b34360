/** Stands for a number, an id, a link or a quoted title, or for several in a row. */
export const VARIABLE = 0;
const LONGEST_WORD = 24;
const FNV_START = 0x811c9dc5 | 0;
/** V8 keeps numbers of this size without allocating. */
const SMALL_INTEGER = 0x3fffffff;

const LINK = /\b[a-z]{2,8}:\/\/\S+/gi;
const TITLE = /(?<= )'[^\s'](?:[^']|'(?=\w)){0,300}'(?!\w)/g;

const [GAP, LETTER, HIRAGANA, KATAKANA, IDEOGRAPH] = [0, 1, 2, 3, 4];

const marksAnId = (code: number) => (code >= 0x30 && code <= 0x39) || code === 0x5f;

/** Chinese and Japanese have no spaces, so there a word ends with each ideograph, or where the script changes. */
function scriptOf(code: number): number {
  if (code < 0xc0) return (code >= 0x61 && code <= 0x7a) || marksAnId(code) ? LETTER : GAP;
  if ((code >= 0x2000 && code < 0x2070) || (code >= 0x3000 && code < 0x3040) || (code >= 0xff00 && code < 0xff20))
    return GAP;
  if (code < 0x3040 || code >= 0xa000) return LETTER;
  return code < 0x30a0 ? HIRAGANA : code < 0x3100 ? KATAKANA : IDEOGRAPH;
}

const mix = (hash: number, value: number) => Math.imul(hash ^ value, 0x01000193);

export const hashOf = (words: number[]) => words.reduce(mix, FNV_START) & SMALL_INTEGER;

/** A text's words as hashes, without case or punctuation. It makes no string for a word: a room has a million. */
export function wordsOf(original: string): number[] {
  let text = original.includes('://') ? original.replace(LINK, '0') : original;
  text = (text.includes(" '") ? text.replace(TITLE, '0') : text).toLowerCase();
  const words: number[] = [];
  let script = GAP;
  let hash = FNV_START;
  let length = 0;
  let isId = false;
  for (let index = 0; index <= text.length; index++) {
    const code = index < text.length ? text.charCodeAt(index) : 0;
    const next = scriptOf(code);
    if (length > 0 && (next !== script || next === IDEOGRAPH)) {
      if (!isId) words.push(hash & SMALL_INTEGER || 1);
      else if (words.at(-1) !== VARIABLE) words.push(VARIABLE);
      hash = FNV_START;
      length = 0;
      isId = false;
    }
    script = next;
    if (next === GAP) continue;
    hash = mix(hash, code);
    length++;
    isId ||= marksAnId(code) || (length > LONGEST_WORD && code < 0x80);
  }
  return words;
}

/** Whether changing, adding or removing at most `edits` words turns one list into the other. */
export function areWithin(edits: number, a: number[], b: number[], startA = 0, startB = 0): boolean {
  if (Math.abs(a.length - startA - (b.length - startB)) > edits) return false;
  let i = startA;
  let j = startB;
  for (; i < a.length && j < b.length && a[i] === b[j]; j++) i++;
  if (i >= a.length || j >= b.length) return true;
  return (
    edits > 0 &&
    (areWithin(edits - 1, a, b, i + 1, j + 1) ||
      areWithin(edits - 1, a, b, i + 1, j) ||
      areWithin(edits - 1, a, b, i, j + 1))
  );
}
