// test/fixtures/home-v2 is a home folder in format version 2, with a throwaway key, and the service as it then stood.
// It is never regenerated: a new format version adds a fixture beside it.
import { copyFileSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { openStore } from './files.js';
import { me, serviceFolder } from './home-v1.js';
import { PASSPHRASE } from './keys.js';
import { ROOT } from './world.js';

const FIXTURE = join(ROOT, 'test/fixtures/home-v2');
export const facts = () => JSON.parse(readFileSync(join(FIXTURE, 'service.json'), 'utf8'));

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

/** The caller sets the clock to `facts().savedAt` first. */
export function restore(world) {
  const user = world.user({ key: null, env: { TECHNOCORE_PASSPHRASE: PASSPHRASE } });
  const { url, rooms, notes } = facts();
  copyFileSync(join(FIXTURE, 'identity.txt'), join(user.home, 'identity.pem'));
  copyFileSync(join(FIXTURE, 'state.db'), join(user.home, 'state.db'));
  moveToService(user, ...[url, world.proxy.url].map((address) => basename(serviceFolder(address))));
  for (const [room, records] of Object.entries(rooms))
    for (const record of records) world.store.room(room).append(record);
  for (const [path, value] of Object.entries(notes)) world.store.setNote(...path.split('/'), value);
  return { ...user, did: me.did };
}
