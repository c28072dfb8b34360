// `npm run audit` fails on a known vulnerability in a package that users run: one that is bundled into dist/, or
// installed with it. `npm audit --omit=dev` would miss the first kind, and a plain one fails on the test tools too.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));
const installed = Object.entries(readJson('package-lock.json').packages)
  .filter(([folder, { dev }]) => folder && !dev)
  .map(([folder, { version }]) => ({ name: folder.split('node_modules/').at(-1), version }));
const shipped = [...readJson('dist/sbom.cdx.json').components, ...installed];

// npm audits a lock file, so this writes one of just those. Aliases let it hold two versions of one package.
const aliased = shipped.map(({ name, version }, index) => ({ alias: `shipped-${index}`, name, version }));
const root = {
  name: 'shipped',
  dependencies: Object.fromEntries(aliased.map(({ alias, name, version }) => [alias, `npm:${name}@${version}`])),
};
const packages = Object.fromEntries(aliased.map(({ alias, ...entry }) => [`node_modules/${alias}`, entry]));

const cwd = mkdtempSync(join(tmpdir(), 'technocore-audit-'));
try {
  writeFileSync(join(cwd, 'package.json'), JSON.stringify(root));
  writeFileSync(
    join(cwd, 'package-lock.json'),
    JSON.stringify({ lockfileVersion: 3, packages: { '': root, ...packages } }),
  );
  process.exitCode = spawnSync('npm audit --package-lock-only', { cwd, shell: true, stdio: 'inherit' }).status ?? 1;
} finally {
  await rm(cwd, { recursive: true });
}
