import { clearProgress } from '../core/progress.js';
import { failure } from '../protocol/errors.js';
import { escapeChar } from '../protocol/hidden.js';
import { ours } from '../protocol/line.js';

const closed = () =>
  failure('CANCELLED', ours`stdout was closed before the result was printed. "log" shows whether a write landed.`);

/** Resolves once the text has left the process, which is what "delivered" means for a cursor or a receipt. */
export function print(text: string): Promise<void> {
  clearProgress();
  return new Promise((resolve, reject) =>
    process.stdout.write(`${text}\n`, (error) => (error ? reject(closed()) : resolve())),
  );
}

const HIDDEN_OR_TAG = /[<\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
const ALL_BUT_PLAIN_ASCII = /<|[^ -~]/gu;

/** Parses to the exact text, and shows a terminal or a model no control character and no tag. */
export function toJson(value: unknown): string {
  // PowerShell reads what it redirects in the console's code page, which would change signed text. ASCII survives that.
  const mayBeRecoded = process.platform === 'win32' && !process.stdout.isTTY;
  return JSON.stringify(value).replace(mayBeRecoded ? ALL_BUT_PLAIN_ASCII : HIDDEN_OR_TAG, escapeChar);
}
