// Bundles the product into dist/.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { billOfMaterials, bundledFolders, licenceNotices } from './sbom.js';

await rm('dist', { recursive: true, force: true });

const common = {
  outdir: 'dist',
  bundle: true,
  minify: true,
  metafile: true,
  // Node reads these only with --enable-source-maps. They name files and lines, and leave out the text.
  sourcemap: true,
  sourcesContent: false,
  platform: 'node',
  target: 'node20.19',
  mainFields: ['module', 'main'],
  alias: { '@modelcontextprotocol/server/_shims': './scripts/sdk-shims.js' },
  legalComments: 'none',
};

const asModule = {
  format: 'esm',
  keepNames: true,
  // Bundled CommonJS packages still require Node's own modules.
  banner: {
    js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
  },
};

// The tool list is computed here, so that the server can start without loading the capabilities.
await build({ ...common, entryPoints: { 'tool-list': 'src/mcp/tool-list.ts' }, ...asModule, sourcemap: false });
const toolList = (await import(pathToFileURL('dist/tool-list.js'))).listTools();
await rm('dist/tool-list.js');

// Each is a file of its own, so that a run parses only what it uses. The error types are among them because
// `instanceof` needs there to be one copy.
const PARTS = {
  cli: 'src/cli/main.ts',
  commands: 'src/cli/dispatch.ts',
  guard: 'src/guard/main.ts',
  'mcp-stdio': 'src/mcp/stdio.ts',
  'mcp-http': 'src/mcp/http.ts',
  'mcp-runtime': 'src/mcp/runtime.ts',
  'verify-worker': 'src/features/archives/verify-worker.ts',
  'keychain-worker': 'src/home/keychain-worker.ts',
  age: 'src/protocol/age.ts',
  errors: 'src/protocol/errors.ts',
  untrusted: 'src/protocol/untrusted.ts',
};
const keepPartsApart = {
  name: 'keep-parts-apart',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\..*\.js$/ }, ({ path, resolveDir }) => {
      const source = resolve(resolveDir, path).replace(/js$/, 'ts');
      const part = Object.keys(PARTS).find((name) => resolve(PARTS[name]) === source);
      return part && { path: `./${part}.cjs`, external: true };
    }),
};

const builds = await Promise.all([
  // CommonJS starts sooner: no module loader to set up, and what is behind import() is not evaluated until it is used.
  build({
    ...common,
    entryPoints: PARTS,
    format: 'cjs',
    outExtension: { '.js': '.cjs' },
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': '__fileUrl', TOOL_LIST: JSON.stringify(toolList) },
    banner: { js: "'use strict';const __fileUrl=require('node:url').pathToFileURL(__filename).href;" },
    plugins: [keepPartsApart],
  }),
  build({
    ...common,
    entryPoints: { index: 'src/index.ts', sandbox: 'src/sandbox/index.ts' },
    ...asModule,
  }),
  build({
    ...common,
    entryPoints: { 'desk-page': 'src/cli/desk-web/page/main.tsx' },
    platform: 'browser',
    format: 'esm',
    target: ['chrome123', 'firefox128', 'safari17.5'],
  }),
]);

const outputs = Object.assign({}, ...builds.map(({ metafile }) => metafile.outputs));
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', licenceNotices(bundledFolders(outputs)));
writeFileSync('dist/sbom.cdx.json', `${JSON.stringify(billOfMaterials(outputs), null, 2)}\n`);

execFileSync(process.execPath, ['node_modules/typescript/bin/tsc'], { stdio: 'inherit' });
