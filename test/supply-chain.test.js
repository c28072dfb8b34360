import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { SourceMap } from 'node:module';
import { join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { describe, expect, it, onTestFinished } from 'vitest';
import { ROOT, useWorld } from './support/index.js';

const world = useWorld();
const read = (...path) => readFileSync(join(ROOT, ...path), 'utf8');
const sbom = JSON.parse(read('dist/sbom.cdx.json'));
const manifest = JSON.parse(read('package.json'));
const locked = JSON.parse(read('package-lock.json')).packages;
const scripts = readdirSync(join(ROOT, 'dist')).filter((name) => /\.c?js$/.test(name));
const mapOf = (script) => JSON.parse(read('dist', /\/\/# sourceMappingURL=(\S+)\n$/.exec(read('dist', script))[1]));

describe('the bill of materials', () => {
  it('is CycloneDX for this version, with each package once', () => {
    const { name, version } = manifest;
    expect(sbom).toMatchObject({
      bomFormat: 'CycloneDX',
      specVersion: '1.6',
      metadata: { component: { name, version } },
    });
    const purls = sbom.components.map(({ purl }) => purl);
    expect(purls).toEqual([
      ...new Set(sbom.components.map((one) => `pkg:npm/${one.name.replace('@', '%40')}@${one.version}`)),
    ]);
  });

  it('has the locked version, digest and licence of every package that the source maps name', () => {
    const sources = scripts.flatMap((script) => mapOf(script).sources);
    const folders = new Set(
      sources.map((source) => /node_modules\/(?:.*node_modules\/)?(?:@[^/]+\/)?[^/]+/.exec(source)?.[0]),
    );
    const expected = [...folders]
      .filter((folder) => folder in locked)
      .sort()
      .map((folder) => ({
        name: folder.split('node_modules/').at(-1),
        version: locked[folder].version,
        licenses: [{ expression: locked[folder].license }],
        hashes: [{ alg: 'SHA-512', content: Buffer.from(locked[folder].integrity.slice(7), 'base64').toString('hex') }],
      }));
    const digested = sbom.components.filter(({ hashes }) => hashes);
    expect(expected.map(({ name }) => name)).toEqual(expect.arrayContaining(['zod', '@modelcontextprotocol/server']));
    expect(digested).toEqual(expect.arrayContaining(expected.map((one) => expect.objectContaining(one))));
    expect(digested).toHaveLength(expected.length);
  });

  it('has what a package brings built in, and not what the build leaves out', () => {
    const names = sbom.components.map(({ name }) => name);
    expect(['@cfworker/json-schema', 'ajv', 'vitest'].filter((name) => names.includes(name))).toEqual([
      '@cfworker/json-schema',
    ]);
  });
});

describe('source maps', () => {
  it.each(scripts)('lie beside %s, and name nothing of the machine that built it', (script) => {
    expect(
      mapOf(script).sources.filter((source) => !/^(?:\.\.\/(?:src|scripts|node_modules)\/|<define:)/.test(source)),
    ).toEqual([]);
  });

  it.each(['errors.cjs', 'index.js'])('lead from %s to the line in the source', (script) => {
    const words = 'The call was cancelled.';
    const before = read('dist', script).split(words)[0].split('\n');
    const entry = new SourceMap(mapOf(script)).findEntry(before.length - 1, before.at(-1).length);
    expect(read('dist', entry.originalSource).split('\n')[entry.originalLine]).toContain(words);
  });
});

// Starts npm through a shell, and so needs the real PATH.
describe('the audit', () => {
  /** Runs it against a registry on loopback that has an advisory for every version of one package. */
  async function auditWithAdvisoryFor(name) {
    let asked;
    const registry = createServer(async (request, response) => {
      if (!request.url.endsWith('/advisories/bulk')) return response.writeHead(404).end('{}');
      asked = JSON.parse(gunzipSync(await buffer(request)));
      const advisory = { id: 1, title: 'A made-up flaw', url: 'none', severity: 'high', vulnerable_versions: '*' };
      response.end(JSON.stringify(name in asked ? { [name]: [advisory] } : {}));
    });
    await once(registry.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => registry.close());
    const env = world.user().envWith({
      PATH: process.env.PATH,
      npm_config_registry: `http://127.0.0.1:${registry.address().port}`,
      npm_config_update_notifier: 'false',
    });
    const child = spawn(process.execPath, ['scripts/audit.js'], { cwd: ROOT, env });
    const [stdout, [code]] = await Promise.all([text(child.stdout), once(child, 'close')]);
    return { code, stdout, asked };
  }

  it('fails for a bundled package', async () => {
    expect(await auditWithAdvisoryFor('zod')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('A made-up flaw'),
    });
  });

  it('asks about all that users run, and passes over the test tools', async () => {
    const { code, asked } = await auditWithAdvisoryFor('vitest');
    const optional = Object.entries(manifest.optionalDependencies).map(([name, version]) => ({ name, version }));
    const unasked = [...sbom.components, ...optional].filter(({ name, version }) => !asked[name]?.includes(version));
    expect([code, unasked]).toEqual([0, []]);
  });
});
