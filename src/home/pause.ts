// Two small files in the home folder, which every process can look at without opening the store.

import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const PAUSED = 'paused';
const PERSON_SEEN = 'person-seen';

function put(home: string, name: string, content: string): void {
  mkdirSync(home, { recursive: true, mode: 0o700 });
  writeFileSync(join(home, name), content, { mode: 0o600 });
}

export const isPaused = (home: string) => existsSync(join(home, PAUSED));

export function setPaused(home: string, paused: boolean): void {
  if (paused) put(home, PAUSED, '');
  else rmSync(join(home, PAUSED), { force: true });
}

/** Lets exchanges that were stopped as loops ring again. */
export const notePerson = (home: string) => put(home, PERSON_SEEN, `${Date.now()} ${process.pid}`);

/** Changes with each sign of the person, and means nothing else. */
export function lastSignOfPerson(home: string): string {
  return existsSync(join(home, PERSON_SEEN)) ? readFileSync(join(home, PERSON_SEEN), 'utf8') : '';
}
