import { foldAsRead, withoutEscapes } from './as-read.js';
import type { Mentionable } from './mentions.js';

const MAX_LIKELY = 3;
const MAX_WORDS = 30;
/** Nobody repeats half of a long question. */
const ENOUGH_LETTERS = 24;
/** Chinese and Japanese have no spaces, so there two ideographs count as a word. */
const WORD = /\p{sc=Han}{2}|(?:(?![\p{sc=Han}\p{sc=Hiragana}])[\p{L}\p{M}\p{N}]){3,}/gu;

export type Sign = (line: Mentionable) => boolean;

/** Whether a text repeats two or more of the question's words, which make up half its letters. */
export function echoes(question: string): Sign {
  const words = [...new Set(foldAsRead(question).match(WORD))].sort((a, b) => b.length - a.length).slice(0, MAX_WORDS);
  const needed = Math.min(ENOUGH_LETTERS, words.join('').length / 2);
  return ({ text }) => {
    const read = foldAsRead(withoutEscapes(text));
    const repeated = words.filter((word) => read.includes(word));
    return repeated.length >= 2 && repeated.join('').length >= needed;
  };
}

/** Keeps the few messages, of all that a wait passes over, that look most like its answer. */
export class LikelyAnswers {
  readonly #seqsBySign: Set<number>[];

  /** The surest sign comes first. */
  constructor(private readonly signs: Sign[]) {
    this.#seqsBySign = signs.map(() => new Set());
  }

  consider(line: Mentionable): void {
    const seqs = this.#seqsBySign[this.signs.findIndex((sign) => sign(line))];
    if (seqs && seqs.size < MAX_LIKELY) seqs.add(line.seq);
  }

  get seqs(): number[] {
    return this.#seqsBySign.flatMap((seqs) => [...seqs]).slice(0, MAX_LIKELY);
  }
}
