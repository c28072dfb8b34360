import { fold } from '../protocol/sweep.js';

const ESCAPE = /\\(?:u([0-9a-fA-F]{4})|([nrt])|(["/\\]))/g;

const unescapeOnce = (text: string) =>
  text.replace(ESCAPE, (_, code?: string, blank?: string, char?: string) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : blank ? ' ' : (char ?? ''),
  );

/** As it reads after each round. A Windows path in JSON is right after one, and spoilt by a second. */
export const readingsOf = (text: string) =>
  text.includes('\\') ? [text, unescapeOnce(text), withoutEscapes(text)] : [text];

/** Twice, since a JSON string often holds more JSON. */
export const withoutEscapes = (text: string) => (text.includes('\\') ? unescapeOnce(unescapeOnce(text)) : text);

/** The same for texts that read the same: case, Unicode form, spacing, kinds of quote or dash and invisible characters aside. */
export function foldAsRead(text: string): string {
  if (!/[^ -~]| {2}/.test(text)) return fold(text);
  return (
    fold(text.replace(/\p{Default_Ignorable_Code_Point}/gu, ''))
      // Turkish has an i with a dot and one without, in both cases, and other keyboards have one.
      .replace(/İ|I\u0307/g, 'I')
      .replace(/[‘’]/g, "'")
      .replace(/[“”]/g, '"')
      .replace(/[\u2010-\u2015\u2212]/g, '-')
      .replace(/\s+/g, ' ')
  );
}
