import { hash } from 'node:crypto';
import type { Database } from './database.js';
import type { Row } from './row.js';
import { column, nullable, rowOf } from './row.js';

const knownKeyRow = rowOf({
  did: column.did,
  /** The length of the shortest name that could hold the passphrase. Most cannot be in a name, and get 99. */
  passphraseLength: nullable(column.number),
});

/** What was learned when a key file was last opened, so that it need not be opened to read. */
export type KnownKey = Row<typeof knownKeyRow>;

/** By the content of the file, so that a replaced one is noticed at once. */
const digestOf = (pem: string) => hash('sha256', pem).slice(0, 32);

export function findKnownKey(database: Database, pem: string): KnownKey | undefined {
  return database.get(knownKeyRow, 'SELECT * FROM knownKeys WHERE digest = ?', digestOf(pem));
}

export function saveKnownKey(database: Database, pem: string, key: KnownKey): void {
  if (findKnownKey(database, pem)?.passphraseLength) return;
  database.put('knownKeys', { digest: digestOf(pem), ...key });
}
