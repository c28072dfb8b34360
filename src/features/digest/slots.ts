const UNSPACED = String.raw`\u3000-\u30ff\u4e00-\u9fff`;
/** With the space before it. In Chinese and Japanese, which have none, each character is one. */
const PIECE = new RegExp(String.raw` ?(?:(?:[^\s,;=|${UNSPACED}]|,(?=\d))+=?|\S)`, 'g');
/** How far to look for the place where two texts agree again. The bound keeps the work linear. */
const MAX_SKIPPED = 64;

const piecesOf = (text: string): string[] => ` ${text}`.match(PIECE) ?? [];

/** The fewest pieces to pass over in each list, so that the next ones are equal. */
function skipsToAgree(a: string[], i: number, b: string[], j: number): [number, number] | undefined {
  for (let total = 1; total <= Math.min(MAX_SKIPPED, a.length - i + b.length - j); total++)
    for (let inA = 0; inA <= total && i + inA < a.length; inA++)
      if (a[i + inA] === b[j + total - inA]) return [inA, total - inA];
  return undefined;
}

/** Pieces that both lists have, in the same order. */
function shared(a: string[], b: string[]): string[] {
  const both: string[] = [];
  for (let i = 0, j = 0; i < a.length && j < b.length; i++, j++) {
    if (a[i] !== b[j]) {
      const skips = skipsToAgree(a, i, b, j);
      if (!skips) break;
      i += skips[0];
      j += skips[1];
    }
    both.push(a[i] ?? '');
  }
  return both;
}

/** A slot is named by the words around it, such as `vote _ today`. */
function namesAround(fixed: string[]): string[] {
  const uses = new Map<string, number>();
  return [...fixed, ''].map((after, index) => {
    const name = `${fixed[index - 1] ?? ''} _${after}`.trim();
    const use = (uses.get(name) ?? 0) + 1;
    uses.set(name, use);
    return use > 1 ? `${name} (${use})` : name;
  });
}

/** Finds the words that all these texts share. The function gives what one of them has between those, by slot. */
export function slotsIn(texts: string[]): (text: string) => Map<string, string> {
  let fixed = piecesOf(texts[0] ?? '');
  for (const text of new Set(texts)) fixed = shared(fixed, piecesOf(text));
  const names = namesAround(fixed);
  return (text) => {
    const slots = new Map<string, string>();
    let next = 0;
    for (const piece of piecesOf(text)) {
      if (piece === fixed[next]) next++;
      else {
        const name = names[next] ?? '';
        slots.set(name, slots.has(name) ? slots.get(name) + piece : piece.trimStart());
      }
    }
    return slots;
  };
}
