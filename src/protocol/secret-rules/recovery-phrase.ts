import { hash } from 'node:crypto';
import { wordlist } from '@scure/bip39/wordlists/english.js';
import type { Finding } from './finding.js';

const BITS_OF_WORD = new Map(wordlist.map((word, index) => [word, BigInt(index)]));
const LENGTHS = [12, 15, 18, 21, 24];

/**
 * Whether the last words of a run end in their own BIP-39 checksum. Each word is 11 bits, of which one in 33 is checksum.
 * The library's validator is too slow to call five times for every word of a long text.
 */
function endsInChecksum(run: bigint, words: number): boolean {
  const checksumBits = words / 3;
  const entropy = BigInt.asUintN(checksumBits * 32, run >> BigInt(checksumBits));
  const digest = hash('sha256', Buffer.from(entropy.toString(16).padStart(checksumBits * 8, '0'), 'hex'));
  return Number.parseInt(digest.slice(0, 2), 16) >> (8 - checksumBits) === Number(BigInt.asUintN(checksumBits, run));
}

interface Word {
  bits: bigint;
  /** What parts it from the word before, without spaces, numbering and a diff's or a quotation's marks. */
  gap: string;
}

/** One run in 16 has a valid checksum by chance. Code repeats a few of the words, and varies the signs between them. */
function isWrittenAsList(words: Word[], isSpaced: boolean): boolean {
  const gaps = new Set(words.slice(1).map(({ gap }) => gap));
  return isSpaced || (gaps.size <= 2 && new Set(words.map(({ bits }) => bits)).size >= words.length * 0.75);
}

/** The finding is at the phrase's last word. */
export function findRecoveryPhrase(text: string): Finding | undefined {
  let run = 0n;
  let words: Word[] = [];
  let spacedWords = 0;
  let end = 0;
  for (const { 0: word, index } of text.matchAll(/[A-Za-z]+/g)) {
    const bits = BITS_OF_WORD.get(word.toLowerCase());
    if (bits === undefined) {
      words = [];
      continue;
    }
    const gap = words.length > 0 ? text.slice(end, index) : '';
    end = index + word.length;
    words = [...words.slice(-23), { bits, gap: gap.replace(/[\d +>-]/g, '') }];
    spacedWords = gap === ' ' ? spacedWords + 1 : 1;
    run = BigInt.asUintN(24 * 11, (run << 11n) | bits);
    const isPhrase = (length: number) =>
      length <= words.length &&
      isWrittenAsList(words.slice(-length), length <= spacedWords) &&
      endsInChecksum(run, length);
    if (LENGTHS.some(isPhrase)) return { kind: 'a wallet recovery phrase', index };
  }
  return undefined;
}
