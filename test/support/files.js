import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export function filesUnder(folder) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
}
export const stateFile = (user, name) => filesUnder(user.home).find((path) => path.endsWith(name));
export const everythingStoredBy = (user) =>
  filesUnder(user.home)
    .map((path) => readFileSync(path, 'utf8'))
    .join('\n');
