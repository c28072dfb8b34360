// Runs once before the tests. Each run here adds what it compiles to the cache, which the tests only read.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { createWorld } from './world.js';

export default async function fillCodeCache() {
  const world = await createWorld();
  const preload = join(world.folder, 'code-cache.cjs');
  copyFileSync(new URL('./code-cache.cjs', import.meta.url), preload);
  process.env.TECHNOCORE_TEST_PRELOAD = preload;

  // Failures are left for the tests to report.
  const user = world.user({ env: { TECHNOCORE_TEST_FILL_CACHE: '1' } });
  for (const command of ['profile publish', 'say lobby hello', 'read lobby', 'inbox'])
    await user.cli(command.split(' '));
  try {
    const { call, client } = await user.mcp();
    await call('say', { room: 'lobby', text: 'again' });
    await call('read', { room: 'lobby' });
    await call('inbox');
    await client.close();
  } catch {}
  return () => world.close();
}
