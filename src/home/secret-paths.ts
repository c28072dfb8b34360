// The guard must keep a working agent from the key and the passphrase, and cannot load the settings to find them.
// So whoever rings tells it where they are.

import { join } from 'node:path';
import { readSignal, writeSignal } from './signal-files.js';

const pathIn = (home: string) => join(home, 'secret-paths');

export const secretPaths = (home: string) => (readSignal(pathIn(home)) ?? '').split('\n').filter(Boolean);

/** Earlier ones stay, since another host's entry may have other files. */
export function noteSecretPaths(home: string, paths: string[]): void {
  const known = secretPaths(home);
  const added = paths.filter((path) => !known.includes(path));
  if (added.length > 0) writeSignal(pathIn(home), [...known, ...added].join('\n'));
}
