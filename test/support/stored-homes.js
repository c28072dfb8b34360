// test/fixtures/home-vN is a home folder in format version N, with a throwaway key, and the service as it then stood.
// A released one is never regenerated: a new format version adds a fixture beside it.
import { copyFileSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { openStore } from './files.js';
import { me, serviceFolder } from './home-v1.js';
import { PASSPHRASE } from './keys.js';
import { ROOT } from './world.js';

export const VERSIONS = [2, 3];
const fixture = (version, file) => join(ROOT, `test/fixtures/home-v${version}`, file);
export const facts = (version) => JSON.parse(readFileSync(fixture(version, 'service.json'), 'utf8'));

/** State is stored under the service's address, and each test's sandbox has another port. */
function moveToService(user, from, to) {
  const database = openStore(user);
  const columns = database.prepare(`SELECT tables.name AS tableName, columns.name AS columnName
    FROM sqlite_schema AS tables, pragma_table_info(tables.name) AS columns
    WHERE tables.type = 'table' AND columns.name IN ('service', 'account')`);
  for (const { tableName, columnName } of columns.all())
    database.prepare(`UPDATE ${tableName} SET ${columnName} = replace(${columnName}, ?, ?)`).run(from, to);
  database.close();
}

/** The caller sets the clock to `savedAt` first. */
export function restore(world, version) {
  const user = world.user({ key: null, env: { TECHNOCORE_PASSPHRASE: PASSPHRASE } });
  const { url, rooms, notes } = facts(version);
  copyFileSync(fixture(version, 'identity.txt'), join(user.home, 'identity.pem'));
  copyFileSync(fixture(version, 'state.db'), join(user.home, 'state.db'));
  moveToService(user, ...[url, world.proxy.url].map((address) => basename(serviceFolder(address))));
  for (const [room, records] of Object.entries(rooms))
    for (const record of records) world.store.room(room).append(record);
  for (const [path, value] of Object.entries(notes)) world.store.setNote(...path.split('/'), value);
  return { ...user, did: me.did };
}
