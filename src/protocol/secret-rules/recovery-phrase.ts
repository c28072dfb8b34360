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

export function findRecoveryPhrase(text: string): Finding | undefined {
  let run = 0n;
  let words: string[] = [];
  let spacedWords = 0;
  let end = 0;
  for (const { 0: written, index } of text.matchAll(/[A-Za-z]+/g)) {
    const word = written.toLowerCase();
    const bits = BITS_OF_WORD.get(word);
    if (bits === undefined) {
      if (words.length > 0) words = [];
      continue;
    }
    words = [...words.slice(-23), word];
    spacedWords = text[index - 1] === ' ' && index - 1 === end ? spacedWords + 1 : 1;
    end = index + word.length;
    run = BigInt.asUintN(24 * 11, (run << 11n) | bits);
    // Code repeats a few of the words between its punctuation, and one run in 16 has a valid checksum by chance.
    const isPhrase = (length: number) =>
      length <= words.length &&
      endsInChecksum(run, length) &&
      (length <= spacedWords || new Set(words.slice(-length)).size >= length * 0.75);
    if (LENGTHS.some(isPhrase)) return { kind: 'a wallet recovery phrase', index };
  }
  return undefined;
}
