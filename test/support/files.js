import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';

export function filesUnder(folder) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
}

/** Read by another process: closing the database's file here would drop the locks of a library in this one. */
export function everythingStoredBy(user) {
  const script = "for (const path of process.argv.slice(1)) process.stdout.write(require('fs').readFileSync(path))";
  return execFileSync(process.execPath, ['-e', script, ...filesUnder(user.home)], { maxBuffer: 2 ** 28 }).toString(
    'latin1',
  );
}

/** The user's database, to plant or inspect rows. */
export function openStore(user) {
  const { DatabaseSync } =
    process.getBuiltinModule('node:sqlite') ?? createRequire(import.meta.url)('@photostructure/sqlite');
  const database = new DatabaseSync(join(user.home, 'state.db'));
  database.exec('PRAGMA busy_timeout = 5000');
  return database;
}
