const plain = (word: string) => word.toLowerCase().replace(/[-_]/g, '');

/** Whether at most this many slips turn one into the other: a letter added, dropped, changed or swapped with the next. */
function isWithin(slips: number, a: string, b: string): boolean {
  if (a === b) return true;
  if (slips === 0) return false;
  if (a[0] === b[0]) return isWithin(slips, a.slice(1), b.slice(1));
  const after = (skipA: number, skipB: number) => isWithin(slips - 1, a.slice(skipA), b.slice(skipB));
  return after(1, 0) || after(0, 1) || after(1, 1) || (a[0] === b[1] && a[1] === b[0] && after(2, 2));
}

/** In a short word, a slip or two more gives a different word: "config" is no misspelt "confirm". */
const slipsAllowed = ({ length }: string) => (length < 3 ? 0 : length < 8 ? 1 : 2);

/** The candidate that `word` is most likely a misspelling of, if any. Case, `-` and `_` make no difference. */
export function nearest(word: string, candidates: readonly string[], { leastSlips = 0 } = {}): string | undefined {
  const typed = plain(word);
  for (const slips of [0, 1, 2]) {
    const found = candidates.find(
      (name) => slips <= Math.max(leastSlips, slipsAllowed(plain(name))) && isWithin(slips, typed, plain(name)),
    );
    if (found !== undefined) return found;
  }
  return undefined;
}
