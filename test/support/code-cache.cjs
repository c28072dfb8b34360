// Preloaded into a child process, from a copy beside the cache: spares it compiling the build, which is a third of a
// short run. Node's own compile cache is not in Node 20, and is void once the server has set its V8 flags.
const { existsSync, readFileSync, statSync, writeFileSync } = require('node:fs');
const { createRequire, wrap } = require('node:module');
const { basename, dirname, join } = require('node:path');
const { Script } = require('node:vm');

const isFilling = Boolean(process.env.TECHNOCORE_TEST_FILL_CACHE);
// V8 takes a cache only under the flags that it was made with, and the build is loaded before they change.
if (isFilling) require('node:v8').setFlagsFromString = () => {};

require.extensions['.cjs'] = (module, filename) => {
  const { ino, mtimeMs, size } = statSync(filename);
  // V8 checks only the length of the source, so the name must tell builds apart.
  const cache = join(__dirname, `${basename(filename)}-${ino}-${mtimeMs}`);
  const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
  const isWanted = cachedData || (isFilling && size > 100_000);
  if (!isWanted || process.sourceMapsEnabled) return require.extensions['.js'](module, filename);

  const script = new Script(wrap(readFileSync(filename, 'utf8')), { filename, cachedData });
  // At the end, so that it holds the functions that ran.
  if (isFilling) process.on('exit', () => writeFileSync(cache, script.createCachedData()));
  const { exports } = module;
  script.runInThisContext().call(exports, exports, createRequire(filename), module, filename, dirname(filename));
};
