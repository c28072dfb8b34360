// Small files through which processes signal to each other. The guard uses them too, so this imports only Node's own modules.

import { existsSync, mkdirSync, readFileSync, unlinkSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

function unlessMissing<T>(path: string, use: () => T): T | undefined {
  try {
    return use();
  } catch (error) {
    if (existsSync(path)) throw error;
    return undefined;
  }
}

export const readSignal = (path: string) => unlessMissing(path, () => readFileSync(path, 'utf8'));
export const removeSignal = (path: string) => unlessMissing(path, () => unlinkSync(path));

export function writeSignal(path: string, content: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(path, content, { mode: 0o600 });
}
