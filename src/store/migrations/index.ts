import { join } from 'node:path';
import { Database } from '../database.js';
import { toVersion2 } from './to-v2.js';
import { toVersion3 } from './to-v3.js';
import { hasVersion1Files, retireBackup } from './v1/files.js';

/**
 * Each step makes the format version that is its key, which SQLite keeps as `user_version`. A new database climbs them
 * all too. A step uses SQL and none of the store's classes, which know only the latest version.
 */
const migrations = { 2: toVersion2, 3: toVersion3 };

export function openDatabase(home: string, service: () => string | undefined): Database {
  const formats = { migrations, service, hasOlderFiles: hasVersion1Files, beforeOpening: retireBackup };
  return new Database(join(home, 'state.db'), formats);
}
