import { hash } from 'node:crypto';

/** Lines of a diff that compress so little that they take this many parts, from 2 to 10. */
export function textOfParts(count) {
  const lineOf = (_, line) => `+\tList<行> ${hash('sha256', `${line}`).replace(/.{8}/g, '$& ')};\r\n`;
  return Array.from({ length: Math.round((count - 0.5) * 70) }, lineOf).join('');
}
