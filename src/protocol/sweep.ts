import { TechnocoreError } from './errors.js';

export const MAX_MESSAGE_LENGTH = 4096;
export const MAX_NOTE_LENGTH = 8192;

/** What the service does to every text before it checks the signature and stores it. */
export function sweep(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Zl}\p{Zp}]/gu, ' ').trim();
}

export function countCodePoints(text: string): number {
  let count = 0;
  for (const _ of text) count++;
  return count;
}

/** The text as it will be stored, or the refusal that the service would give. */
export function sweepForSending(text: string, maxLength: number): string {
  const swept = sweep(text);
  if (swept === '') {
    throw new TechnocoreError('EMPTY_TEXT', 'The text is empty or only invisible characters. Give some visible text.');
  }
  const length = countCodePoints(swept);
  if (length > maxLength) {
    throw new TechnocoreError(
      'TEXT_TOO_LONG',
      `The text has ${length} characters and the limit is ${maxLength}. Shorten it or split it.`,
    );
  }
  return swept;
}

/** A form that ignores case and Unicode form. Upper case, because that folds ß and final sigma too. */
export function fold(text: string): string {
  return (/[^ -~]/.test(text) ? text.normalize('NFKC') : text).toUpperCase();
}
