import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readSignal, removeSignal, writeSignal } from './signal-files.js';

const PAUSED = 'paused';
const PERSON_SEEN = 'person-seen';

export const isPaused = (home: string) => existsSync(join(home, PAUSED));

export function setPaused(home: string, paused: boolean): void {
  if (paused) writeSignal(join(home, PAUSED), '');
  else removeSignal(join(home, PAUSED));
}

/** Lets exchanges that were stopped as loops ring again. */
export const notePerson = (home: string) => writeSignal(join(home, PERSON_SEEN), `${Date.now()} ${process.pid}`);

/** Changes with each sign of the person, and means nothing else. */
export const lastSignOfPerson = (home: string) => readSignal(join(home, PERSON_SEEN)) ?? '';
