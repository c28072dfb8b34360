import { unescape as decodePercents } from 'node:querystring';
import { sweep } from '../sweep.js';

// Any number of backslashes counts as one, since JSON inside JSON doubles them.
const ESCAPE = /\\+(?:u([\da-f]{4})|x([\da-f]{2})|([bfnrt])|(["'/]))?/gi;
const TERMINAL_COLOUR = /\[[\d;]{1,20}m/g;

const withoutEscapes = (text: string) =>
  text
    .replace(ESCAPE, (all: string, unit?: string, byte?: string, control?: string, quoted?: string) => {
      const code = unit ?? byte;
      if (code) return String.fromCharCode(Number.parseInt(code, 16));
      return control && /[a-z]/.test(control) ? ' ' : (quoted ?? all);
    })
    .replace(TERMINAL_COLOUR, ' ');

/** The ways a reader could take the text: as sent, and with its JSON escapes and URL encoding undone, two layers deep. */
export function readingsOf(text: string): string[] {
  const decode = (encoded: string) => withoutEscapes(decodePercents(withoutEscapes(encoded)));
  const readings = [text, withoutEscapes(text)];
  if (/%[\da-f]{2}/i.test(text)) {
    // A form spells a space as +, while in base64 a + is itself.
    readings.push(decode(text), decode(decode(text)), decode(text.replaceAll('+', ' ')));
  }
  const visible = [...new Set(readings)].flatMap((reading) => [sweep(reading), sweep(reading.replace(/\p{Cf}/gu, ''))]);
  return [...new Set(visible.map((reading) => reading.replace(/\s+/g, ' ')))];
}
