import { unescape as decodePercents } from 'node:querystring';
import { sweep } from '../sweep.js';

// Any number of backslashes counts as one, since JSON inside JSON doubles them.
const ESCAPE = /\\+(?:u([\da-f]{4})|x([\da-f]{2})|([bfnrt])|(["'/]))?/gi;
const TERMINAL_COLOUR = /\[[\d;]{1,20}m/g;

/** Scraps between bytes that are not UTF-8, too short to be a secret. They are most of a compressed file. */
const NOISE = /(?:\ufffd[^\n\ufffd]{0,7}(?=\ufffd)){1,1000}/g;

/** How a patch's subject is written if it is not all ASCII. Its `password=20reset` is no assignment. */
const MAIL_WORD = /=\?UTF-8\?q\?([!->@-~]{1,75})\?=/gi;

const decodeLine = (encoded: string) => decodePercents(encoded.replace(/%0a/gi, ' '));

/** The text without what no reader would take as it is written. */
export const legibleIn = (text: string) =>
  text.replace(NOISE, '').replace(MAIL_WORD, (_: string, word: string) => decodeLine(word.replaceAll('=', '%')));

const withoutEscapes = (text: string) =>
  text
    .replace(ESCAPE, (all: string, unit?: string, byte?: string, control?: string, quoted?: string) => {
      const code = unit ?? byte;
      if (code) return String.fromCharCode(Number.parseInt(code, 16)).replace('\n', ' ');
      return control && /[a-z]/.test(control) ? ' ' : (quoted ?? all);
    })
    .replace(TERMINAL_COLOUR, ' ');

/**
 * The ways a reader could take the text: as sent, and with its JSON escapes and URL encoding undone, two layers deep.
 * An encoded line break becomes a space, so each reading has the same lines as the text.
 */
export function readingsOf(text: string): string[] {
  const decode = (unescaped: string) => withoutEscapes(decodeLine(unescaped));
  const unescaped = withoutEscapes(text);
  const readings = [text, unescaped];
  if (/%[\da-f]{2}/i.test(text)) {
    const decoded = decode(unescaped);
    // A form spells a space as +, while in base64 a + is itself.
    readings.push(decoded, decode(withoutEscapes(decoded)), decode(withoutEscapes(text.replaceAll('+', ' '))));
  }
  return [...new Set([...new Set(readings)].flatMap((reading) => [reading, reading.replace(/\p{Cf}/gu, '')]))];
}

/** What the rules read: one line, with one space after each word. Lone spaces are skipped, which is much faster. */
export const flatten = (text: string) => `${sweep(text)} `.replace(/\s{2,}|[^\S ]/g, ' ').trimStart();

/** The line that holds a place in `shorten(text)`. Shortening line by line must give the same as all at once. */
export function lineAt(text: string, shorten: (text: string) => string, index: number): number {
  let end = 0;
  return (
    1 +
    text.split('\n').findIndex((line) => {
      end += line ? shorten(line).length : 0;
      return end > index;
    })
  );
}
