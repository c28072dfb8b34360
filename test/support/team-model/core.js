// Loads the product's pure team protocol as one module, so that plain Node can run it too.
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const MODULES = [
  ...[
    'admitting',
    'restoring',
    'board',
    'documents',
    'doubt',
    'entry',
    'objections',
    'reading',
    'replica',
    'roster',
    'settling',
    'state',
    'writing',
  ].map((name) => `channels/team/protocol/${name}`),
  'mail/resending',
  'protocol/did',
  'protocol/parts',
];

/** `change` replaces one text in one file, in the loaded copy only. */
export async function loadCore(change) {
  let isApplied = !change;
  const setup = ({ onLoad }) =>
    onLoad({ filter: /team.protocol.\w+\.ts$/ }, ({ path }) => {
      if (basename(path, '.ts') !== change?.file) return undefined;
      const source = readFileSync(path, 'utf8');
      isApplied = source.includes(change.from);
      return { contents: source.replace(change.from, () => change.to), loader: 'ts' };
    });
  const { outputFiles } = await build({
    stdin: {
      contents: MODULES.map((name) => `export * from './${name}.ts';`).join('\n'),
      resolveDir: fileURLToPath(new URL('../../../src', import.meta.url)),
    },
    bundle: true,
    write: false,
    platform: 'node',
    format: 'cjs',
    plugins: [{ name: 'change', setup }],
  });
  if (!isApplied) throw new Error(`${change.file}.ts no longer has: ${change.from}`);
  const module = { exports: {} };
  new Function('module', 'require', outputFiles[0].text)(module, process.getBuiltinModule);
  return { ...module.exports };
}
