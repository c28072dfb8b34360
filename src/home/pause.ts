import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { removeSignal, writeSignal } from './signal-files.js';

const PAUSED = 'paused';

export const isPaused = (home: string) => existsSync(join(home, PAUSED));

export function setPaused(home: string, paused: boolean): void {
  if (paused) writeSignal(join(home, PAUSED), '');
  else removeSignal(join(home, PAUSED));
}
