import { areWithin, hashOf, VARIABLE, wordsOf } from './words.js';

const MAX_EDITS = 2;
/** How many templates are tried for one word. The bound keeps the work linear in the room's size. */
const MAX_CANDIDATES = 8;
const COUNTERS = 2 ** 18;
/** Beyond this many words, length alone must not make a text unusual. */
const WORDS_SCORED = 20;

/** Texts that differ only in numbers, ids, links, or a word or two. */
export interface Template<T> {
  /** Those of its most common wording come first. */
  members: T[];
  /** Higher where its words are rare in the room. Bots that string common words together at random score low. */
  rarity: number;
}

interface Wording<T> extends Template<T> {
  words: number[];
  /** How many of its words may differ. Most of a short text must stay. */
  edits: number;
  /** One of 30 bits for each word. */
  marks: number;
}

function editsAllowed(words: number[]): number {
  const fixed = words.reduce((count, word) => count + Number(word !== VARIABLE), 0);
  return Math.max(0, Math.min(MAX_EDITS, (fixed - 1) >> 1));
}

/** Gathers the texts that have the same words. */
function wordingsOf<T>(items: T[], textOf: (item: T) => string): Wording<T>[] {
  const byHash = new Map<number, Wording<T>>();
  const wordings: Wording<T>[] = [];
  for (const item of items) {
    const words = wordsOf(textOf(item));
    const hash = hashOf(words);
    const known = byHash.get(hash);
    if (known && areWithin(0, known.words, words)) known.members.push(item);
    else {
      const marks = words.reduce((bits, word) => bits | (1 << (word % 30)), 0);
      // A copy has no spare room, and thousands of these are kept.
      const wording = { words: words.slice(), marks, members: [item], edits: editsAllowed(words), rarity: Number.NaN };
      byHash.set(hash, wording);
      wordings.push(wording);
    }
  }
  return wordings;
}

type Frequency = (word: number) => number;

function countWords(wordings: { words: number[] }[]): Frequency {
  const counts = new Uint32Array(COUNTERS);
  const frequency = (word: number) => counts[word % COUNTERS] ?? 0;
  for (const { words } of wordings) for (const word of words) counts[word % COUNTERS] = frequency(word) + 1;
  return frequency;
}

const isRarer = (a: number, b: number, frequency: Frequency) => (frequency(a) - frequency(b) || a - b) < 0;

/** Two texts that differ in two words at most share one of their three rarest, so only those need looking up. */
function rarestWords(words: number[], frequency: Frequency): number[] {
  const rarest: number[] = [];
  for (const word of words) {
    const last = rarest[MAX_EDITS];
    if (word === VARIABLE || (last !== undefined && !isRarer(word, last, frequency)) || rarest.includes(word)) continue;
    let place = Math.min(rarest.length, MAX_EDITS);
    for (; place > 0 && isRarer(word, rarest[place - 1] ?? 0, frequency); place--)
      rarest[place] = rarest[place - 1] ?? 0;
    rarest[place] = word;
  }
  return rarest;
}

function rarityOf(words: number[], frequency: Frequency): number {
  let sum = 0;
  for (const word of words) if (word !== VARIABLE) sum += 1 / Math.sqrt(frequency(word));
  return sum / Math.max(1, words.length / WORDS_SCORED);
}

/** Comparing the marks first settles most pairs: each edit takes at most one word's bit away. */
function areAlike(a: Wording<unknown>, b: Wording<unknown>): boolean {
  const edits = Math.min(a.edits, b.edits);
  let missing = a.marks & ~b.marks;
  for (let edit = 0; edit < edits; edit++) missing &= missing - 1;
  return missing === 0 && areWithin(edits, a.words, b.words);
}

/** The oldest of those that have gathered least makes way. */
function removeSmallest(templates: Template<unknown>[]): void {
  const smallest = templates.reduce((a, b) => (b.members.length < a.members.length ? b : a));
  if (smallest === templates[0]) templates.shift();
  else templates.splice(templates.indexOf(smallest), 1);
}

/** Puts every item in exactly one template. The largest come first. */
export function findTemplates<T extends { text: string }>(items: T[], textOf = ({ text }: T) => text): Template<T>[] {
  const largestFirst = (a: Template<T>, b: Template<T>) => b.members.length - a.members.length;
  const wordings = wordingsOf(items, textOf).sort(largestFirst);
  const frequency = countWords(wordings);
  const byWord = new Map<number, Wording<T>[]>();
  const templates: Wording<T>[] = [];

  for (const wording of wordings) {
    const { words, edits, members } = wording;
    const keys = edits > 0 ? rarestWords(words, frequency) : [];
    let template: Wording<T> | undefined;
    for (const key of keys) template ??= byWord.get(key)?.find((other) => areAlike(wording, other));
    if (template) {
      for (const member of members) template.members.push(member);
      continue;
    }
    wording.rarity = rarityOf(words, frequency);
    templates.push(wording);
    for (const key of keys) {
      if (frequency(key) === 1) continue;
      const candidates = byWord.get(key) ?? [];
      if (candidates.length === 0) byWord.set(key, candidates);
      if (candidates.length === MAX_CANDIDATES) removeSmallest(candidates);
      candidates.push(wording);
    }
  }
  return templates.sort(largestFirst);
}
