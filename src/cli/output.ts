import { styleText } from 'node:util';
import { TechnocoreError } from '../protocol/errors.js';

const closed = () =>
  new TechnocoreError(
    'CANCELLED',
    'stdout was closed before the result was printed. "log" shows whether a write landed.',
  );

/** Resolves once the text has left the process, which is what "delivered" means for a cursor or a receipt. */
export function print(text: string): Promise<void> {
  return new Promise((resolve, reject) =>
    process.stdout.write(`${text}\n`, (error) => (error ? reject(closed()) : resolve())),
  );
}

export function tell(text: string): void {
  process.stderr.write(`${text}\n`);
}

/** Parses to the exact text, and shows a terminal or a model no control character and no tag. */
export function toJson(value: unknown): string {
  const escapeUnits = (char: string) =>
    char.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return JSON.stringify(value).replace(/[<\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, escapeUnits);
}

export function paint(colour: 'red' | 'green' | 'yellow', text: string, stream: NodeJS.WriteStream): string {
  return stream.isTTY && !process.env.NO_COLOR ? styleText(colour, text) : text;
}

/** Undefined where stderr is not a terminal. */
export function progressBar(): { update(fraction: number): void; clear(): void } | undefined {
  if (!process.stderr.isTTY) return undefined;
  let shown = -1;
  return {
    update(fraction) {
      const percent = Math.min(100, Math.floor(fraction * 100));
      if (percent !== shown) process.stderr.write(`\r[${'#'.repeat(percent / 4).padEnd(25)}] ${percent}%`);
      shown = percent;
    },
    clear: () => void process.stderr.write(`\r${' '.repeat(32)}\r`),
  };
}

export function tellOutage({ code, message }: TechnocoreError): void {
  tell(`${code}: ${message} Retrying; the cursor is kept.`);
}
