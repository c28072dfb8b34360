// Signs that text was damaged on its way here. cmd.exe and Windows PowerShell pipe text in an old code page, and write
// "?" for each character that it lacks. Nothing can restore those, and a post or a key's passphrase is for good.

/** Bytes in another encoding, such as cp932, or UTF-16 without its byte order mark. */
export const isUndecodable = (text: string) => /[\0\ufffd]/.test(text);

/** If one character outside ASCII arrived, the others did too. */
const isAscii = (text: string) => /^\p{ASCII}*$/u.test(text);

/** Both of those shells end what they pipe with CRLF, also to a program under WSL. */
const mayBeFromWindowsShell = (piped: string) => process.platform === 'win32' || piped.endsWith('\r\n');

/** Several in a row, or one that starts a word or stands inside one. */
const MISPLACED_MARK = /\?\?|(?<!\S)\?|\?[a-z\d]/i;
const START_OF_QUERY = /\?(?=[\w.%-]+=)/g;

export function pipedTextLostCharacters(piped: string): boolean {
  const visible = piped.replace(/\s/g, '');
  const marks = visible.split('?').length - 1;
  if (!isAscii(piped) || visible === '?') return false;
  if (marks > visible.length / 2) return true;
  return mayBeFromWindowsShell(piped) && MISPLACED_MARK.test(piped.replace(START_OF_QUERY, ''));
}

/** A passphrase has no grammar to judge by, so here any question mark counts. */
export const pipedPassphraseLostCharacters = (piped: string) =>
  isAscii(piped) && piped.includes(mayBeFromWindowsShell(piped) ? '?' : '??');

/** For a passphrase that may have been damaged earlier, such as when its file was saved. */
export const hasRunOfMarks = (passphrase: string) => isAscii(passphrase) && passphrase.includes('???');
