import type { TechnocoreError } from '../protocol/errors.js';
import { enclose, exposeHidden, neutralise } from '../protocol/fence.js';

export interface Style {
  /** Off only at a terminal, where the reader is a person. Strangers' text is neutralised either way. */
  fenced: boolean;
  /** Adds each message's full DID, time and nonce. */
  verbose?: boolean;
  /** Where a list is cut. Pages are cut earlier, by their budget. */
  maxBytes?: number;
}

export const bytesOf = (lines: readonly string[]) => lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0);

export const plural = (count: number, noun: string) => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** Takes lines whose untrusted parts have been neutralised. */
export function framed(lines: readonly string[], { fenced }: Style): readonly string[] {
  return fenced && lines.length > 0 ? enclose(lines) : lines;
}

/** As many lines as fit beside `reservedBytes` of our own, and always one. */
export function fitting(lines: string[], { maxBytes = Infinity }: Style, reservedBytes = 400): string[] {
  let left = maxBytes - reservedBytes;
  return lines.filter((line, index) => {
    left -= bytesOf([line]);
    return left >= 0 || index === 0;
  });
}

export const noticeLines = (notices: readonly string[]) => notices.map((notice) => `note: ${exposeHidden(notice)}`);

export function renderError(error: TechnocoreError, style: Style): string {
  const detail = error.detail ? [neutralise(error.detail)] : [];
  return [`${error.code}: ${exposeHidden(error.message)}`, ...framed(detail, style)].join('\n');
}
